// SPDX-License-Identifier: GPL-2.0-or-later
// Finds and reads spec files.

#include "watch/spec_files.h"

#include "platform/names.h"
#include "core/support/vector.h"
#include "platform/system.h"
#include "common/options/option_table.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_vki.h"

// Beside the tool's binary, in the build folder as in an installation.
#define SHIPPED_FOLDER "memlab-specs"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum { READ_SIZE = 4096, MAX_FILE_SIZE = 4 << 20 };

static const HChar* joined(const HChar* format, ...) PRINTF_CHECK(1, 2);
static const HChar* joined(const HChar* format, ...)
{
   HChar text[2 * VKI_PATH_MAX];
   va_list arguments;
   va_start(arguments, format);
   VG_(vsnprintf)(text, sizeof text, format, arguments);
   va_end(arguments);
   return name_intern(text);
}

static SpecText read_file(const HChar* option, const HChar* path)
{
   SysRes opened = VG_(open)(path, VKI_O_RDONLY, 0);
   if (sr_isError(opened))
      option_refuse(option, "cannot read '%s': %s", path, system_error_text(sr_Err(opened)));
   VECTOR(HChar) bytes = {0};
   for (Int n_read = 1; n_read > 0; bytes.count += n_read) {
      vector_reserve(&bytes, bytes.count + READ_SIZE);
      n_read = VG_(read)((Int)sr_Res(opened), bytes.items + bytes.count, READ_SIZE);
      if (n_read < 0)
         option_refuse(option, "cannot read '%s': %s", path, system_error_text(-n_read));
      if (bytes.count > MAX_FILE_SIZE)
         option_refuse(option, "'%s' is too big to be a spec file", path);
   }
   VG_(close)((Int)sr_Res(opened));
   vector_push(&bytes, '\0');
   if (VG_(strlen)(bytes.items) + 1 < bytes.count)
      option_refuse(option, "'%s' has zero bytes in it. If it is UTF-16 text, save it as UTF-8", path);

   Bool has_mark = VG_(strncmp)(bytes.items, BYTE_ORDER_MARK, 3) == 0;
   const HChar* start = bytes.items + (has_mark ? 3 : 0);
   SpecText text = {option, path, start, start};
   if (!text_peek_past_lines(&text))
      option_refuse(option, "'%s' has no statements", path);
   return text;
}

// A traced child gets the options again, and may have moved to another directory by then.
static void make_absolute_for_children(const HChar* option, const HChar* path)
{
   for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_valgrind)) && VG_(get_startup_wd)(); i++) {
      const HChar** argument = VG_(indexXA)(VG_(args_for_valgrind), i);
      if (path[0] != '/' && VG_(strcmp)(*argument, option) == 0)
         *argument = joined("--track-spec=%s/%s", VG_(get_startup_wd)(), path);
   }
}

SpecText spec_file_of_user(const HChar* option)
{
   const HChar* path = VG_(strchr)(option, '=') + 1;
   make_absolute_for_children(option, path);
   return read_file(option, path);
}

SpecText spec_file_shipped(const HChar* name)
{
   // The kernel has followed the link that registers the tool in Valgrind's own folder.
   HChar tool[VKI_PATH_MAX] = "";
   VG_(readlink)("/proc/self/exe", tool, sizeof tool - 1);
   HChar* slash = VG_(strrchr)(tool, '/');
   if (slash)
      *slash = '\0';
   return read_file(
      joined("--track=%s", name), joined("%s/" SHIPPED_FOLDER "/%s.spec", slash ? tool : VG_(libdir), name));
}
