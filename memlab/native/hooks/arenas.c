// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the blocks of a jemalloc arena or a mimalloc heap that is about to end, by asking the allocator.

#include "native/hooks/arenas.h"

#include "core/support/patterns.h"
#include "native/hooks/calls.h"

enum { ARENA_MIB_LENGTH = 3, LEAST_PAGE = 4096 };

#define NO_ARENA (~(SizeT)0)

static Bool is_heap_destroy(const EntryPoint* entry)
{
   return text_equals(entry->symbol, "mi_heap_destroy");
}

Bool arenas_may_end_in(const Vendor* vendor, const EntryPoint* entry)
{
   if (is_heap_destroy(entry))
      return vendor->visit_heap != NULL;
   return vendor->name_to_mib && vendor->control_by_mib &&
      (text_equals(entry->symbol, "mallctl") || text_equals(entry->symbol, "mallctlbymib"));
}

static Bool doom(DoomedBlocks* doomed, Addr start)
{
   MappedBlock block = call_take_with_care(start);
   if (block.site_plus_1)
      vector_push(&doomed->blocks, (LiveBlock){start, block.size, block.site_plus_1 - 1});
   return block.site_plus_1 != 0;
}

// An aligned block may start anywhere in mimalloc's.
static Bool doom_in_heap(void* heap, void* area, void* block, size_t size, void* doomed)
{
   for (Addr at = (Addr)block; block && at - (Addr)block < size && !doom(doomed, at);)
      at += sizeof(Addr);
   return True;
}

static Bool is_command(const Vendor* vendor, const size_t* mib, const HChar* example)
{
   size_t known[ARENA_MIB_LENGTH];
   size_t length = COUNT_OF(known);
   return vendor->name_to_mib(example, known, &length) == 0 && mib[0] == known[0] && mib[2] == known[2];
}

// A MIB is a name as an array of numbers.
static SizeT arena_ended_by(const Vendor* vendor, const EntryPoint* entry, const UWord* arguments)
{
   size_t named[ARENA_MIB_LENGTH];
   const size_t* mib = (const size_t*)arguments[0];
   size_t length = arguments[1];
   if (text_equals(entry->symbol, "mallctl")) {
      const HChar* name = (const HChar*)arguments[0];
      length = COUNT_OF(named);
      if (!name || !pattern_matches("arena.*.{reset,destroy}", name) ||
         vendor->name_to_mib(name, named, &length) != 0)
         return NO_ARENA;
      mib = named;
   }
   Bool ends = mib && length == ARENA_MIB_LENGTH &&
      (is_command(vendor, mib, "arena.0.reset") || is_command(vendor, mib, "arena.0.destroy"));
   return ends ? mib[1] : NO_ARENA;
}

typedef struct {
   const Vendor* vendor;
   size_t mib[2];
   SizeT arena;
   Addr page;
   Bool is_page_doomed;
   DoomedBlocks* doomed;
} ArenaSearch;

static void doom_if_in_arena(LiveBlock block, void* context)
{
   ArenaSearch* search = context;
   if (block.start / LEAST_PAGE != search->page) {
      unsigned arena = 0;
      size_t size = sizeof arena;
      search->page = block.start / LEAST_PAGE;
      search->is_page_doomed = search->vendor->control_by_mib(search->mib, COUNT_OF(search->mib), &arena,
                                  &size, &block.start, sizeof block.start) == 0 &&
         arena == search->arena;
   }
   if (search->is_page_doomed)
      doom(search->doomed, block.start);
}

DoomedBlocks arenas_before_call(const Vendor* vendor, const EntryPoint* entry, const UWord* arguments)
{
   DoomedBlocks doomed = {{0}};
   if (is_heap_destroy(entry)) {
      if (arguments[0])
         vendor->visit_heap((void*)arguments[0], True, (void*)doom_in_heap, &doomed);
      return doomed;
   }
   ArenaSearch search = {vendor, .arena = arena_ended_by(vendor, entry, arguments), .doomed = &doomed};
   if (search.arena == NO_ARENA)
      return doomed;
   // jemalloc crashes if it is asked about a block of another allocator.
   size_t length = COUNT_OF(search.mib);
   if (vendor->serves_malloc && vendor->name_to_mib("arenas.lookup", search.mib, &length) == 0)
      block_map_visit(doom_if_in_arena, &search);
   else
      recorder.gap =
         "the program has emptied an arena of jemalloc, and memlab cannot tell which blocks it had";
   return doomed;
}

void arenas_after_call(DoomedBlocks* doomed, const EntryPoint* entry, UWord result)
{
   vector_for_each (block, &doomed->blocks) {
      OldBlock old = {block->start, {block->site + 1, block->size}};
      if (is_heap_destroy(entry) || (Int)result == 0)
         call_end_resize_with_care(NULL, old, NULL, 0, 0);
      else
         call_cancel_resize(old);
   }
   vector_free(&doomed->blocks);
}
