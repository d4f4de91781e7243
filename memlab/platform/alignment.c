// SPDX-License-Identifier: GPL-2.0-or-later
// Makes VG_(perm_malloc) honour its alignment, without which 64-bit members fault on 32-bit ARM.

#include "platform/host.h"

void* __real_vgPlain_perm_malloc(SizeT size, Int alignment);
void* __wrap_vgPlain_perm_malloc(SizeT size, Int alignment);

// The core only rounds the size, so a block is aligned no better than those before it.
void* __wrap_vgPlain_perm_malloc(SizeT size, Int alignment)
{
   if ((SizeT)alignment <= sizeof(Addr))
      return __real_vgPlain_perm_malloc(size, alignment);
   return (void*)VG_ROUNDUP(__real_vgPlain_perm_malloc(size + alignment, alignment), alignment);
}
