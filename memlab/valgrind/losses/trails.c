// SPDX-License-Identifier: GPL-2.0-or-later
// Moves trails from frame to frame.

#include "losses/trails.h"

#include "losses/spots.h"
#include "platform/registers.h"

#include "pub_tool_threadstate.h"

enum {
   MAX_TRAILS = 0xFFFF,
   MAX_IN_THREAD = 1024,
   N_LOOKED_AT = 8, // of the trails in one frame, the newest
   // How long a trail is kept up without a sight of the pointer. An outer frame may have had it all along.
   MAX_EMPTY_FRAMES = 6,
   // How long a frame is watched. A slot needs less than a register, since its stores are seen anyway.
   MAX_CALLS_WITHOUT_SIGHT = 64,
   MAX_CALLS_IN_SLOT = 64,
   MAX_CALLS = 1024,
   PUSHED_BYTES = sizeof(Addr) == 4 && !CPU_HAS_LINK_REGISTER ? 64 : 0, // x86's arguments
};

#define NEVER (~(Addr)0)

typedef struct {
   UWord words[offsetof(Stay, looks) / sizeof(UWord)];
} __attribute__((may_alias)) StayStart;

typedef struct Trail Trail;
typedef VECTOR(Trail*) Trails; // by the tops of their frames, descending

struct Trail {
   Addr start;
   SizeT extent;
   Note* note;
   Trails* list;
   Addr sp, top;           // of its frame
   Stay* stay;             // in that frame; NULL inside the allocator
   const Routine* routine; // of that frame, if it has lines
   UInt time;              // of the latest sight
   UShort number;
   UShort n_calls; // that have returned since the pointer last changed places
   UChar n_empty_frames;
   Bool is_leaping; // an exception or a jump is on its way
   Bool is_awake;
   Story story; // `n_stays` does not count `stay`
};

Addr trails_alert = NEVER;
Addr trails_floor = NEVER;

static VECTOR(Trail*) by_number;
static Trails spare;
static Trails* by_thread;
static Trails* running;

// The latest return that led to no more than looks. A loop's next one from the same call needs none.
static struct {
   Addr target, sp;
} quiet;

void trails_start(void)
{
   running = by_thread = host_alloc(VG_N_THREADS * sizeof(Trails));
   vector_push(&by_number, NULL);
}

ALWAYS_INLINE void set_alert(void)
{
   quiet.target = 0;
   if (running->count == 0) {
      trails_alert = trails_floor = NEVER;
      return;
   }
   const Trail* last = running->items[running->count - 1];
   Bool is_awake = last->is_awake;
   for (SizeT i = 2; !is_awake && i <= MIN_OF(running->count, N_LOOKED_AT) &&
        running->items[running->count - i]->top == last->top;
        i++)
      is_awake = running->items[running->count - i]->is_awake;
   trails_alert = is_awake ? last->sp - PUSHED_BYTES : last->top;
   trails_floor = last->sp - VG_STACK_REDZONE_SZB;
}

void trails_resume_thread(ThreadId tid)
{
   running = &by_thread[tid];
   set_alert();
}

ALWAYS_INLINE Bool has_evidence(const Stay* stay)
{
   return stay && (stay->given || stay->was_sighted);
}

ALWAYS_INLINE Bool is_held(const Trail* trail)
{
   return trail->stay && trail->stay->looks[trail->stay->n_looks - 1].berths[0];
}

static void tell(Trail* trail)
{
   UWord n_stays = trail->story.n_stays;
   trail->story.n_stays += has_evidence(trail->stay);
   trail->note->news = stories_keep(&trail->story) << NEWS_SHIFT | NEWS_STORY;
   trail->note->time = trail->time;
   trail->story.n_stays = n_stays;
}

Bool trails_is_since_birth(const Note* note)
{
   return !by_number.items[note->trail]->story.drop;
}

