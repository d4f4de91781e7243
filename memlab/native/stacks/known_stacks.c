// SPDX-License-Identifier: GPL-2.0-or-later
// Recognises a stack that was seen before.
//
// Most calls repeat a stack that was seen at the same stack pointer. It is then enough to check that the same
// return addresses are still in the same places. The CPU can make those loads in parallel, while each load of
// a walk must wait for the one before.
//
// Stacks that start alike form a tree. Where a word differs from the one in a branch, its place in that
// branch and its value lead to another branch, which has the rest of the words. So no word is checked twice.

#include "native/stacks/known_stacks.h"

#include "image/runtime/runtime.h"
#include "native/stacks/own_memory.h"
#include "native/stacks/walk.h"

enum {
   FIRST_BYTES = 64 << 10,
   MOST_BYTES = sizeof(Addr) == 8 ? 16 << 20 : 1 << 20, // when a table is full, all its stacks are forgotten
   GROWTH = 4,
   GROUP_WORDS = 4,
   BYTES_FOR_A_SLOT = 32,
};

typedef struct {
   ULong place, value;
} Key;

// Words are checked a group at a time, with one jump. The last group repeats its last word if it is short.
typedef struct {
   UShort distances[GROUP_WORDS];
   Addr values[GROUP_WORDS];
} Group;

typedef struct {
   Key key;
   void* site;
   UInt n_groups, n_words_before;
   Group groups[];
} Branch;

typedef struct KnownStackTable {
   UInt epoch;
   UInt slot_mask;
   UInt n_branches;
   UInt used, size; // in bytes, from the start of this
   UInt slots[];    // where each branch is, or 0. The last walk follows, and then the branches
} Table;

typedef struct {
   Stack stack;
   Trail trail;
} LastWalk;

// Where a search has left the tree.
typedef struct {
   Key key;
   UInt* slot;
   UInt n_words;
} Fork;

static LastWalk* last_walk(Table* table)
{
   return (LastWalk*)((UChar*)table + 64 + (table->slot_mask + 1) * sizeof(UInt));
}

ALWAYS_INLINE UInt* find_slot(Table* table, Key key, const Branch** branch)
{
   UInt index = (UInt)((key.place * 0x9E3779B97F4A7C15ULL + key.value * 0xC2B2AE3D27D4EB4FULL) >> 40);
   for (;; index++) {
      UInt* slot = &table->slots[index & table->slot_mask];
      *branch = (const Branch*)((const UChar*)table + *slot);
      if (UNLIKELY(!*slot) || LIKELY((*branch)->key.place == key.place && (*branch)->key.value == key.value))
         return slot;
   }
}

ALWAYS_INLINE Addr difference_at(const Addr* sp, const Group* group, UInt i)
{
   return sp[group->distances[i]] ^ group->values[i];
}

static Bool is_readable(OwnMemory* memory, const Addr* sp, const Group* group)
{
   for (UInt i = 0; i < GROUP_WORDS; i++)
      if (!own_memory_has_page(memory, (Addr)&sp[group->distances[i]]))
         return False;
   return True;
}

// `foreign` is NULL on the thread's own stack. Another stack may have been replaced by a smaller one.
ALWAYS_INLINE void* search(Table* table, const StackStart* start, UWord tag, OwnMemory* foreign, Fork* fork)
{
   const Addr* sp = (const Addr*)start->sp;
   // The low bits of the ip tell our hooks apart. They go where the stack pointer has none.
   *fork = (Fork){{start->sp ^ (ULong)start->ip << 47, tag}};
   for (;;) {
      const Branch* branch;
      fork->slot = find_slot(table, fork->key, &branch);
      if (UNLIKELY(!*fork->slot))
         return NULL;
      const Group* group = branch->groups;
      for (const Group* end = group + branch->n_groups;; group++) {
         if (group == end)
            return branch->site;
         if (foreign && !is_readable(foreign, sp, group)) {
            fork->slot = NULL;
            return NULL;
         }
         if (UNLIKELY(difference_at(sp, group, 0) | difference_at(sp, group, 1) |
                difference_at(sp, group, 2) | difference_at(sp, group, 3)))
            break;
      }
      __asm__("" ::: "memory"); // or the compiler keeps all the words in registers for what follows
      UInt i = 0;
      while (i < GROUP_WORDS - 1 && !difference_at(sp, group, i))
         i++;
      fork->key = (Key){(Addr)&group->values[i], sp[group->distances[i]]};
      fork->n_words = branch->n_words_before + (group - branch->groups) * GROUP_WORDS + i + 1;
   }
}

