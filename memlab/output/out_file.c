// SPDX-License-Identifier: GPL-2.0-or-later
// The one way to write a file.

#include "output/out_file.h"

#include "platform/internals.h"
#include "platform/system.h"
#include "support/option_table.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_options.h"

enum { MAX_LINKS = 40, PATH_CAPACITY = 4096, BROKEN_PIPE = 32 };

// Without it a 32-bit process cannot write past 2 GiB. The core's VKI_O_LARGEFILE is wrong for ARM.
#if defined(VGA_arm)
enum { LARGE_FILE = 0400000 };
#else
enum { LARGE_FILE = sizeof(Addr) == 4 ? VKI_O_LARGEFILE : 0 };
#endif

static HChar* copy(const HChar* text)
{
   return VG_(strdup)("memlab.path", text);
}

static HChar* in_directory_of(const HChar* path, const HChar* name)
{
   const HChar* slash = VG_(strrchr)(path, '/');
   SizeT length = name[0] == '/' || !slash ? 0 : slash + 1 - path;
   HChar* result = VG_(malloc)("memlab.path", length + VG_(strlen)(name) + 1);
   VG_(memcpy)(result, path, length);
   VG_(strcpy)(result + length, name);
   return result;
}

// Such as /dev/stdout, which may lead to a regular file that others are writing too.
static Bool names_a_descriptor(const HChar* path)
{
   return VG_(strncmp)(path, "/proc/", 6) == 0 || VG_(strncmp)(path, "/dev/fd/", 8) == 0;
}

// Renaming must replace the file that a link points to, and not the link.
static HChar* follow_links(const HChar* path)
{
   HChar* target = copy(path);
   HChar link[PATH_CAPACITY];
   for (UInt i = 0; i < MAX_LINKS && !names_a_descriptor(target); i++) {
      SSizeT length = VG_(readlink)(target, link, sizeof link - 1);
      if (length <= 0)
         break;
      link[length] = '\0';
      HChar* next = in_directory_of(target, link);
      VG_(free)(target);
      target = next;
   }
   return target;
}

static Bool is_written_in_place(const HChar* target)
{
   struct vg_stat status;
   return names_a_descriptor(target) ||
      (!sr_isError(VG_(stat)(target, &status)) && !VKI_S_ISREG(status.mode));
}

Bool out_is_stream(const HChar* path)
{
   HChar* target = follow_links(path);
   Bool is_stream = is_written_in_place(target);
   VG_(free)(target);
   return is_stream;
}

UWord out_open_descriptor(OutFile* file, const HChar* path, Int flags)
{
   SysRes opened = VG_(open)(path, VKI_O_WRONLY | LARGE_FILE | flags, VKI_S_IRUSR | VKI_S_IWUSR);
   file->fd = (Int)sr_Res(opened);
   return sr_Err(opened);
}

// Gives 0 or an errno.
static UWord open_temporary(OutFile* file)
{
   static UInt n_made;
   HChar name[64];
   UWord error = VKI_EEXIST;
   for (UInt i = 0; i < 100 && error == VKI_EEXIST; i++) {
      VG_(snprintf)(name, sizeof name, ".memlab-%d-%u.tmp", VG_(getpid)(), n_made++);
      VG_(free)(file->temporary);
      file->temporary = in_directory_of(file->target, name);
      error = out_open_descriptor(file, file->temporary, VKI_O_CREAT | VKI_O_EXCL);
   }
   return error;
}

static OutFile* new_file(const HChar* path)
{
   OutFile* file = VG_(malloc)("memlab.out_file", sizeof(OutFile));
   file->n_buffered = file->error = 0;
   file->path = copy(path);
   file->target = follow_links(path);
   file->temporary = NULL;
   return file;
}

static void delete_file(OutFile* file)
{
   VG_(free)(file->path);
   VG_(free)(file->target);
   VG_(free)(file->temporary);
   VG_(free)(file);
}

// Gives 0 or an errno. Opening a pipe to try it would wake its reader, so that is only asked about.
static UWord try_path(const HChar* path)
{
   OutFile* file = new_file(path);
   struct vg_stat status;
   UWord error = sr_Err(VG_(stat)(file->target, &status));
   if (!error && VKI_S_ISDIR(status.mode)) {
      error = VKI_EISDIR;
   } else if (is_written_in_place(file->target)) {
      error = system_write_access(file->target);
   } else if (!error || error == VKI_ENOENT) {
      error = error ? 0 : system_write_access(file->target);
      error = error ? error : open_temporary(file);
      if (!error) {
         VG_(close)(file->fd);
         VG_(unlink)(file->temporary);
      }
   }
   delete_file(file);
   return error;
}

Bool out_name_uses(const OutputOption* output, HChar letter)
{
   for (const HChar* at = output->pattern; (at = VG_(strchr)(at, '%')) && at[1]; at += 2)
      if (at[1] == letter)
         return True;
   return False;
}

// The core reads %q{VAR} from the program's own environment, and exits if the variable is gone by then, as
// it is in a server that has set its title. The pattern must be one that the core has accepted.
static HChar* with_variables_expanded(const HChar* pattern)
{
   VECTOR(HChar) result = {0};
   for (const HChar* at = pattern; *at; at++) {
      if (at[0] != '%' || at[1] != 'q') {
         if (*at == '%')
            vector_push(&result, *at++);
         vector_push(&result, *at);
         continue;
      }
      HChar* name = copy(at + VG_(strlen)("%q{"));
      name[VG_(strcspn)(name, "}")] = '\0';
      for (const HChar* value = VG_(getenv)(name); *value; value++) {
         // The core refuses a pattern that starts with a tilde.
         for (const HChar* guard = *value == '%' ? "%" : *value == '~' && !result.count ? "./" : ""; *guard;)
            vector_push(&result, *guard++);
         vector_push(&result, *value);
      }
      VG_(free)(name);
      at = VG_(strchr)(at, '}');
   }
   vector_push(&result, '\0');
   return result.items;
}

