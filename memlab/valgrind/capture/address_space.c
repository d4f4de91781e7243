// SPDX-License-Identifier: GPL-2.0-or-later
// Moves the break and new mappings away from where Valgrind would put them.

#include "capture/address_space.h"

#include "capture/mapping_calls.h"
#include "platform/internals.h"
#include "platform/range_map.h"
#include "platform/system.h"

#include "pub_tool_aspacehl.h"
#include "pub_tool_machine.h"

enum { MAP_IN_FIRST_2G = 0x40 };

#define BREAK_ROOM ((SizeT)(sizeof(Addr) == 4 ? 512ULL << 20 : 16ULL << 30))

// With 32 bits there are no addresses to spare.
#define LOW_END ((Addr)(sizeof(Addr) == 4 ? 0 : CPU_HEAP_HINT - (4ULL << 30)))

static Bool waits_to_close;
static RangeMap closed;

// Once Valgrind's small break is used up, glibc turns to mmap and can no longer give memory back as it does
// natively. The old one stays if it is in use, or if there is no room for a new one.
void address_space_move_break(void)
{
   if (VG_(brk_limit) != VG_(brk_base))
      return;
   Bool found;
   Addr start = VG_(am_get_advisory)(&(MapRequest){MAP_AT_HINT, CPU_HEAP_HINT, BREAK_ROOM}, True, &found);
   SizeT room = BREAK_ROOM - 2 * VKI_PAGE_SIZE;
   if (!found || !VG_(am_create_reservation)(start + VKI_PAGE_SIZE, room, SmLower, VKI_PAGE_SIZE))
      return;
   if (!sr_isError(VG_(am_mmap_anon_fixed_client)(start, VKI_PAGE_SIZE, VKI_PROT_READ | VKI_PROT_WRITE)))
      VG_(brk_base) = VG_(brk_limit) = start;
}

// Valgrind fills the address space from the bottom, where any counter or size looks like a pointer into a big
// mapping and hides its loss.
static void close_low(void)
{
   Int n_segments;
   Addr* starts =
      VG_(get_segment_starts)(SkAnonC | SkAnonV | SkFileC | SkFileV | SkShmC | SkResvn, &n_segments);
   for (Int i = 0; i + 1 < n_segments; i++) {
      Addr start = VG_(am_find_nsegment)(starts[i])->end + 1;
      Addr end = MIN_OF(starts[i + 1], LOW_END);
      if (start < end && VG_(am_create_reservation)(start, end - start, SmFixed, 0))
         range_map_add(&closed, start, end);
   }
   VG_(free)(starts);
}

static void open_low(void)
{
   range_map_for_each (range, &closed) {
      const NSegment* segment;
      for (Addr at = range->start; at < range->end && (segment = VG_(am_find_nsegment)(at));) {
         Addr next = MIN_OF(segment->end + 1, range->end);
         if (segment->kind == SkResvn)
            system_unmap(at, next - at);
         at = next;
      }
   }
   range_map_free(&closed);
}

static Bool has_room(SizeT length)
{
   enum { ROOM_FOR_THE_TOOL = 1 << 30 };
   MapRequest request = {MAP_ANYWHERE, 0, VG_PGROUNDUP(length) + ROOM_FOR_THE_TOOL};
   Bool found = False;
   if (length < LOW_END)
      VG_(am_get_advisory)(&request, True, &found);
   return found;
}

static Bool is_in_loader(ThreadId tid)
{
   const DebugInfo* object = VG_(find_DebugInfo)(VG_(current_DiEpoch)(), VG_(get_IP)(tid));
   return object && VG_(strncmp)(VG_(DebugInfo_get_soname)(object), "ld-", 3) == 0;
}

void address_space_prefer_high(void)
{
   waits_to_close = closed.count == 0;
}

void address_space_before_syscall(ThreadId tid, UInt number, const UWord* arguments)
{
   if (number == __NR_mremap && closed.count > 0 && !has_room(arguments[2]))
      open_low();
   if (number != MMAP_NUMBER)
      return;
   // The first libraries stay low: the loader keeps pointers to their ends, and to mappings that are gone.
   if (waits_to_close && !is_in_loader(tid)) {
      waits_to_close = False;
      close_low();
   }
   if (closed.count > 0 &&
      (range_map_find(&closed, arguments[0]) || (arguments[3] & MAP_IN_FIRST_2G) || !has_room(arguments[1])))
      open_low();
}
