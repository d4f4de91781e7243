// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps one drop for each instruction and place. The frames are searched for routes only when a drop is new.

#include "losses/drops.h"

#include "holders/data_symbols.h"
#include "holders/local_storage.h"
#include "losses/notes.h"
#include "heap/hidden.h"
#include "losses/spots.h"
#include "platform/tls.h"
#include "symbols/binaries.h"

#include "pub_tool_threadstate.h"

enum {
   MAX_OFFSETS = 64, // for one instruction and one kind of container. More are taken for an array
   N_FRAMES = 4,
   MAX_CANDIDATES = 32,
   MAX_ROUTES = 16,
   MAX_PARENT_BYTES = 512,
};

#define ANY_OFFSET (~0U)

static PairMap by_stack_and_place;
static PairMap n_offsets;

static const Binary* binary_at(Addr address)
{
   return binary_of(data_symbols_object_at(address));
}

static void add_route(Drop* drop, Route route)
{
   if (drop->routes.count < MAX_ROUTES)
      vector_push(&drop->routes, route);
}

static void add_routes_through(Drop* drop, Route route, UWord word, Addr slot)
{
   Addr container = slot - drop->offset;
   NotedBlock parent;
   if (word - container <= drop->offset) {
      route.offset = slot - word;
      add_route(drop, route);
   } else if (notes_find(word, &parent) && *notes_mark_of(word)) {
      route.is_indirect = True;
      route.offset = drop->offset;
      Addr end = MIN_OF(parent.start + parent.size, word + MAX_PARENT_BYTES);
      if (word % sizeof(UWord) != 0 || range_map_overlaps(&tampered_memory, word, end))
         return;
      for (; word + route.first_offset + sizeof(UWord) <= end; route.first_offset += sizeof(UWord)) {
         if (*(const UWord*)(word + route.first_offset) == container) {
            add_route(drop, route);
            return;
         }
      }
   }
}

static void find_routes(Drop* drop, const Cause* cause, Addr slot)
{
   UnwindRegs regs = cause->regs;
   OpenFrame frame;
   for (UInt depth = 0; depth < N_FRAMES && frames_step(&regs, &frame); depth++) {
      // A kept register may have been given another use further in, but then it leads nowhere.
      Registers registers = depth == 0 ? ALL_REGISTERS : KEPT_REGISTERS;
      Addr low = frame.sp - (depth == 0 && cause->registers == ALL_REGISTERS ? VG_STACK_REDZONE_SZB : 0);
      FrameWords words = {registers, low, frame.top};
      Berth berths[MAX_CANDIDATES];
      UInt count = frames_find(&words, notes.lowest, notes.extent, berths, MAX_CANDIDATES);
      // On x86 the arguments lie above the frame.
      for (UInt i = 0; i < 4 && sizeof(Addr) == 4 && !CPU_HAS_LINK_REGISTER && count < MAX_CANDIDATES; i++)
         berths[count++] = (Berth)(i * sizeof(UWord));
      for (UInt i = 0; i < count; i++)
         add_routes_through(drop, (Route){frame.moment, berths[i]}, frames_word(frame.top, berths[i]), slot);
   }
}

static void locate_outside_heap(Drop* drop, ThreadId tid, Addr slot)
{
   local_storage_prepare();
   Range variables = local_storage_of_executable(cpu_thread_pointer(tid));
   drop->is_thread_local = slot >= variables.start && slot < variables.end;
   drop->binary = drop->is_thread_local ? binary_of(data_symbols_executable()) : binary_at(slot);
   drop->offset = slot - (drop->is_thread_local ? variables.start : drop->binary ? drop->binary->bias : slot);
   if (drop->manner == MANNER_UNMAPPED && drop->binary)
      drop->manner = MANNER_UNLOADED;
}

// Sets `is_new` if the caller must fill in the rest.
static Drop* find(Manner manner, const Site* stack, Addr slot, Bool* is_new)
{
   // The innermost frames stand for the whole stack, of which a recursion has any number.
   UWord place = (stack->ips[0] * 31 + (stack->n_ips > 1 ? stack->ips[1] : 0) + stack->tenants) * 8 + manner;
   Slot block;
   const Site* container =
      allocator_block_around(slot, &block) ? ledger.sites.items[block.record->site] : NULL;
   UWord offset = container ? slot - block.start : slot;
   ULong kind = (ULong)(container ? container->id + 1 : 0) << 32;
   ULong key = container ? kind | (UInt)offset : (ULong)offset | 1ULL << 63;
   Drop* drop = (Drop*)pair_map_get(&by_stack_and_place, place, key);
   *is_new = False;
   if (LIKELY(drop))
      return drop;
   UInt** counter = (UInt**)pair_map_slot(&n_offsets, place, kind);
   UInt* count = *counter = *counter ? *counter : host_alloc(sizeof(UInt));
   Bool is_one_of_many = *count >= MAX_OFFSETS;
   *count += !is_one_of_many;
   Drop** known = (Drop**)pair_map_slot(&by_stack_and_place, place, is_one_of_many ? kind | ANY_OFFSET : key);
   *is_new = !*known;
   if (*is_new) {
      *known = host_alloc_forever(sizeof(Drop));
      **known =
         (Drop){manner, container, .is_one_of_many = is_one_of_many, .n_offsets = count, .offset = offset};
   }
   return *known;
}

const Drop* drops_find(const Cause* cause, Addr slot)
{
   Bool is_new;
   Drop* drop = find(cause->manner, cause->stack, slot, &is_new);
   if (is_new && drop->container && spots_stack_has_lines(cause->stack))
      find_routes(drop, cause, slot);
   else if (is_new && !drop->container)
      locate_outside_heap(drop, VG_(get_running_tid)(), slot);
   return drop;
}

const Drop* drops_find_for_thread(ThreadId tid, Addr slot)
{
   Drop found = {MANNER_THREAD_ENDED};
   locate_outside_heap(&found, tid, slot);
   Drop** known = (Drop**)pair_map_slot(&by_stack_and_place, (UWord)found.binary, found.offset | 3ULL << 62);
   if (!*known) {
      *known = host_alloc_forever(sizeof(Drop));
      **known = found;
   }
   return *known;
}