static NEVER_INLINE void* search_anywhere(KnownStacks* known, const StackStart* start, UWord tag, Fork* fork)
{
   OwnMemory memory;
   Addr end =
      bounds_have(known->bounds, start->sp) ? known->bounds.high : (start->sp | (SMALLEST_PAGE - 1)) + 1;
   own_memory_open(&memory, start->sp, end);
   return search(known->table, start, tag, &memory, fork);
}

static NEVER_INLINE void* recall_anywhere(KnownStacks* known, const StackStart* start, UWord tag)
{
   Fork fork;
   return search_anywhere(known, start, tag, &fork);
}

void* known_stacks_recall(KnownStacks* known, const StackStart* start, UWord tag)
{
   Table* table = known->table;
   if (UNLIKELY(!table || table->epoch != __atomic_load_n(&objects_epoch, __ATOMIC_RELAXED)))
      return NULL;
   if (UNLIKELY(!bounds_have(known->bounds, start->sp)))
      return recall_anywhere(known, start, tag);
   Fork fork;
   return search(table, start, tag, NULL, &fork);
}

static void empty(Table* table)
{
   if (table->n_branches > 0)
      memset(table->slots, 0, (table->slot_mask + 1) * sizeof(UInt));
   table->n_branches = 0;
   table->used = (UChar*)(last_walk(table) + 1) - (UChar*)table;
   table->epoch = __atomic_load_n(&objects_epoch, __ATOMIC_ACQUIRE);
}

static Bool is_full(const Table* table)
{
   return table->size - table->used < sizeof(Branch) + sizeof(Trail) ||
      table->n_branches > table->slot_mask / 2;
}

// Walking the forgotten stacks again costs less than finding them did.
static Table* renew(KnownStacks* known)
{
   UInt size = known->table ? known->table->size * GROWTH : FIRST_BYTES;
   Table* bigger = size <= MOST_BYTES ? runtime_try_map(size) : NULL;
   if (bigger) {
      known_stacks_free(known);
      *bigger = (Table){.slot_mask = size / BYTES_FOR_A_SLOT - 1, .size = size};
      known->table = bigger;
   }
   known_stacks_forget(known);
   return known->table;
}

const Stack* known_stacks_walk(KnownStacks* known, const StackStart* start, UInt max_ips)
{
   static Stack none;
   Table* table = known->table;
   if (UNLIKELY(!table || is_full(table)))
      table = renew(known);
   if (UNLIKELY(!table))
      return &none;
   if (UNLIKELY(table->epoch != __atomic_load_n(&objects_epoch, __ATOMIC_RELAXED)))
      empty(table);
   LastWalk* walk = last_walk(table);
   stack_walk(start, known->bounds, max_ips, &walk->stack, &walk->trail);
   return &walk->stack;
}

void known_stacks_remember(KnownStacks* known, const StackStart* start, UWord tag, void* site)
{
   Table* table = known->table;
   const Trail* trail = table ? &last_walk(table)->trail : NULL;
   if (!trail || !trail->is_repeatable || !site)
      return;
   Fork fork;
   Bool is_known = bounds_have(known->bounds, start->sp) ? search(table, start, tag, NULL, &fork) != NULL
                                                         : search_anywhere(known, start, tag, &fork) != NULL;
   if (is_known || !fork.slot)
      return;
   // The same words have led elsewhere before, so code that was made at run time has changed.
   if (fork.n_words > trail->n_words ||
      (fork.n_words > 0 && trail->values[fork.n_words - 1] != fork.key.value)) {
      empty(table);
      return;
   }
   Branch* branch = (Branch*)((UChar*)table + table->used);
   *branch =
      (Branch){fork.key, site, (trail->n_words - fork.n_words + GROUP_WORDS - 1) / GROUP_WORDS, fork.n_words};
   for (UInt i = 0; i < branch->n_groups * GROUP_WORDS; i++) {
      UInt word = MIN_OF(fork.n_words + i, trail->n_words - 1);
      branch->groups[i / GROUP_WORDS].distances[i % GROUP_WORDS] = trail->distances[word];
      branch->groups[i / GROUP_WORDS].values[i % GROUP_WORDS] = trail->values[word];
   }
   *fork.slot = table->used;
   table->used += sizeof(Branch) + branch->n_groups * sizeof(Group);
   table->n_branches++;
}

void known_stacks_forget(KnownStacks* known)
{
   if (known->table)
      empty(known->table);
}

void known_stacks_free(KnownStacks* known)
{
   if (known->table)
      host_unmap(known->table, known->table->size);
   known->table = NULL;
}
