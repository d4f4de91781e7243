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

static Bool read_task_file(Int process, Task task, const HChar* name, HChar* text, SizeT capacity)
{
   HChar path[32];
   text_format(path, sizeof path, "task/%d/%s", task.listed, name);
   return descriptor_read_text(process, task.listed ? path : name, text, capacity);
}

#define WHOLE_PROCESS ((Task){0})

// Gives the text after the key, which lasts until the next call; or an empty one.
static const HChar* status_field(Int process, Task task, const HChar* key)
{
   static HChar text[32 << 10]; // the user's groups come first, and may be many
   const HChar* at = read_task_file(process, task, "status", text, sizeof text) ? strstr(text, key) : NULL;
   return at ? at + strlen(key) : "";
}

// NSpid has the thread's id in each namespace, and the program's own comes last.
static Task task_listed_as(Int process, const HChar* name, Bool is_nested)
{
   Task task = {0, (Int)read_number(&name, 10)};
   task.tid = task.listed;
   for (const HChar* at = is_nested ? status_field(process, task, "\nNSpid:") : ""; *at == '\t';)
      task.tid = (Int)read_number(&at, 10);
   return task;
}

Bool tasks_visit(Int process, Bool (*visit)(Task task, void* context), void* context)
{
   Int folder = (Int)descriptor_open(process, "task", O_RDONLY | O_DIRECTORY);
   const HChar* pids = status_field(process, WHOLE_PROCESS, "\nNSpid:");
   read_number(&pids, 10);
   Bool is_nested = *pids == '\t';
   Bool is_going_well = folder >= 0;
   _Alignas(struct dirent64) HChar entries[4096] = {0};
   for (long size; is_going_well && (size = SYSTEM_CALL(getdents64, folder, entries, sizeof entries));) {
      is_going_well = size > 0;
      for (long at = 0; is_going_well && at < size; at += ((const struct dirent64*)&entries[at])->d_reclen) {
         const HChar* name = ((const struct dirent64*)&entries[at])->d_name;
         is_going_well = !is_digit(name[0]) || visit(task_listed_as(process, name, is_nested), context);
      }
   }
   if (folder >= 0)
      descriptor_close(&folder);
   return is_going_well;
}

TaskState task_state(Int process, Task task, ThreadName* name)
{
   HChar text[256];
   // If the file cannot be read, a signal will show whether the thread is there.
   if (!read_task_file(process, task, "stat", text, sizeof text) || !strchr(text, '(') || !strrchr(text, ')'))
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
Sighting task_sighting(Int process, Task task)
{
   HChar text[256];
   if (!read_task_file(process, task, "syscall", text, sizeof text))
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

static Bool has_our_signal(const HChar* set)
{
   return (read_number(&set, 16) & SIGNAL_BIT(OUR_SIGNAL)) != 0;
}

Bool task_has_our_signal_pending(Int process, Task task)
{
   return has_our_signal(status_field(process, task, "\nSigPnd:"));
}

Bool tasks_handle_our_signal(Int process)
{
   return has_our_signal(status_field(process, WHOLE_PROCESS, "\nSigCgt:"));
}
