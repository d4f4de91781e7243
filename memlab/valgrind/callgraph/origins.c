// SPDX-License-Identifier: GPL-2.0-or-later
// Where blocks come from. Calls and returns pay nothing for this: a path is made when something allocates.

#include "callgraph/origins.h"

#include "callgraph/flows.h"
#include "capture/callees.h"
#include "core/support/word_map.h"
#include "heap/accounts.h"
#include "heap/allocator.h"

enum { RECORDS_PER_PAGE = 512 };

Paths all_paths;

static PairMap paths; // by the edge or site, and the outer path

// The allocator's records are dense, so pages of origin ids that mirror them take 4 bytes a block.
static WordMap pages;
static UWord last_page_number;
static UInt* last_page;

static WordMap places;         // from a Site to its CallSite
static WordMap custom_origins; // by address, for blocks that are not the allocator's

static Path* new_path(Path* outer, Edge* edge, CallSite* site)
{
   Path* path = VG_(perm_malloc)(sizeof(Path), sizeof(ULong));
   *path = (Path){outer, edge, site, all_paths.count};
   vector_push(&all_paths, path);
   return path;
}

static Bool path_has(const Path* path, const Edge* edge)
{
   while (path && path->edge != edge)
      path = path->outer;
   return path != NULL;
}

static NEVER_INLINE Path* find_path(Path* outer, Edge* edge, CallSite* site)
{
   Path** slot = (Path**)pair_map_slot(&paths, edge ? (UWord)edge : (UWord)site, (UWord)outer);
   if (!*slot)
      *slot = edge && path_has(outer, edge) ? outer : new_path(outer, edge, site);
   return *slot;
}

ALWAYS_INLINE Path* extend(PathCache* cache, Path* outer, Edge* edge, CallSite* site)
{
   if (cache->outer != outer)
      *cache = (PathCache){outer, find_path(outer, edge, site)};
   return cache->path;
}

static Path* path_up_to(OpenCall* top)
{
   recorder.stack->base->path = all_paths.items[0];
   OpenCall* call = top;
   while (!call->path)
      call--;
   for (; call < top; call++)
      call[1].path = extend(&call[1].edge->path, call->path, call[1].edge, NULL);
   return top->path;
}

static Bool is_from_allocator(const Site* site)
{
   return site->callee != &callee_malloclike && site->callee != &callee_mempool;
}

// The place in the program that a stack of allocations starts at.
static CallSite* place_of(const Site* site)
{
   CallSite** place = (CallSite**)word_map_slot(&places, (UWord)site);
   if (!*place) {
      Addr ip = site->n_ips > 0 ? site->ips[0] : 0;
      *place = counters_site(function_at(ip, recorder.top->edge->callee), ip, 0);
   }
   return *place;
}

// A block is charged to the function that called the allocator, since charging the allocator would tell
// nothing. With memlab's allocator, that call is still open and must be skipped. A client request makes no
// call, and a watched function has already returned.
static Path* present_origin(const Site* site, Bool is_in_call)
{
   OpenCall* top = recorder.top;
   CallSite* place = top->edge->site;
   if (LIKELY(is_in_call && place->caller != &outside))
      top--;
   else
      place = place_of(site);
   return extend(&place->origin, path_up_to(top), NULL, place);
}

// Where the id of the block's origin is kept, or NULL if the block is not the allocator's.
static UInt* id_of_block(const Site* site, Addr start)
{
   Slot slot;
   if (!is_from_allocator(site) || !allocator_slot_at(start, &slot))
      return NULL;
   UWord index = (UWord)slot.record / sizeof(SlotRecord);
   if (index / RECORDS_PER_PAGE != last_page_number) {
      last_page_number = index / RECORDS_PER_PAGE;
      UInt** page = (UInt**)word_map_slot(&pages, last_page_number);
      if (!*page)
         *page = VG_(calloc)("memlab.origins", RECORDS_PER_PAGE, sizeof(UInt));
      last_page = *page;
   }
   return &last_page[index % RECORDS_PER_PAGE];
}

static void on_block(BlockEvent event, Site* site, Addr start, SizeT size)
{
   if (!site_is_in_or_ignored(&ledger, site, ledger.heap_of_malloc))
      return;
   if (event == BLOCK_FREED || event == BLOCK_RESIZED_FROM) {
      if (custom_origins.count > 0 && !id_of_block(site, start))
         word_map_remove(&custom_origins, start);
      return;
   }
   // The program's first mappings are made before it has a thread.
   Bool is_collected = recorder.stack && recorder.mask;
   UInt* id = id_of_block(site, start);
   Path* origin = is_collected ? present_origin(site, id != NULL) : all_paths.items[0];
   if (is_collected && site->heap == ledger.heap_of_malloc) {
      origin->bytes.value += size;
      origin->blocks.value++;
   }
   if (id)
      *id = origin->id;
   else if (start && is_collected)
      *word_map_slot(&custom_origins, start) = origin->id;
}

void origins_note_move(const Site* site, Range from, Range to)
{
   word_map_move(&custom_origins, from.start, to.start);
}

void origins_start(void)
{
   new_path(NULL, NULL, NULL);
   heaps_listen(&ledger, on_block);
}

Path* origin_of_block(const Block* block)
{
   const UInt* kept = id_of_block(block->site, block->start);
   UInt id = kept ? *kept : word_map_get(&custom_origins, block->start);
   return id ? all_paths.items[id] : NULL;
}

void origins_for_each_counter(CounterAction action)
{
   vector_for_each (path, &all_paths) {
      action(&(*path)->bytes);
      action(&(*path)->blocks);
   }
}

void origins_forget_blocks(void)
{
   for (SizeT i = 0; i < pages.capacity; i++)
      if (pages.entries[i].key)
         VG_(free)((UInt*)pages.entries[i].value);
   word_map_free(&pages);
   word_map_free(&custom_origins);
   last_page_number = 0;
}
