// SPDX-License-Identifier: GPL-2.0-or-later
// The last lines of the log.

#include "common/files/closing.h"

#include "common/files/deputy.h"
#include "common/files/handover.h"
#include "common/options/options.h"
#include "core/support/quantity.h"
#include "core/support/text.h"

typedef struct {
   HChar* path;
   const HChar* viewer;
} WrittenFile;

static VECTOR(WrittenFile) files;

void closing_note_file(HChar* path, const HChar* viewer)
{
   if (path && file_kind(path) == FILE_IS_REGULAR)
      vector_push(&files, (WrittenFile){path, viewer});
}

static const HChar* relative_to_start(const HChar* path)
{
   const HChar* directory = handover_directory();
   SizeT length = directory ? strlen(directory) : 0;
   Bool is_inside = length && strncmp(path, directory, length) == 0 && path[length] == '/';
   return is_inside && path[length + 1] != '-' ? path + length + 1 : path;
}

// So that the line can be pasted into a shell, whatever the name holds.
static void print_as_shell_word(const HChar* path)
{
   static const HChar plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+-,:@%";
   const HChar* odd = path;
   while (*odd && strchr(plain, *odd))
      odd++;
   if (!*odd) {
      host_log("%s", path);
      return;
   }
   host_log("'");
   for (; *path; path++) {
      if (*path == '\'')
         host_log("'\\''");
      else if ((UChar)*path < ' ' || *path == '\x7F')
         host_log("'$'\\x%02x''", (UChar)*path);
      else
         host_log("%c", *path);
   }
   host_log("'");
}

void closing_print_peak(const HChar* heap_name, Amount peak)
{
   if (!options_allow_remarks())
      return;
   host_log(
      "Peak %s%s: %s bytes", heap_name ? "of " : "", heap_name ? heap_name : "heap", GROUPED(peak.bytes));
   if (peak.bytes >= 1024)
      host_log(" (%s)", quantity_size_text(peak.bytes).text);
   host_log(" in %s block%s\n", GROUPED(peak.blocks), peak.blocks == 1 ? "" : "s");
}

void closing_print_files(void)
{
   if (!options_allow_remarks())
      return;
   if (files.count > 0)
      host_log("Files written, and how to view them:\n");
   vector_for_each (file, &files) {
      host_log("   %s ", file->viewer);
      print_as_shell_word(relative_to_start(file->path));
      host_log("\n");
   }
   host_log("\n");
   files.count = 0;
}
