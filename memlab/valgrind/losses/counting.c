// SPDX-License-Identifier: GPL-2.0-or-later
// Follows the stores, copies and frees that make and destroy pointers.
//
// A pointer that is made or destroyed in any other way, as by the kernel or byte by byte, leaves a count that
// does not add up. Such a block's loss is then not stated as certain.

#include "losses/counting.h"

#include "capture/callees.h"
#include "capture/stale_slots.h"
#include "capture/string_functions.h"
#include "capture/threads.h"
#include "heap/hidden.h"
#include "losses/drops.h"
#include "losses/trails.h"
#include "platform/registers.h"
#include "platform/system.h"

#include "pub_tool_threadstate.h"

// A block that has other pointers left can only be lost as part of a cycle. A stack for each such drop would
// cost too much, so a busy store gets one only after so many other events.
enum { FREE_STACKS = 1000, EVENTS_BETWEEN_STACKS = 1 << 14 };

typedef UWord __attribute__((aligned(1))) LooseWord;

// What changes pointers: an instruction of the program, or a function that memlab runs for it.
typedef struct {
   Spot* spot; // NULL until it is needed
   Manner manner;
   Bool is_call;
   const Callee* callee;
   Bool has_cause;
   Cause cause;
} Actor;

UWord counting_wide_value[32 / sizeof(UWord)] __attribute__((aligned(32)));

// Before a realloc's new block is told of.
static NotedBlock resized;

// The pointers of ended threads, by their slots. They count no more, but stay until the stack is used again.
static WordMap orphans;

// It is a call if it has no spot. The cause is left unset, since clearing it would slow every free.
ALWAYS_INLINE void start_actor(Actor* actor, Spot* spot, Manner manner, const Callee* callee)
{
   actor->spot = spot;
   actor->manner = manner;
   actor->is_call = !spot;
   actor->callee = callee;
   actor->has_cause = False;
}

static UnwindRegs frame_of_store(const Spot* spot)
{
   UnwindRegs regs = cpu_current_frame(cpu_running_state);
   regs.ip = spot->ip;
   return regs;
}

// A function that ends by jumping to free or memcpy has left the stack by now.
static Site* with_tail_caller(Site* stack)
{
   UnwindRegs caller = cpu_caller_frame(cpu_running_state);
   const Spot* spot = spots_tail_call(caller.sp, caller.ip, 0);
   return spot ? stories_stack_with(spot->ip, stack, 0, stack->epoch) : stack;
}

static const Cause* cause_of(Actor* actor)
{
   if (actor->has_cause)
      return &actor->cause;
   actor->has_cause = True;
   Cause* cause = &actor->cause;
   cause->manner = actor->manner;
   cause->registers = actor->is_call ? KEPT_REGISTERS : ALL_REGISTERS;
   cause->regs = actor->is_call ? cpu_caller_frame(cpu_running_state) : frame_of_store(actor->spot);
   cause->stack =
      actor->callee ? stories_stack_of_call(actor->callee, cause->regs) : stories_stack(cause->regs);
   if (actor->is_call)
      cause->stack = with_tail_caller(cause->stack);
   return cause;
}

ALWAYS_INLINE Spot* spot_of(Actor* actor)
{
   if (!actor->spot)
      actor->spot = spot_at(cpu_caller_frame(cpu_running_state).ip, SPOT_STORE);
   return actor->spot;
}

static NEVER_INLINE void follow_drop(const NotedBlock* block, Addr slot, Actor* actor)
{
   const Cause* cause = cause_of(actor);
   trails_begin(block, cause->stack, drops_find(cause, slot), cause->regs, cause->registers);
}

// Gives whether the drop needs its stack.
ALWAYS_INLINE Bool count_down(Note* note, Spot* spot)
{
   if (UNLIKELY(note->n_pointers == 0 || note->n_pointers == MANY_POINTERS)) {
      note->n_pointers = MANY_POINTERS;
   } else if (--note->n_pointers == 0) {
      return True;
   }
   if (UNLIKELY(note->trail) && !trails_is_since_birth(note))
      trails_cancel(note);
   if (UNLIKELY(note->trail || spot->n_stacks < FREE_STACKS ||
          notes.time - spot->latest_stack > EVENTS_BETWEEN_STACKS)) {
      spot->n_stacks += spot->n_stacks < FREE_STACKS;
      spot->latest_stack = notes.time;
      return True;
   }
   note_news(note, NEWS_DROPPED, spot->number);
   return False;
}

