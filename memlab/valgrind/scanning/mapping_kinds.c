// SPDX-License-Identifier: GPL-2.0-or-later
// Follows the system calls that make a mapping shared, or hand its page faults to the program.

#include "scanning/mapping_kinds.h"

#include "capture/mapping_calls.h"
#include "heap/hidden.h"
#include "platform/system.h"

#include "pub_tool_libcproc.h"

// These have the same numbers on every CPU that memlab supports.
#define USERFAULT_REGISTER 0xC020AA00U
#define USERFAULT_UNREGISTER 0x8010AA01U
enum { SHARED = 1, KEEP_OLD_MAPPING = 4 };

RangeMap shared_mappings;
RangeMap served_mappings;

static void forget(Addr start, SizeT length)
{
   range_map_cut(&shared_mappings, start, start + VG_PGROUNDUP(length), NULL, NULL);
   range_map_cut(&served_mappings, start, start + VG_PGROUNDUP(length), NULL, NULL);
}

static void remap(const UWord* arguments, Addr start)
{
   const Range* shared = range_map_find(&shared_mappings, arguments[0]);
   Range old = shared ? *shared : (Range){0};
   Bool is_served = range_map_find(&served_mappings, arguments[0]) != NULL;
   Addr end = start + VG_PGROUNDUP(arguments[2]);
   if (!(arguments[3] & KEEP_OLD_MAPPING))
      forget(arguments[0], arguments[1]);
   forget(start, arguments[2]);
   if (shared)
      range_map_set(&shared_mappings, start, end, old.value);
   if (is_served)
      range_map_add(&served_mappings, start, end);
}

static void follow_userfault(UInt request, Addr argument)
{
   struct {
      ULong start, length;
   } range;
   if ((request != USERFAULT_REGISTER && request != USERFAULT_UNREGISTER) ||
      !system_copy_if_readable(argument, &range, sizeof range))
      return;
   if (request == USERFAULT_REGISTER) {
      range_map_add(&served_mappings, range.start, range.start + range.length);
      hidden_note_tampering(range.start, range.start + range.length);
   } else {
      range_map_cut(&served_mappings, range.start, range.start + range.length, NULL, NULL);
   }
}

void mapping_kinds_after_syscall(UInt number, const UWord* arguments, UWord result)
{
   if (number == MMAP_NUMBER) {
      forget(result, arguments[1]);
      if (arguments[3] & SHARED)
         range_map_set(&shared_mappings, result, result + VG_PGROUNDUP(arguments[1]), VG_(geteuid)());
   } else if (number == __NR_munmap) {
      forget(arguments[0], arguments[1]);
   } else if (number == __NR_mremap) {
      remap(arguments, result);
   } else if (number == __NR_ioctl) {
      follow_userfault(arguments[1], arguments[2]);
   }
}
