// SPDX-License-Identifier: GPL-2.0-or-later
// The client requests of the installed memlab.h.

#include "checkpoints/header_requests.h"

#include "capture/site_lookup.h"
#include "checkpoints/leak_scopes.h"
#include "checkpoints/triggers.h"
#include "platform/client_text.h"
#include "platform/system.h"

#define NVALGRIND
#include "memlab.h"

enum { MAX_LABEL_LENGTH = 1000 };

static Bool is_profiling = True;

void header_requests_set_profiling(Bool is_on)
{
   is_profiling = is_on;
   site_lookup_ignore_all(!is_on);
}

// The program says how much it has room for, so it may be built with an older or a newer header.
static Bool store_totals(Addr target, SizeT size)
{
   if (!system_is_writable(target, size))
      return False;
   struct memlab_totals totals = {.live = ledger.main_heap.now.live.bytes,
      .live_blocks = ledger.main_heap.now.live.blocks,
      .peak = ledger.main_heap.peak.live.bytes,
      .peak_blocks = ledger.main_heap.peak.live.blocks};
   vector_for_each (site, &ledger.main_heap.sites) {
      totals.allocated += (*site)->allocated.bytes;
      totals.allocations += (*site)->allocated.blocks;
   }
   VG_(memcpy)((void*)target, &totals, MIN_OF(size, sizeof totals));
   return True;
}

Bool header_requests_handle(ThreadId tid, const UWord* arguments, UWord* result)
{
   HChar* label = NULL;
   switch (arguments[0]) {
   case MEMLAB_REQUEST_IS_RUNNING:
      *result = 1;
      break;
   case MEMLAB_REQUEST_CHECKPOINT:
      label = client_text_copy(arguments[1], MAX_LABEL_LENGTH);
      *result = triggers_fire_and_log(tid, "request", label);
      break;
   case MEMLAB_REQUEST_SET_PROFILING:
      *result = is_profiling;
      header_requests_set_profiling(arguments[1] != 0);
      break;
   case MEMLAB_REQUEST_GET_TOTALS:
      *result = store_totals(arguments[1], arguments[2]);
      break;
   case MEMLAB_REQUEST_LEAK_SCOPE_BEGIN:
      *result = leak_scope_begin();
      break;
   case MEMLAB_REQUEST_LEAK_SCOPE_END:
      label = client_text_copy(arguments[2], MAX_LABEL_LENGTH);
      *result = (UWord)leak_scope_end(tid, arguments[1], label);
      break;
   default:
      return False;
   }
   VG_(free)(label);
   return True;
}