void trails_tell(Note* note)
{
   tell(by_number.items[note->trail]);
}

ALWAYS_INLINE void remove_at(Trails* list, SizeT index)
{
   Trail* trail = list->items[index];
   for (list->count--; index < list->count; index++)
      list->items[index] = list->items[index + 1];
   trail->note->trail = 0;
   spare.items[spare.count++] = trail;
}

static void finish_at(Trails* list, SizeT index)
{
   tell(list->items[index]);
   remove_at(list, index);
}

void trails_cancel(Note* note)
{
   const Trail* trail = by_number.items[note->trail];
   SizeT index = trail->list->count - 1;
   while (trail->list->items[index] != trail)
      index--;
   remove_at(trail->list, index);
   set_alert();
}

// Keeps the oldest and the newest, of which a leak in a loop or a big array leaves enough.
static NEVER_INLINE Bool make_spare(void)
{
   if (running->count >= MAX_IN_THREAD || (spare.count == 0 && by_number.count == MAX_TRAILS)) {
      if (running->count == 0)
         return False;
      SizeT index = running->count - MIN_OF(running->count, N_LOOKED_AT + 1);
      running->items[index]->story.is_unsure |= is_held(running->items[index]);
      finish_at(running, index);
   } else {
      Trail* trail = host_alloc(sizeof(Trail));
      trail->number = by_number.count;
      vector_push(&by_number, trail);
      vector_reserve(&spare, by_number.count);
      spare.items[spare.count++] = trail;
   }
   return True;
}

static void tell_unfollowed(Note* note, Site* stack, const Drop* drop)
{
   note_news(note, NEWS_STORY, stories_keep_bare(stack, drop, True));
}

ALWAYS_INLINE Trail* new_trail(const NotedBlock* block, Site* stack, const Drop* drop, Addr sp, Addr top)
{
   // Frames can end unseen, as when a signal handler changes the stack pointer.
   while (running->count > 0 && UNLIKELY(running->items[running->count - 1]->top < top)) {
      running->items[running->count - 1]->story.is_unsure = True;
      finish_at(running, running->count - 1);
   }
   if (UNLIKELY(spare.count == 0 || running->count >= MAX_IN_THREAD) && !make_spare()) {
      tell_unfollowed(block->note, stack, drop);
      return NULL;
   }
   Trail* trail = spare.items[--spare.count];
   trail->start = block->start;
   trail->extent = MAX_OF(block->size, 1);
   trail->note = block->note;
   trail->list = running;
   trail->sp = sp;
   trail->top = top;
   trail->stay = NULL;
   trail->time = ++notes.time;
   trail->n_empty_frames = 0;
   trail->is_awake = False;
   trail->story.stack = stack;
   trail->story.drop = drop;
   trail->story.is_unsure = trail->story.n_stays = 0;
   block->note->trail = trail->number;
   vector_push(running, trail);
   return trail;
}

static NEVER_INLINE void forget_first_stay(Story* story)
{
   for (UInt i = 1; i < MAX_STAYS; i++) {
      *(StayStart*)&story->stays[i - 1] = *(const StayStart*)&story->stays[i];
      for (UInt look = 0; look < story->stays[i].n_looks; look++)
         story->stays[i - 1].looks[look] = story->stays[i].looks[look];
   }
   story->n_stays--;
}

ALWAYS_INLINE void enter(Trail* trail, const OpenFrame* frame)
{
   Story* story = &trail->story;
   if (UNLIKELY(story->n_stays == MAX_STAYS))
      forget_first_stay(story);
   trail->stay = &story->stays[story->n_stays];
   // gcc would clear it with a string instruction, which is slow to start.
#pragma GCC unroll 16
   for (UInt i = 0; i < offsetof(Stay, looks) / sizeof(UWord); i++)
      ((volatile UWord*)trail->stay)[i] = 0;
   trail->stay->returns_to = frame->returns_to;
   trail->routine = spots_routine_at(frame->moment.ip);
   trail->top = frame->top;
   trail->n_calls = 0;
   trail->is_leaping = False;
}

