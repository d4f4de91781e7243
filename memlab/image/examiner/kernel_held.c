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
   HeldPointers* held, Int folder, const HChar* name, const HChar* key, const HChar* mark, const HChar* what)
{
   HChar* text = proc_read(folder, name, NULL);
   for (const HChar* at = text; at && (at = proc_field(at, key)) && (at = strstr(at, mark));) {
      for (at += strlen(mark); *at == ' ';)
         at++;
      UWord value = (UWord)proc_number(&at, 16);
      vector_push(held, (HeldPointer){what, value});
   }
   host_free(text);
}

static Bool is_epoll(Int folder, const HChar* number)
{
   static const HChar wanted[] = "anon_inode:[eventpoll]";
   HChar path[32];
   HChar target[sizeof wanted] = "";
   text_format(path, sizeof path, "../fd/%s", number);
   SYSTEM_CALL(readlinkat, folder, path, target, sizeof target - 1);
   return text_equals(target, wanted);
}

Epolls kernel_held_find_epolls(const HChar* descriptors)
{
   Epolls epolls = {0};
   Int folder = (Int)descriptor_open(AT_FDCWD, descriptors, O_RDONLY | O_DIRECTORY);
   _Alignas(struct dirent64) HChar entries[4096] = "";
   for (long size; folder >= 0 && (size = SYSTEM_CALL(getdents64, folder, entries, sizeof entries)) > 0;) {
      for (long at = 0; at < size; at += ((const struct dirent64*)(entries + at))->d_reclen) {
         const HChar* name = ((const struct dirent64*)(entries + at))->d_name;
         if (is_digit(name[0]) && is_epoll(folder, name))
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
      read_values(held, folder, name, "tfd:", "data:", "epoll data");
   }
   read_values(held, folder, "../timers", "signal:", "/", "values of timers");
   descriptor_close(&folder);
}
