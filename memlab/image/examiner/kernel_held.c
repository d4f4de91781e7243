// SPDX-License-Identifier: GPL-2.0-or-later
// Reads from /proc the pointers that a program has left with the kernel.

#include "image/examiner/kernel_held.h"

#include <dirent.h>
#include <fcntl.h>

#include "common/system/calls.h"
#include "common/system/descriptors.h"
#include "image/sources/proc_files.h"

// Each line that starts with `key` has a value in hexadecimal after `mark`.
static void read_values(
   HeldPointers* held, const HChar* text, const HChar* key, const HChar* mark, const HChar* what)
{
   for (const HChar* at = text; at && (at = proc_field(at, key)) && (at = strstr(at, mark));) {
      for (at += strlen(mark); *at == ' ';)
         at++;
      UWord value = (UWord)proc_number(&at, 16);
      vector_push(held, (HeldPointer){what, value});
   }
}

// Each request that a ring has taken gets a completion at its end. Older kernels show neither count.
static void note_requests(HeldPointers* held, const HChar* text)
{
   Bool is_ring = proc_field(text, "SqThread:") != NULL;
   if (is_ring &&
      (!proc_field(text, "SqHead:") ||
         proc_number_field(text, "SqHead:") != proc_number_field(text, "CqTail:")))
      vector_push(held, (HeldPointer){"io_uring requests", .is_unknown = True});
}

static Bool may_hold_pointers(Int folder, const HChar* number)
{
   HChar path[32];
   HChar target[32] = "";
   text_format(path, sizeof path, "../fd/%s", number);
   SYSTEM_CALL(readlinkat, folder, path, target, sizeof target - 1);
   return text_equals(target, "anon_inode:[eventpoll]") || text_equals(target, "anon_inode:[io_uring]");
}

Epolls kernel_held_find_epolls(const HChar* descriptors)
{
   Epolls epolls = {0};
   Int folder = (Int)descriptor_open(AT_FDCWD, descriptors, O_RDONLY | O_DIRECTORY);
   _Alignas(struct dirent64) HChar entries[4096] = "";
   for (long size; folder >= 0 && (size = SYSTEM_CALL(getdents64, folder, entries, sizeof entries)) > 0;) {
      for (long at = 0; at < size; at += ((const struct dirent64*)(entries + at))->d_reclen) {
         const HChar* name = ((const struct dirent64*)(entries + at))->d_name;
         if (is_digit(name[0]) && may_hold_pointers(folder, name))
            vector_push(&epolls, (UInt)proc_number(&name, 10));
      }
   }
   descriptor_close(&folder);
   return epolls;
}

void kernel_held_read(HeldPointers* held, const HChar* descriptors, const Epolls* epolls)
{
   Int folder = (Int)descriptor_open(AT_FDCWD, descriptors, O_RDONLY | O_DIRECTORY);
   if (folder < 0)
      return;
   vector_for_each (epoll, epolls) {
      HChar name[16];
      text_format(name, sizeof name, "%u", *epoll);
      HChar* text = proc_read(folder, name, NULL);
      read_values(held, text, "tfd:", "data:", "epoll data");
      note_requests(held, text ? text : "");
      host_free(text);
   }
   HChar* timers = proc_read(folder, "../timers", NULL);
   read_values(held, timers, "signal:", "/", "values of timers");
   host_free(timers);
   descriptor_close(&folder);
}