ALWAYS_INLINE Bool are_same_berths(const Look* a, const Look* b)
{
   Berth difference = 0;
   for (UInt i = 0; i < N_BERTHS; i++)
      difference |= a->berths[i] ^ b->berths[i];
   return difference == 0;
}

// Takes in the look that lies behind the last. If a loop has made it before, the earlier one goes. Gives
// False if there was no room.
ALWAYS_INLINE Bool settle_look(Stay* stay)
{
   const Look* look = &stay->looks[stay->n_looks];
   UInt index = stay->n_looks;
   while (--index > 0 &&
      !(stay->looks[index].moment.ip == look->moment.ip && are_same_berths(&stay->looks[index], look)))
      continue;
   if (LIKELY(index == 0 && stay->n_looks < MAX_LOOKS)) {
      stay->n_looks++;
      return True;
   }
   // What follows the last sight tells how the pointer went, so those looks are never pushed out.
   if (index == 0 && !stay->looks[2].berths[0] && !look->berths[0])
      return False;
   for (index = MAX_OF(index, 1); index < stay->n_looks; index++)
      stay->looks[index] = stay->looks[index + 1];
   return True;
}

ALWAYS_INLINE void look_for(Trail* trail, Look* look, Registers registers, Addr low)
{
   FrameWords words = {registers, low, trail->top};
   if (frames_find(&words, trail->start, trail->extent, look->berths, N_BERTHS) > 0) {
      trail->stay->was_sighted = True;
      trail->time = ++notes.time;
   }
}

// With NO_REGISTERS, nothing is read.
ALWAYS_INLINE void look_first(Trail* trail, const OpenFrame* frame, Registers registers, Addr low)
{
   enter(trail, frame);
   trail->sp = frame->sp;
   trail->stay->looks[0] = (Look){frame->moment};
   trail->stay->n_looks = 1;
   if (registers != NO_REGISTERS)
      look_for(trail, trail->stay->looks, registers, low);
}

// The frame is searched again only when a berth has let go of the pointer.
ALWAYS_INLINE Bool is_as_before(const Trail* trail, const Look* before)
{
   for (UInt i = 0; i < N_BERTHS && before->berths[i]; i++)
      if (frames_word(trail->top, before->berths[i]) - trail->start >= trail->extent)
         return False;
   return trail->n_calls > 0;
}

ALWAYS_INLINE void look_again(Trail* trail, const OpenFrame* frame)
{
   Stay* stay = trail->stay;
   Look* look = &stay->looks[stay->n_looks];
   trail->sp = frame->sp;
   if (is_as_before(trail, look - 1)) {
      *look = look[-1];
   } else {
      *look = (Look){{0}};
      look_for(trail, look, KEPT_REGISTERS, frame->sp);
      trail->n_calls = 0;
   }
   look->moment.ip = frame->moment.ip;
   look->moment.sp = frame->moment.sp;
   look->moment.fp = frame->moment.fp;
   trail->n_calls += trail->n_calls < MAX_CALLS;
   UInt limit = !look->berths[0]           ? MAX_CALLS_WITHOUT_SIGHT
      : berth_is_register(look->berths[0]) ? MAX_CALLS
                                           : MAX_CALLS_IN_SLOT;
   trail->is_awake = settle_look(stay) && trail->n_calls < limit;
   stay->has_gap = !trail->is_awake;
}

void trails_begin_at_birth(const NotedBlock* block, Site* site, Addr caller_sp)
{
   if (frames_are_around(caller_sp) && spots_stack_has_lines(site)) {
      new_trail(block, site, NULL, caller_sp, caller_sp);
      set_alert();
   }
}