// For a pointer that is going. It has not been counted if it points into its own block.
ALWAYS_INLINE Bool find_counted(UWord word, Addr slot, NotedBlock* block)
{
   if (!notes_may_point(word) || !notes_find(word, block) || slot - block->start < block->size)
      return False;
   if (LIKELY(!(*notes_mark_of(slot) & MARK_ORPHANS)) || word_map_get(&orphans, slot) != word)
      return True;
   word_map_remove(&orphans, slot);
   return False;
}

// A younger block may be a part of this one that points back at it. The locals then still matter.
static NEVER_INLINE void consider_anchor(Note* note, Addr slot)
{
   NotedBlock container;
   if (!notes_find(slot, &container) || notes_is_earlier(container.note->birth, note->birth))
      trails_cancel(note);
}

ALWAYS_INLINE void count_up(const NotedBlock* block, Addr slot, const Spot* spot)
{
   *notes_mark_of(slot) |= MARK_POINTERS;
   if (slot - block->start < block->size)
      return;
   block->note->n_pointers += block->note->n_pointers < MANY_POINTERS;
   note_news(block->note, NEWS_STORED, spot->number);
   if (block->note->trail)
      consider_anchor(block->note, slot);
}

ALWAYS_INLINE void drop_word(Addr slot, UWord old, Actor* actor)
{
   NotedBlock block;
   if (find_counted(old, slot, &block) && count_down(block.note, spot_of(actor)))
      follow_drop(&block, slot, actor);
}

static NEVER_INLINE void overwrite_local(Addr slot, UWord old, UWord word, Spot* spot)
{
   NotedBlock block;
   if (notes_find(old, &block) && block.note->trail && word - block.start >= MAX_OF(block.size, 1) &&
      (old != *(const UWord*)slot || !stale_slots_is_stale((const UWord*)slot)))
      trails_note_overwrite(
         block.note, slot, spot ? frame_of_store(spot) : cpu_caller_frame(cpu_running_state));
}

// As when pthread_join hands over what an ended thread returned.
static NEVER_INLINE void store_local(UWord word, Spot* spot)
{
   NotedBlock block;
   if (notes_find(word, &block) && block.note->n_pointers == 0 && !block.note->trail &&
      (note_kind(block.note) == NEWS_ORPHANED || spots_routine_at(spot->ip))) {
      UnwindRegs regs = frame_of_store(spot);
      trails_begin(&block, stories_stack(regs), NULL, regs, ALL_REGISTERS);
   }
}

static NEVER_INLINE void drop_for_store(const NotedBlock* block, Addr slot, Spot* spot)
{
   Actor actor;
   start_actor(&actor, spot, MANNER_OVERWRITTEN, NULL);
   follow_drop(block, slot, &actor);
}

static NEVER_INLINE void replace(Addr slot, UWord old, UWord word, Spot* spot)
{
   NotedBlock block;
   if (old == word || slot % sizeof(UWord) != 0)
      return;
   if (notes_may_point(word) && notes_find(word, &block)) {
      // A cursor that moves within its block is still the same pointer.
      if (old - block.start < block.size)
         return;
      count_up(&block, slot, spot);
   }
   if (find_counted(old, slot, &block) && count_down(block.note, spot))
      drop_for_store(&block, slot, spot);
}

void counting_store_to_frame(Addr slot, UWord word, Spot* spot)
{
   if (slot >= trails_floor && frames_are_around(slot) && notes_may_point(*(const LooseWord*)slot))
      overwrite_local(slot, *(const LooseWord*)slot, word, spot);
}

ALWAYS_INLINE void store(Addr slot, UWord word, Spot* spot)
{
   if (frames_are_around(slot)) {
      if (slot >= trails_floor && notes_may_point(*(const LooseWord*)slot))
         overwrite_local(slot, *(const LooseWord*)slot, word, spot);
      if (notes_may_point(word))
         store_local(word, spot);
      return;
   }
   UWord old = *notes_mark_of(slot) ? *(const LooseWord*)slot : 0;
   if (notes_may_point(old) | notes_may_point(word))
      replace(slot, old, word, spot);
}

