// SPDX-License-Identifier: GPL-2.0-or-later
// Asks the kernel about one window of pages at a time.
//
// A private page is used if it is mapped or in swap: any other is zero, or is as its file has it. A shared
// page is used if it is in memory at all, since a forked child has none of them mapped.

#include "scanning/used_pages.h"

#include "core/support/word_map.h"
#include "platform/page_map.h"
#include "scanning/mapping_kinds.h"

#include "pub_tool_libcproc.h"

#define WINDOW_BYTES ((SizeT)PAGE_MAP_WINDOW * VKI_PAGE_SIZE)

typedef struct {
   ULong words[PAGE_MAP_WINDOW / 64];
} PageSet;

// An aligned stretch of pages, cut to one kind of mapping.
typedef struct {
   Addr start, end;
   PageSet used;
   PageSet unmapped; // shared pages that are in memory, but not in this process's resident set
} Window;

static WordMap windows; // by start
static const Window* latest;
static Bool may_have_swapped;

static Bool has(const PageSet* set, SizeT page)
{
   return set->words[page / 64] >> page % 64 & 1;
}

static void add(PageSet* set, SizeT page)
{
   set->words[page / 64] |= 1ULL << page % 64;
}

static Bool is_empty(const PageSet* set)
{
   return VG_(memcmp)(set, &(PageSet){{0}}, sizeof *set) == 0;
}

void used_pages_reset(void)
{
   for (SizeT i = 0; i < windows.capacity; i++)
      if (windows.entries[i].key)
         VG_(free)((void*)windows.entries[i].value);
   word_map_free(&windows);
   latest = NULL;
   may_have_swapped = !page_map_nothing_swapped();
}

// Valgrind joins neighbouring mappings that it cannot tell apart.
static const Range* cut_to_kind(Window* window, const RangeMap* kind, Addr address)
{
   for (const Range* range = range_map_next(kind, window->start); range && range->start < window->end;
        range = range_map_next(kind, range->end)) {
      if (range->start > address) {
         window->end = range->start;
      } else if (range->end <= address) {
         window->start = range->end;
      } else {
         window->start = MAX_OF(window->start, range->start);
         window->end = MIN_OF(window->end, range->end);
         return range;
      }
   }
   return NULL;
}

// To a user who may not write to a file, the kernel says that all of its pages are in memory.
static Bool may_be_made_up(
   const NSegment* segment, const Range* shared, const UChar* in_memory, SizeT n_pages)
{
   for (SizeT page = 0; page < n_pages; page++)
      if (!(in_memory[page] & 1))
         return False;
   return segment->kind == SkFileC && !(segment->mode & VKI_S_IWOTH) &&
      shared->value != (UWord)VG_(geteuid)() && shared->end - shared->start > WINDOW_BYTES;
}

static void ask_kernel(Window* window, const NSegment* segment, const Range* shared, Bool is_served)
{
   static UChar in_memory[PAGE_MAP_WINDOW];
   static PageState states[PAGE_MAP_WINDOW];
   SizeT n_pages = (window->end - window->start) / VKI_PAGE_SIZE;
   Bool is_shared = shared || segment->kind == SkShmC;
   Bool is_plain = segment->kind == SkAnonC && !is_shared;
   Bool has_states = (!is_plain || may_have_swapped) && page_map_states(window->start, n_pages, states);
   // The call fails where a part is missing, as after MADV_DONTFORK.
   if ((is_shared || !has_states) && !system_residency(window->start, window->end - window->start, in_memory))
      for (SizeT page = 0; page < n_pages; page++)
         if (!system_residency(window->start + page * VKI_PAGE_SIZE, VKI_PAGE_SIZE, &in_memory[page]))
            in_memory[page] = 1;
   Bool trusts_cache =
      is_shared && !is_served && !(shared && may_be_made_up(segment, shared, in_memory, n_pages));

   for (SizeT page = 0; page < n_pages; page++) {
      Bool is_used;
      if (!has_states)
         is_used = (in_memory[page] & 1) || (may_have_swapped && !is_shared && !is_served);
      else if (states[page] == PAGE_ABSENT)
         is_used = trusts_cache && (in_memory[page] & 1);
      else
         is_used = states[page] != PAGE_MARKED;
      if (is_used)
         add(&window->used, page);
      if (is_used && has_states && states[page] == PAGE_ABSENT)
         add(&window->unmapped, page);
   }
}

static const Window* window_at(const NSegment* segment, Addr address)
{
   if (latest && address - latest->start < latest->end - latest->start)
      return latest;
   Addr aligned = VG_ROUNDDN(address, WINDOW_BYTES);
   Window window = {MAX_OF(aligned, segment->start), MIN_OF(aligned + WINDOW_BYTES - 1, segment->end) + 1};
   const Range* shared = cut_to_kind(&window, &shared_mappings, address);
   Bool is_served = cut_to_kind(&window, &served_mappings, address) != NULL;
   UWord* known = word_map_slot(&windows, window.start + 1);
   if (!*known) {
      ask_kernel(&window, segment, shared, is_served);
      *known = (UWord)VG_(memcpy)(VG_(malloc)("memlab.pages", sizeof window), &window, sizeof window);
   }
   return latest = (const Window*)*known;
}

static void for_each_run(
   const Window* window, const PageSet* set, Addr start, Addr end, RangeVisitor visit, void* context)
{
   Addr run = start;
   for (Addr page = VG_PGROUNDDN(start); run < end; page += VKI_PAGE_SIZE) {
      if (page < end && has(set, (page - window->start) / VKI_PAGE_SIZE))
         continue;
      if (run < page)
         visit(run, MIN_OF(page, end), context);
      run = page + VKI_PAGE_SIZE;
   }
}

// A shared page keeps its contents, and is mapped again when the program wants it.
static void unmap_again(Addr start, Addr end, void* context)
{
   system_discard_whole_pages(start, end - start);
}

void used_pages_for_each(const NSegment* segment, Addr start, Addr end, RangeVisitor visit, void* context)
{
   while (start < end) {
      const Window* window = window_at(segment, start);
      if (!is_empty(&window->used))
         for_each_run(window, &window->used, start, MIN_OF(end, window->end), visit, context);
      // The kernel maps the neighbours of a page along with it.
      if (!is_empty(&window->unmapped))
         for_each_run(window, &window->unmapped, window->start, window->end, unmap_again, NULL);
      start = window->end;
   }
}

Bool used_pages_has(const NSegment* segment, Addr address)
{
   const Window* window = window_at(segment, address);
   return has(&window->used, (address - window->start) / VKI_PAGE_SIZE);
}