void trails_begin(
   const NotedBlock* block, Site* stack, const Drop* drop, UnwindRegs regs, Registers registers)
{
   if (block->note->trail)
      trails_cancel(block->note);
   OpenFrame frame;
   if (!spots_stack_has_lines(stack) || !frames_step(&regs, &frame)) {
      tell_unfollowed(block->note, stack, drop);
      return;
   }
   Trail* trail = new_trail(block, stack, drop, frame.sp, frame.top);
   if (trail) {
      // Only a function that calls no other keeps variables below its stack pointer.
      look_first(
         trail, &frame, registers, frame.sp - (registers == ALL_REGISTERS ? VG_STACK_REDZONE_SZB : 0));
      trail->is_awake = trail->stay->was_sighted && trail->routine;
   }
   set_alert();
}

void trails_note_overwrite(const Note* note, Addr slot, UnwindRegs regs)
{
   Trail* trail = by_number.items[note->trail];
   Stay* stay = trail->stay;
   if (!stay || trail->list != running || slot >= trail->top || slot < trail->sp - VG_STACK_REDZONE_SZB)
      return;
   // Below the stack pointer may also be the frame of a function that this one has called.
   if (slot < trail->sp && regs.sp < trail->sp)
      return;
   Berth berth = (Berth)(slot - trail->top);
   for (UInt i = N_OVERWRITES; i-- > 1;) {
      stay->overwriters[i] = stay->overwriters[i - 1];
      stay->overwritten[i] = stay->overwritten[i - 1];
   }
   stay->overwriters[0] = stories_stack(regs);
   stay->overwritten[0] = berth;
   stay->was_sighted = True;
   trail->time = ++notes.time;
   trail->n_calls = 0;
   trail->is_awake = trail->routine != NULL;
   set_alert();
}

// The frame has ended, and nothing has been written over it yet.
ALWAYS_INLINE void look_back(Trail* trail)
{
   // A function that a drop found without a frame may keep its variables below the stack pointer.
   Bool may_be_leaf = trail->story.drop && trail->stay->n_looks == 1 &&
      trail->stay->looks[0].moment.ip == trail->story.stack->ips[0];
   FrameWords words = {NO_REGISTERS,
      trail->sp - (may_be_leaf && trail->stay->was_sighted ? VG_STACK_REDZONE_SZB : 0), trail->top};
   trail->stay->was_sighted |=
      frames_find(&words, trail->start, trail->extent, trail->stay->at_end, N_BERTHS) > 0;
}

// Gives whether the frame ended with a plain return.
ALWAYS_INLINE Bool leave(Trail* trail, Addr target, Addr sp, Addr from)
{
   Stay* stay = trail->stay;
   if (!stay)
      return True;
   Bool has_returned = sp - trail->top <= PUSHED_BYTES && cpu_call_address(target) == stay->returns_to;
   if (!has_evidence(stay)) {
      trail->n_empty_frames++;
      return has_returned;
   }
   if (trail->routine)
      look_back(trail);
   stay->end = has_returned ? END_RETURN : stay->leap_kind ? stay->leap_kind : END_JUMP;
   if (has_returned) {
      stay->departure = trail->routine ? trail->routine->departure : 0;
      stay->returned_at = from;
   }
   if (is_held(trail) || stay->at_end[0] || stay->n_looks == 1)
      trail->time = ++notes.time;
   trail->story.n_stays++;
   trail->n_empty_frames = 0;
   return has_returned;
}

ALWAYS_INLINE Given given_as(const Trail* trail)
{
   if (cpu_register_value(cpu_running_state, 0) - trail->start < trail->extent)
      return GIVEN_AS_RESULT;
   return cpu_register_value(cpu_running_state, CPU_SECOND_RESULT) - trail->start < trail->extent
      ? GIVEN_AS_SECOND_WORD
      : GIVEN_NOT;
}