void counting_store(Addr slot, UWord word, Spot* spot)
{
   store(slot, word, spot);
}

void counting_exchange(Addr slot, UWord old, UWord word, Spot* spot)
{
   if (!(notes_may_point(old) | notes_may_point(word)))
      return;
   if (frames_are_around(slot))
      overwrite_local(slot, old, word, spot);
   else
      replace(slot, *notes_mark_of(slot) ? old : 0, word, spot);
}

void counting_store_wide(Addr start, UWord length, Spot* spot)
{
   for (Addr slot = WORD_ABOVE(start); slot + sizeof(UWord) <= start + length; slot += sizeof(UWord))
      store(slot, *(const LooseWord*)((Addr)counting_wide_value + (slot - start)), spot);
}

// Valgrind runs x86's string instructions a byte at a time. The first byte of a word stands for all of it.

void counting_fill_byte(Addr address, Spot* spot)
{
   if (address % sizeof(UWord) == 0)
      store(address, 0, spot);
}

void counting_copy_byte(Addr address, Addr source, Spot* spot)
{
   if (address % sizeof(UWord) == 0)
      store(address, source % sizeof(UWord) == 0 ? *(const UWord*)source : 0, spot);
}

// All new pointers are counted before any old one is dropped, so that one that only moves is never the last.
static void will_copy(GuestState* state, Addr to, Addr from, SizeT length)
{
   Addr first = WORD_ABOVE(to);
   Addr end = WORD_BELOW(to + length);
   Bool is_local = frames_are_around(to);
   if (first >= end || (is_local && end <= trails_floor))
      return;
   Bool has_old = is_local || *notes_mark_of(to);
   Bool has_new = (from - to) % sizeof(UWord) == 0 && (frames_are_around(from) || *notes_mark_of(from));
   Actor actor;
   start_actor(&actor, NULL, MANNER_OVERWRITTEN, NULL);
   for (Addr slot = first; has_new && !is_local && slot < end; slot += sizeof(UWord)) {
      UWord word = *(const UWord*)(slot + (from - to));
      NotedBlock block;
      if (notes_may_point(word) && (!has_old || word != *(const UWord*)slot) && notes_find(word, &block))
         count_up(&block, slot, spot_of(&actor));
   }
   for (Addr slot = first; has_old && slot < end; slot += sizeof(UWord)) {
      UWord old = *(const UWord*)slot;
      if (!notes_may_point(old))
         continue;
      UWord word = has_new ? *(const UWord*)(slot + (from - to)) : 0;
      if (is_local)
         overwrite_local(slot, old, word, NULL);
      else if (word != old)
         drop_word(slot, old, &actor);
   }
}

static void drop_words(Addr start, Addr end, void* actor)
{
   for (Addr slot = WORD_ABOVE(start); slot + sizeof(UWord) <= end; slot += sizeof(UWord))
      if (notes_may_point(*(const UWord*)slot))
         drop_word(slot, *(const UWord*)slot, actor);
}

static void drop_readable_words(Addr start, Addr end, void* actor)
{
   if (system_page_is_readable(start))
      drop_words(start, end, actor);
}

static void drop_contents(Addr start, Addr end, Manner manner, const Callee* callee)
{
   Actor actor;
   start_actor(&actor, NULL, manner, callee);
   if (UNLIKELY(tampered_memory.count && range_map_overlaps(&tampered_memory, start, end)))
      notes_for_each_marked(start, end, drop_readable_words, &actor);
   else if (end - start < MARKED_PAGE && *notes_mark_of(start) && *notes_mark_of(end))
      drop_words(start, end, &actor);
   else
      notes_for_each_marked(start, end, drop_words, &actor);
}

// For a thread that is in a system call or a client request.
static void drop_for_thread(ThreadId tid, Addr start, Addr end, Manner manner)
{
   UnwindRegs regs = thread_frame(tid);
   Actor actor = {spot_at(regs.ip, SPOT_STORE), .has_cause = True,
      .cause = {manner, regs, KEPT_REGISTERS, stories_stack(regs)}};
   notes_for_each_marked(start, end, drop_readable_words, &actor);
}