void out_check(OutputOption* output)
{
   static VECTOR(OutputOption) checked;
   if (!output->named_by_user)
      return;
   // Expanding %n would use up a number.
   HChar* pattern = copy(output->pattern);
   for (HChar* at = pattern; (at = VG_(strchr)(at, '%')) && at[1]; at += 2)
      if (at[1] == 'n')
         at[1] = 'p';
   HChar* path = VG_(expand_file_name)(output->option, pattern);
   output->pattern = with_variables_expanded(output->pattern);
   UWord error = try_path(path);
   if (error)
      option_refuse(output->option, "Cannot write '%s': %s", path, system_error_text(error));
   vector_for_each (other, &checked)
      if (VG_(strcmp)(other->pattern, path) == 0 && !out_name_uses(output, 'n') && !is_written_in_place(path))
         option_refuse(output->option, "'%s' is also the file of %s", path, other->option);
   vector_push(&checked, (OutputOption){output->option, path});
   VG_(free)(pattern);
}

void out_report_failure(const OutFile* file)
{
   VG_(umsg)("Warning: cannot write '%s': %s\n", file->path, system_error_text(file->error));
}

OutFile* out_open_path(const HChar* path)
{
   OutFile* file = new_file(path);
   file->error = is_written_in_place(file->target) ? out_open_descriptor(file, file->target, VKI_O_APPEND)
                                                   : open_temporary(file);
   if (!file->error)
      return file;
   out_report_failure(file);
   delete_file(file);
   return NULL;
}

HChar* out_expand(const OutputOption* output)
{
   // The core would exit.
   if (!VG_(get_startup_wd)() && output->pattern[0] != '/') {
      VG_(umsg)("Warning: cannot write '%s': the working directory is gone\n", output->pattern);
      return NULL;
   }
   return VG_(expand_file_name)(output->option, output->pattern);
}

OutFile* out_open(const OutputOption* output)
{
   HChar* path = out_expand(output);
   OutFile* file = path ? out_open_path(path) : NULL;
   VG_(free)(path);
   return file;
}

void out_flush(OutFile* file)
{
   for (UInt done = 0; done < file->n_buffered && !file->error;) {
      Int written = VG_(write)(file->fd, file->buffer + done, (Int)(file->n_buffered - done));
      if (written > 0)
         done += written;
      else if (written != -VKI_EINTR)
         file->error = written ? -written : VKI_EIO;
      // The kernel sends a signal with these errors, and the program must not die of our file.
      if (written == -BROKEN_PIPE || written == -VKI_EFBIG)
         system_drop_pending_signal(written == -BROKEN_PIPE ? VKI_SIGPIPE : VKI_SIGXFSZ);
   }
   file->n_buffered = 0;
}

HChar* out_close(OutFile* file)
{
   out_flush(file);
   // A network file system may report a full disk only now.
   UWord error = system_close(file->fd);
   file->error = file->error ? file->error : error;
   if (file->temporary && !file->error)
      file->error = system_rename(file->temporary, file->target);
   if (file->temporary && file->error)
      VG_(unlink)(file->temporary);
   if (file->error)
      out_report_failure(file);
   HChar* path = file->error ? NULL : copy(file->path);
   delete_file(file);
   return path;
}

void out_text(OutFile* file, const HChar* text)
{
   while (*text)
      out_char(file, *text++);
}

void out_number(OutFile* file, ULong number)
{
   HChar digits[20];
   UInt count = 0;
   do
      digits[count++] = (HChar)('0' + number % 10);
   while ((number /= 10) > 0);
   while (count > 0)
      out_char(file, digits[--count]);
}

static void put_character(HChar character, void* file)
{
   out_char(file, character);
}

void out_printf(OutFile* file, const HChar* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   VG_(vcbprintf)(put_character, file, format, arguments);
   va_end(arguments);
}

UInt utf8_length(const HChar* text)
{
   const UChar* bytes = (const UChar*)text;
   if (bytes[0] < 0x80)
      return 1;
   if (bytes[0] < 0xC2 || bytes[0] > 0xF4)
      return 0;
   UInt length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
   // The second byte's range rules out overlong forms, surrogates and what lies beyond Unicode.
   UChar low = bytes[0] == 0xE0 ? 0xA0 : bytes[0] == 0xF0 ? 0x90 : 0x80;
   UChar high = bytes[0] == 0xED ? 0x9F : bytes[0] == 0xF4 ? 0x8F : 0xBF;
   for (UInt i = 1; i < length; i++, low = 0x80, high = 0xBF)
      if (bytes[i] < low || bytes[i] > high)
         return 0;
   return length;
}

void out_one_line(OutFile* file, const HChar* text, const HChar* hash)
{
   while (*text) {
      UInt length = utf8_length(text);
      if (length == 0 || (UChar)*text < ' ' || *text == '\x7F') {
         out_printf(file, "\\x%02x", (UChar)*text++);
      } else if (*text == '#') {
         out_text(file, hash);
         text++;
      } else {
         while (length-- > 0)
            out_char(file, *text++);
      }
   }
}

void out_command(OutFile* file, const HChar* hash)
{
   out_one_line(file, VG_(args_the_exename), hash);
   for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_client)); i++) {
      out_char(file, ' ');
      out_one_line(file, *(const HChar**)VG_(indexXA)(VG_(args_for_client), i), hash);
   }
}
