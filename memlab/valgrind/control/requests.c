// SPDX-License-Identifier: GPL-2.0-or-later
// Valgrind's and memcheck's client requests.

#include "control/requests.h"

#include "capture/threads.h"
#include "control/leak_check.h"
#include "control/monitor.h"
#include "control/pool_requests.h"
#include "heap/hidden.h"
#include "platform/system.h"
#include "setup/feature.h"

#include "memcheck.h"

static void check_for_leaks(ThreadId tid, UWord is_quick, UWord delta)
{
   LeakCheckRequest request = leak_check_default_request();
   request.shows_records = !is_quick;
   request.delta = delta <= DELTA_NEW ? (DeltaMode)delta : DELTA_ANY;
   if (leak_check_is_possible())
      leak_check_run(tid, &request);
}

static void store_counts(const UWord* pointers, Bool as_blocks)
{
   ULong counts[N_LEAK_KINDS + 1];
   for (UInt kind = 0; kind < COUNT_OF(counts); kind++) {
      const Amount* total = &reported_records.totals.by_kind[kind];
      counts[kind] = as_blocks ? total->blocks : total->bytes;
   }
   ULong answers[] = {counts[LEAK_DEFINITE] + counts[LEAK_INDIRECT], counts[LEAK_POSSIBLE],
      counts[LEAK_REACHABLE], counts[LEAK_SUPPRESSED]};
   for (UInt i = 0; i < COUNT_OF(answers); i++)
      if (system_is_writable(pointers[i], sizeof(UWord)))
         *(UWord*)pointers[i] = (UWord)answers[i];
}

static Bool handle_memcheck_request(ThreadId tid, const UWord* arguments, UWord* result)
{
   Addr start = arguments[1];
   Addr end = arguments[1] + arguments[2];
   switch (arguments[0]) {
   case VG_USERREQ__DO_LEAK_CHECK:
      check_for_leaks(tid, arguments[1], arguments[2]);
      break;
   case VG_USERREQ__COUNT_LEAKS:
   case VG_USERREQ__COUNT_LEAK_BLOCKS:
      store_counts(arguments + 1, arguments[0] == VG_USERREQ__COUNT_LEAK_BLOCKS);
      break;
   case VG_USERREQ__MAKE_MEM_NOACCESS:
      range_map_add(&inaccessible_memory, start, end);
      *result = -1;
      break;
   case VG_USERREQ__MAKE_MEM_UNDEFINED: // still scanned, as memlab would not see a store define it again
   case VG_USERREQ__MAKE_MEM_DEFINED:
      range_map_cut(&inaccessible_memory, start, end, NULL, NULL);
      *result = -1;
      break;
   case VG_USERREQ__DISABLE_ADDR_ERROR_REPORTING_IN_RANGE:
      range_map_add(&unchecked_memory, start, end);
      *result = 1;
      break;
   case VG_USERREQ__ENABLE_ADDR_ERROR_REPORTING_IN_RANGE:
      range_map_cut(&unchecked_memory, start, end, NULL, NULL);
      *result = 1;
      break;
   default: // about accesses. Answering 0 tells the program that all is well, or that nobody is checking
      break;
   }
   return True;
}

Bool requests_handle(ThreadId tid, UWord* arguments, UWord* result)
{
   *result = 0;
   // A monitor command can come at any instant.
   if (arguments[0] != VG_USERREQ__GDB_MONITOR_COMMAND)
      thread_of(tid)->is_in_request = True;
   if (VG_IS_TOOL_USERREQ('M', 'C', arguments[0]))
      return handle_memcheck_request(tid, arguments, result);
   if (arguments[0] == VG_USERREQ__GDB_MONITOR_COMMAND) {
      *result = monitor_handle(tid, (const HChar*)arguments[1]);
      return *result != 0;
   }
   for (const Feature* const* feature = active_features; *feature; feature++)
      if ((*feature)->handle_request && (*feature)->handle_request(tid, arguments, result))
         return True;
   return pool_requests_handle(tid, arguments, result);
}
