// SPDX-License-Identifier: GPL-2.0-or-later
// Moves trails from frame to frame.

#include "losses/trails.h"

#include "losses/looks.h"
#include "platform/registers.h"

#include "pub_tool_threadstate.h"

enum {
   MAX_TRAILS = 0xFFFF,
   MAX_IN_THREAD = 1024,
   N_LOOKED_AT = 8, // of the trails in one frame, the newest
   // How long a trail is kept up without a sight of the pointer. An outer frame may have had it all along.
   MAX_EMPTY_FRAMES = 6,
   PUSHED_BYTES = sizeof(Addr) == 4 && !CPU_HAS_LINK_REGISTER ? 64 : 0, // x86's arguments
};

#define NEVER (~(Addr)0)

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
   if (!spots_stack_has_lines(stack) || !frames_open(regs, &frame)) {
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
      frame = (OpenFrame){last->stay->looks[last->stay->n_looks - 1].moment, sp, last->top, 0, last->routine};
      frame.moment.ip = regs.ip;
   } else {
      is_known = frames_open(regs, &frame);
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

// In a forked child, a new thread may get the id of one that the fork left behind.
void trails_create_thread(ThreadId tid)
{
   for (Trails* list = &by_thread[tid]; list->count > 0;)
      finish_at(list, list->count - 1);
}
