// SPDX-License-Identifier: GPL-2.0-or-later
// Clears long blocks, and writes only to pages that have something in them.

#include "native/hooks/clearing.h"

#include <sys/auxv.h>
#include <sys/prctl.h>

#include "common/system/calls.h"
#include "common/system/descriptors.h"
#include "native/hooks/real.h"

enum {
   LEAST_PAGE = 4096,
   // From this size, asking the kernel which pages exist is cheaper than reading them all.
   SPARSE_SIZE = 128 << 10,
   PAGES_AT_ONCE = 256,
   GLIBC_CHUNK_IS_MAPPED = 2,
};

static SizeT page_size;
static Bool may_ask_kernel;

// A filter that allows an ordinary service's system calls may still end it for mincore.
void clearing_start(void)
{
   page_size = getauxval(AT_PAGESZ);
   may_ask_kernel = SYSTEM_CALL(prctl, PR_GET_SECCOMP) <= 0;
}

static void clear_existing(UChar* start, const UChar* end)
{
   static const UChar zeros[LEAST_PAGE];
   for (SizeT length; start < end; start += length) {
      length = MIN_OF((SizeT)(end - start), LEAST_PAGE - (Addr)start % LEAST_PAGE);
      if (memcmp(start, zeros, length) != 0)
         memset(start, 0, length);
   }
}

static NEVER_INLINE void clear_resident(Addr start, Addr end)
{
   UChar is_resident[PAGES_AT_ONCE];
   for (Addr first = start & -page_size, length; first < end; first += length) {
      length = MIN_OF(end - first, PAGES_AT_ONCE * page_size);
      Bool is_known = kernel_mincore((Addr)first, length, is_resident) == 0;
      for (Addr page = first, i = 0; page - first < length; page += page_size, i++)
         if (!is_known || (is_resident[i] & 1))
            clear_existing((UChar*)MAX_OF(page, start), (UChar*)MIN_OF(page + page_size, end));
   }
}

void clear_pages(UChar* block, SizeT from, SizeT size)
{
   if (real.is_glibc && (((const SizeT*)block)[-1] & GLIBC_CHUNK_IS_MAPPED))
      return;
   if (size - from >= SPARSE_SIZE && may_ask_kernel)
      clear_resident((Addr)block + from, (Addr)block + size);
   else
      clear_existing(block + from, block + size);
}
