// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps one copy of each story, and of each stack in them.

#include "losses/stories.h"

#include "core/stacks/attribution.h"
#include "symbols/symbols.h"

#include "pub_tool_debuginfo.h"

// Stories never go, so a program that keeps making new ones must be stopped somewhere.
enum { MAX_STORY_BYTES = 64 << 20 };

static Heap stacks;
static const Callee no_callee = {""};
static VECTOR(UWord*) stories;  // packed
static WordMap numbers_by_hash; // counted from 1
static SizeT story_bytes;

Site* stories_stack(UnwindRegs frame)
{
   return site_of_stack(&stacks, &no_callee, frame);
}

Site* stories_stack_of_call(const Callee* callee, UnwindRegs caller)
{
   return site_of_stack(&stacks, callee, caller);
}

Site* stories_stack_with(Addr ip, const Site* outer, UInt n_skipped, UInt epoch)
{
   Addr ips[MAX_STACK_DEPTH] = {ip};
   SiteKey key = {&stacks, &no_callee, ips, 1, False, epoch};
   if (outer) {
      key.callee = n_skipped ? &no_callee : outer->callee;
      key.is_truncated = outer->is_truncated;
      key.tenants = outer->tenants;
      for (UInt i = n_skipped; i < outer->n_ips && key.n_ips < MAX_STACK_DEPTH; i++)
         ips[key.n_ips++] = outer->ips[i];
   }
   Bool is_new;
   return sites_intern(&ledger, &key, &is_new);
}

Frame stories_own_frame(const Site* stack)
{
   static WordMap ids; // counted from 1
   if (!word_map_get(&ids, (UWord)stack)) {
      FrameIds frames = {0};
      stack_append(&all_symbols, &frames, stack->epoch, stack->ips, stack->n_ips);
      *word_map_slot(&ids, (UWord)stack) =
         frames.items[attribution_site_depth(&all_symbols, frames.items, frames.count)] + 1;
      vector_free(&frames);
   }
   return *frame_at(&all_symbols, word_map_get(&ids, (UWord)stack) - 1);
}

// Copies the story to `words` without its unused looks, or back. Gives the number of words.
static SizeT transfer(Story* story, UWord* words, Bool packs)
{
   UWord* next = words;
   for (SizeT part = 0; part == 0 || part <= 2 * story->n_stays; part++) {
      Stay* stay = &story->stays[part ? (part - 1) / 2 : 0];
      UWord* start = part == 0 ? (UWord*)story : part % 2 ? (UWord*)stay : (UWord*)stay->looks;
      SizeT size = part == 0 ? offsetof(Story, stays)
         : part % 2          ? offsetof(Stay, looks)
                             : stay->n_looks * sizeof(Look);
      for (SizeT i = 0; i < size / sizeof(UWord); i++, next++)
         *(packs ? next : &start[i]) = *(packs ? &start[i] : next);
   }
   return next - words;
}

// Both start with their lengths.
static Bool are_equal(const UWord* a, const UWord* b)
{
   for (SizeT i = 0; i <= a[0]; i++)
      if (a[i] != b[i])
         return False;
   return True;
}

UInt stories_keep(Story* story)
{
   UWord words[1 + sizeof(Story) / sizeof(UWord)];
   words[0] = transfer(story, words + 1, True);
   ULong hash = 0;
   for (SizeT i = 1; i <= words[0]; i++)
      hash = (hash << 5 | hash >> 59) + words[i];
   UWord key = (UWord)(hash ^ hash >> 32) | 1;
   for (UWord number; (number = word_map_get(&numbers_by_hash, key)); key += 2)
      if (are_equal(stories.items[number - 1], words))
         return number - 1;

   if (story_bytes > MAX_STORY_BYTES && story->n_stays > 0)
      return stories_keep_bare(story->stack, story->drop, True);
   SizeT size = (words[0] + 1) * sizeof(UWord);
   story_bytes += size;
   vector_push(&stories, VG_(memcpy)(host_alloc_forever(size), words, size));
   *word_map_slot(&numbers_by_hash, key) = stories.count;
   return stories.count - 1;
}

UInt stories_keep_bare(Site* stack, const Drop* drop, Bool is_unsure)
{
   static Story bare;
   bare.stack = stack;
   bare.drop = drop;
   bare.is_unsure = is_unsure;
   return stories_keep(&bare);
}

Story* story_numbered(UInt number)
{
   static Story story;
   transfer(&story, stories.items[number] + 1, False);
   return &story;
}