// Gives whether the trail goes on.
ALWAYS_INLINE Bool move_out(Trail* trail, const OpenFrame* frame, Addr target, Addr sp, Addr from)
{
   Addr giver = trail->stay ? stay_entered_at(trail->stay) : 0;
   Given given = leave(trail, target, sp, from) ? given_as(trail) : GIVEN_NOT;
   trail->stay = NULL;
   if (!frame)
      return False;
   const Spot* tail_call = given ? spots_tail_call(trail->top, frame->moment.ip, giver) : NULL;
   // The frame cannot have a copy of a new block yet, unless it was handed up in another way.
   look_first(trail, frame, given && !giver ? NO_REGISTERS : KEPT_REGISTERS, frame->sp);
   trail->stay->given = given;
   trail->stay->giver = given ? giver : 0;
   trail->stay->tail_call = tail_call ? tail_call->number : 0;
   trail->is_awake = has_evidence(trail->stay) && trail->routine;
   return has_evidence(trail->stay) ||
      trail->n_empty_frames < (trail->note->n_pointers ? 1 : MAX_EMPTY_FRAMES);
}

static NEVER_INLINE void arrive(Addr target, Addr sp, Addr from)
{
   UnwindRegs regs = cpu_frame_after_return(cpu_running_state, target);
   regs.sp = sp;
   // What lies before the target of a jump may be another function.
   if (!from)
      regs.ip = target;
   OpenFrame frame;
   const Trail* last = running->items[running->count - 1];
   Bool is_known = True;
   Bool is_in_same_frame = last->sp == sp && last->top > sp;
   if (is_in_same_frame) {
      frame = (OpenFrame){last->stay->looks[last->stay->n_looks - 1].moment, sp, last->top};
      frame.moment.ip = regs.ip;
   } else {
      is_known = frames_step(&regs, &frame);
   }
   UInt rank = 0;
   for (SizeT index = running->count; index-- > 0; rank++) {
      Trail* trail = running->items[index];
      Bool goes_on = True;
      if (trail->top <= sp)
         goes_on = move_out(trail, is_known ? &frame : NULL, target, sp, from);
      else if (!is_known || trail->top != frame.top || rank > N_LOOKED_AT)
         break;
      else if (trail->is_leaping) // it lands after no call
         trail->is_leaping = False;
      else if (trail->is_awake)
         look_again(trail, &frame);
      if (goes_on && rank >= N_LOOKED_AT) {
         goes_on = is_held(trail);
         trail->stay->has_gap = True;
         trail->is_awake = False;
      }
      if (!goes_on)
         finish_at(running, index);
   }
   set_alert();
   quiet.target = is_in_same_frame ? target : 0;
   quiet.sp = sp;
}

void trails_arrive(Addr target, Addr sp, Addr from)
{
   if ((target != quiet.target || sp != quiet.sp) && frames_are_around(sp))
      arrive(target, sp, from);
}

void trails_note_leap(FrameEnd end, UnwindRegs regs)
{
   OpenFrame frame;
   for (SizeT index = running->count; index > 0;) {
      UnwindRegs own = regs;
      if (!frames_step(&regs, &frame))
         return;
      for (; index > 0 && running->items[index - 1]->top <= frame.top; index--) {
         Trail* trail = running->items[index - 1];
         // The C library ends a thread with a longjmp of its own.
         if (trail->top == frame.top && trail->stay && trail->stay->leap_kind != END_THREAD) {
            trail->is_leaping = trail->is_awake;
            trail->stay->leap_kind = end;
            trail->stay->looks[trail->stay->n_looks] = (Look){frame.moment};
            settle_look(trail->stay);
            trail->n_calls = 0;
            trail->stay->leap = stories_stack(own);
         }
      }
   }
}

void trails_end_thread(ThreadId tid)
{
   for (Trails* list = &by_thread[tid]; list->count > 0; finish_at(list, list->count - 1))
      if (list->items[list->count - 1]->stay)
         list->items[list->count - 1]->stay->end = END_THREAD;
   set_alert();
}
