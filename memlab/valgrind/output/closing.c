// SPDX-License-Identifier: GPL-2.0-or-later
// The last lines of the log.

#include "output/closing.h"

#include "heap/accounts.h"
#include "core/support/plural.h"
#include "core/support/quantity.h"
#include "files/deputy.h"
#include "files/handover.h"
#include "interception/interception.h"
#include "setup/options.h"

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
   SizeT length = directory ? VG_(strlen)(directory) : 0;
   Bool is_inside = length && VG_(strncmp)(path, directory, length) == 0 && path[length] == '/';
   return is_inside && path[length + 1] != '-' ? path + length + 1 : path;
}

// So that the line can be pasted into a shell, whatever the name holds.
static void print_as_shell_word(const HChar* path)
{
   static const HChar plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+-,:@%";
   if (path[VG_(strspn)(path, plain)] == '\0') {
      VG_(umsg)("%s", path);
      return;
   }
   VG_(umsg)("'");
   for (; *path; path++) {
      if (*path == '\'')
         VG_(umsg)("'\\''");
      else if ((UChar)*path < ' ' || *path == '\x7F')
         VG_(umsg)("'$'\\x%02x''", (UChar)*path);
      else
         VG_(umsg)("%c", *path);
   }
   VG_(umsg)("'");
}

static void print_peak(const Heap* heap)
{
   const Amount* peak = &heap->peak.live;
   if (heap == &ledger.main_heap && !options.pages_as_heap)
      VG_(umsg)("Peak heap: %'llu bytes", peak->bytes);
   else
      VG_(umsg)("Peak of %s: %'llu bytes", heap->name, peak->bytes);
   if (peak->bytes >= 1024)
      VG_(umsg)(" (%s)", quantity_size_text(peak->bytes).text);
   VG_(umsg)(" in %'llu block%s\n", COUNTED(peak->blocks));
}

void closing_print(void)
{
   if (!options_allow_remarks())
      return;
   vector_for_each (heap, &ledger.heaps)
      if (*heap != &ledger.main_heap || interception_saw_the_heap())
         print_peak(*heap);
   if (files.count > 0)
      VG_(umsg)("Files written, and how to view them:\n");
   vector_for_each (file, &files) {
      VG_(umsg)("   %s ", file->viewer);
      print_as_shell_word(relative_to_start(file->path));
      VG_(umsg)("\n");
   }
   VG_(umsg)("\n");
}
