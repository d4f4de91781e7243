// SPDX-License-Identifier: GPL-2.0-or-later
// The functions of libc for which we stand in.

#include "native/lifetime/real_calls.h"

#include <dlfcn.h>

#include "common/system/calls.h"

RealCalls libc;

#define FIND(name) libc.name = (__typeof__(libc.name))dlsym(RTLD_NEXT, #name);

void real_calls_find(void)
{
   static Bool is_done;
   if (__atomic_load_n(&is_done, __ATOMIC_ACQUIRE))
      return;
   REAL_CALLS(FIND)
   FIND(sigset)
   __atomic_store_n(&is_done, True, __ATOMIC_RELEASE);
}

Bool real_calls_are_replaced(void)
{
   return dlsym(RTLD_DEFAULT, "quick_exit") != (void*)libc.quick_exit;
}

long with_errno(long result)
{
   if (!system_call_failed(result))
      return result;
   errno = (int)-result;
   return -1;
}
