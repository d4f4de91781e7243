// SPDX-License-Identifier: GPL-2.0-or-later
// What /proc tells of the program's threads.

#include "native/halting/tasks.h"

#include <dirent.h>
#include <fcntl.h>

#include "common/system/calls.h"
#include "common/system/descriptors.h"
#include "native/halting/signal.h"

enum { IS_IO_WORKER = 0x10, IS_USER_WORKER = 0x4000, FIELDS_FROM_STATE_TO_FLAGS = 6 };

// Skips blanks and a "0x" first.
static ULong read_number(const HChar** text, UInt base)
{
   while (**text == ' ' || **text == '\t')
      ++*text;
   if (text_starts_with(*text, "0x"))
      *text += 2;
   ULong value = 0;
   for (; is_digit(**text) || (base == 16 && **text >= 'a' && **text <= 'f'); ++*text)
      value = value * base + (is_digit(**text) ? **text - '0' : **text - 'a' + 10);
   return value;
}

Bool tasks_visit(Int process, Bool (*visit)(Int tid, void* context), void* context)
{
   Int folder = (Int)descriptor_open(process, "task", O_RDONLY | O_DIRECTORY);
   Bool is_going_well = folder >= 0;
   _Alignas(struct dirent64) HChar entries[4096];
   for (long size; is_going_well && (size = SYSTEM_CALL(getdents64, folder, entries, sizeof entries));) {
      is_going_well = size > 0;
      for (long at = 0; is_going_well && at < size; at += ((const struct dirent64*)&entries[at])->d_reclen) {
         const HChar* name = ((const struct dirent64*)&entries[at])->d_name;
         is_going_well = !is_digit(name[0]) || visit((Int)read_number(&name, 10), context);
      }
   }
   if (folder >= 0)
      descriptor_close(&folder);
   return is_going_well;
}

static Bool read_task_file(Int process, Int tid, const HChar* name, HChar* text, SizeT capacity)
{
   HChar path[32];
   text_format(path, sizeof path, "task/%d/%s", tid, name);
   return descriptor_read_text(process, path, text, capacity);
}

TaskState task_state(Int process, Int tid, ThreadName* name)
{
   HChar text[256];
   // If the file cannot be read, a signal will show whether the thread is there.
   if (!read_task_file(process, tid, "stat", text, sizeof text) || !strchr(text, '(') || !strrchr(text, ')'))
      return TASK_ALIVE;
   const HChar* start = strchr(text, '(') + 1;
   const HChar* at = strrchr(text, ')');
   *name = (ThreadName){{0}};
   memcpy(name->text, start, MIN_OF((SizeT)(at - start), sizeof name->text - 1));
   at += strlen(") ");
   HChar state = *at;
   for (UInt i = 0; i < FIELDS_FROM_STATE_TO_FLAGS && *at; i++)
      at += strcspn(at + 1, " ") + 1;
   if (state == 'Z' || state == 'X' || (read_number(&at, 10) & (IS_IO_WORKER | IS_USER_WORKER)))
      return TASK_WITHOUT_CODE;
   return state == 'T' ? TASK_STOPPED : TASK_ALIVE;
}

// The file has "running"; or -1 for a thread that waits outside any call; or the number and the registers.
Sighting task_sighting(Int process, Int tid)
{
   HChar text[256];
   if (!read_task_file(process, tid, "syscall", text, sizeof text))
      return (Sighting){SIGHTING_NONE};
   if (!is_digit(text[0]))
      return (Sighting){SIGHTING_AWAKE};
   const HChar* at = text;
   Sighting sighting = {SIGHTING_ASLEEP, {(long)read_number(&at, 10)}};
   for (UInt i = 0; i < N_CALL_ARGUMENTS; i++)
      sighting.call.arguments[i] = (long)read_number(&at, 16);
   sighting.sp = read_number(&at, 16);
   sighting.ip = read_number(&at, 16);
   return sighting;
}

Bool task_has_our_signal(Int process, Int tid, const HChar* set)
{
   static HChar text[32 << 10]; // the user's groups come first, and may be many
   const HChar* at = read_task_file(process, tid, "status", text, sizeof text) ? strstr(text, set) : NULL;
   if (!at)
      return False;
   at += strlen(set) + 1;
   return (read_number(&at, 16) & SIGNAL_BIT(OUR_SIGNAL)) != 0;
}