static const Callee* freeing_callee(const Site* site)
{
   return site->family == FAMILY_NEW     ? &callee_delete
      : site->family == FAMILY_NEW_ARRAY ? &callee_delete_array
                                         : &callee_free;
}

static void note_birth(const NotedBlock* block, Site* site, UInt birth)
{
   notes_take_in(block);
   *block->note = (Note){.birth = birth};
   trails_begin_at_birth(block, site, cpu_caller_frame(cpu_running_state).sp);
   if (UNLIKELY(site->callee == &callee_posix_memalign))
      store(*cpu_argument(cpu_running_state, 0), block->start, spot_at(site->ips[0], SPOT_STORE));
}

// The old block still has its contents, and its size if it has moved.
static void note_resize(const NotedBlock* block, Site* site)
{
   if (block->size < resized.size)
      drop_contents(resized.start + WORD_BELOW(block->size), resized.start + resized.size, MANNER_SHRUNK,
         &callee_realloc);
   if (resized.note->trail)
      trails_cancel(resized.note);
   Note old = *resized.note;
   notes_copy_marks(block->start, resized.start, MIN_OF(block->size, resized.size));
   note_birth(block, site, old.birth);
   if (block->start == resized.start)
      block->note->n_pointers = old.n_pointers;
}

static void on_block_event(BlockEvent event, Site* site, Addr start, SizeT size)
{
   Slot slot;
   if (!site_is_in_or_ignored(&ledger, site, &ledger.main_heap) || site->family >= FAMILY_CUSTOM ||
      !allocator_block_at(start, &slot))
      return;
   NotedBlock block = {start, size, note_of_slot(&slot)};
   if (event == BLOCK_ALLOCATED) {
      note_birth(&block, site, ++notes.time);
   } else if (event == BLOCK_FREED) {
      if (block.note->trail)
         trails_cancel(block.note);
      if (UNLIKELY(thread_of(VG_(get_running_tid)())->is_in_request))
         drop_for_thread(VG_(get_running_tid)(), start, start + size, MANNER_FREED);
      else
         drop_contents(start, start + size, MANNER_FREED, freeing_callee(site));
   } else if (event == BLOCK_RESIZED_FROM) {
      resized = block;
   } else {
      note_resize(&block, site);
   }
}

void counting_start(void)
{
   static const StringListener listener = {.will_copy = will_copy};
   string_functions_subscribe(&listener);
   heaps_listen(&ledger, on_block_event);
}

void counting_unmap(ThreadId tid, Addr start, Addr end)
{
   drop_for_thread(tid, start, end, MANNER_UNMAPPED);
   notes_clear_marks(start, end);
}

static void end_variables(Addr start, Addr end, void* tid)
{
   if (!system_page_is_readable(start))
      return;
   NotedBlock block;
   for (Addr slot = WORD_ABOVE(start); slot + sizeof(UWord) <= end; slot += sizeof(UWord)) {
      if (word_map_get(&orphans, slot) == *(const UWord*)slot ||
         !find_counted(*(const UWord*)slot, slot, &block) || block.note->n_pointers != 1 ||
         block.note->trail || note_kind(block.note) == NEWS_NONE)
         continue;
      // No code ends a thread's variable, so the place to show is the store that filled it.
      const Spot* spot =
         note_kind(block.note) == NEWS_STORED ? spot_numbered(block.note->news >> NEWS_SHIFT) : NULL;
      Site* stack = spot ? stories_stack_with(spot->ip, NULL, 0, spot->epoch) : NULL;
      block.note->n_pointers = 0;
      *word_map_slot(&orphans, slot) = *(const UWord*)slot;
      *notes_mark_of(slot) |= MARK_ORPHANS;
      note_news(block.note, NEWS_ORPHANED,
         stories_keep_bare(stack, drops_find_for_thread(*(const ThreadId*)tid, slot), False));
   }
}

void counting_end_thread(ThreadId tid, Range variables)
{
   notes_for_each_marked(variables.start, variables.end, end_variables, &tid);
}
