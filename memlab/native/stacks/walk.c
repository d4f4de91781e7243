// SPDX-License-Identifier: GPL-2.0-or-later
// Walks the stack with cached rules, and with the general unwinder where those do not suffice.

#include "native/stacks/walk.h"

#include "native/stacks/object_table.h"
#include "native/stacks/objects.h"
#include "native/stacks/own_memory.h"
#include "native/stacks/rule_cache.h"

enum { WORD = sizeof(Addr), MAX_OWN_FRAMES = 64 };

typedef struct {
   OwnMemory memory;
   StackBounds bounds;
   Stack* stack;
   UInt max_ips, n_own_frames;
   Trail* trail; // NULL once the walk cannot be repeated
   Addr first_sp;
} Walker;

// A frame whose ip is a return address.
typedef struct {
   Addr ip, sp;
   const Addr* fps[N_FRAME_POINTERS]; // where each value is. Most are never needed
   Bool is_guessed;
} QuickFrame;

void stacks_start(void)
{
   objects_start();
}

static void trust_stack_above(Walker* walker, Addr sp)
{
   if (bounds_have(walker->bounds, sp)) {
      walker->memory.safe_start = sp;
      walker->memory.safe_end = walker->bounds.high;
   }
}

static void begin(Walker* walker, StackBounds bounds, UInt max_ips, Stack* stack)
{
   own_memory_open(&walker->memory, 0, 0);
   walker->memory.unwinder.find_tables = objects_find_tables;
   walker->bounds = bounds;
   walker->stack = stack;
   walker->max_ips = MIN_OF(max_ips, MAX_STACK_DEPTH);
   walker->n_own_frames = 0;
   walker->trail = NULL;
   stack->n_ips = 0;
   stack->is_truncated = False;
}

static void finish(Stack* stack)
{
   stack->tenants = objects_tenants_of(stack->ips, stack->n_ips);
   stack->epoch = __atomic_load_n(&objects_epoch, __ATOMIC_ACQUIRE);
}

// False if the stack is full.
ALWAYS_INLINE Bool add(Walker* walker, Addr place)
{
   Stack* stack = walker->stack;
   if (UNLIKELY(objects_is_recorder(place)))
      return ++walker->n_own_frames < MAX_OWN_FRAMES;
   if (UNLIKELY(stack->n_ips == walker->max_ips)) {
      stack->is_truncated = True;
      return False;
   }
   stack->ips[stack->n_ips++] = place;
   return True;
}

static NEVER_INLINE Bool check_far_word(Walker* walker, Addr slot)
{
   Bool is_readable = slot % WORD == 0 && own_memory_has_page(&walker->memory, slot);
   // A recall trusts a trail that starts on the thread's own stack to stay there. The low bound
   // may yet move down to this stack pointer.
   Addr top = walker->bounds.high;
   if (!is_readable || walker->memory.safe_end || (walker->first_sp < top && slot >= top))
      walker->trail = NULL;
   return is_readable;
}

ALWAYS_INLINE Bool load(Walker* walker, const Addr* slot, Addr* value)
{
   Addr address = (Addr)slot;
   if (UNLIKELY(
          address < walker->memory.safe_start || address >= walker->memory.safe_end || address % WORD) &&
      !check_far_word(walker, address))
      return False;
   *value = *slot;
   Trail* trail = walker->trail;
   if (LIKELY(trail)) {
      Addr distance = (address - walker->first_sp) / WORD;
      if (LIKELY(distance == (UShort)distance && trail->n_words < MAX_STACK_WORDS)) {
         trail->distances[trail->n_words] = distance;
         trail->values[trail->n_words++] = *value;
      } else {
         walker->trail = NULL;
      }
   }
   return True;
}

ALWAYS_INLINE Bool step_quickly(Walker* walker, QuickFrame* frame, QuickRule rule)
{
   Addr caller_sp = frame->sp + rule.frame_size;
   Addr fp = 0;
   // On arm64 a guess gives no sp, but the frame pointer points at its own saved value.
   Bool lacks_sp = OWN_CPU == CPU_ARM64 && frame->is_guessed && rule.fp_offsets[0];
   if (rule.kind != QUICK_FROM_SP || lacks_sp) {
      if (!load(walker, frame->fps[N_FRAME_POINTERS > 1 ? rule.fp_index : 0], &fp))
         return False;
      caller_sp = fp + (lacks_sp ? -rule.fp_offsets[0] * WORD : rule.frame_size);
      if (UNLIKELY(rule.kind == QUICK_REALIGNED)) {
         if (!load(walker, (const Addr*)caller_sp, &caller_sp))
            return False;
         frame->fps[0] = (const Addr*)fp;
      }
   }
   // A thread starts with 0 in its frame pointer, and code without rules may keep a count there.
   if (UNLIKELY(caller_sp == frame->sp || caller_sp < SMALLEST_PAGE))
      return False;
   for (UInt i = 0; i < N_FRAME_POINTERS; i++)
      frame->fps[i] = rule.fp_offsets[i] ? (const Addr*)caller_sp + rule.fp_offsets[i] : frame->fps[i];
   frame->sp = caller_sp;
   frame->is_guessed = rule.kind == QUICK_GUESSED;
   if (!load(walker, (const Addr*)caller_sp + rule.ip_offset, &frame->ip))
      return False;
   if (OWN_CPU == CPU_ARM64)
      frame->ip &= walker->memory.unwinder.address_mask;
   return True;
}

// False at the end of the stack. Otherwise it has stopped at a frame that needs the general unwinder, and has
// not added that one.
static Bool walk_quickly(Walker* walker, QuickFrame* stop)
{
   QuickFrame frame = *stop;
   for (;;) {
      QuickRule rule = rule_cache_get(&walker->memory.unwinder, frame.ip);
      if (UNLIKELY(rule.kind == QUICK_UNKNOWN || (frame.is_guessed && rule.may_be_made_up)))
         return False;
      if (UNLIKELY(rule.kind == QUICK_NONE)) {
         *stop = frame;
         return True;
      }
      if (!add(walker, call_before(OWN_CPU, frame.ip)) || rule.kind == QUICK_OUTERMOST ||
         !step_quickly(walker, &frame, rule))
         return False;
   }
}

// Goes on until a frame's ip is a return address again; or to the end, if `is_to_the_end`.
static Step walk_generally(Walker* walker, Registers* registers, Bool is_to_the_end)
{
   walker->trail = NULL;
   Step step;
   do {
      if (!add(walker, registers_place(OWN_CPU, registers)))
         return STEP_AT_END;
      step = unwinder_step(&walker->memory.unwinder, registers);
   } while (step == STEP_OVER_SIGNAL || (step == STEP_TO_CALLER && is_to_the_end));
   return step;
}

static void registers_of_frame(Walker* walker, const QuickFrame* frame, Registers* registers)
{
   registers->known = 0;
   registers->ip = frame->ip;
   registers->was_interrupted = False;
   registers->has_guessed_sp = OWN_CPU == CPU_ARM64 && frame->is_guessed;
   registers_set(registers, cpu_facts(OWN_CPU).sp, frame->sp);
   for (UInt i = 0; i < N_FRAME_POINTERS; i++) {
      Addr fp;
      if (load(walker, frame->fps[i], &fp))
         registers_set(registers, frame_pointer_register(i), fp);
   }
}

// False if a rule needs a register that the quick steps have not followed.
static Bool walk_on(Walker* walker, Registers* registers)
{
   UInt sp = cpu_facts(OWN_CPU).sp;
   for (;;) {
      Step step = walk_generally(walker, registers, False);
      if (step != STEP_TO_CALLER)
         return step == STEP_AT_END;
      QuickFrame frame = {registers->ip, registers->values[sp], .is_guessed = registers->has_guessed_sp};
      for (UInt i = 0; i < N_FRAME_POINTERS; i++)
         frame.fps[i] = &registers->values[frame_pointer_register(i)];
      if (!walk_quickly(walker, &frame))
         return True;
      registers_of_frame(walker, &frame, registers);
   }
}

static void walk_again_generally(Walker* walker, Registers* registers)
{
   walker->stack->n_ips = walker->n_own_frames = 0;
   walk_generally(walker, registers, True);
}

// The loader's lazy binding finds its frame through rbx. A rule on ARM may likewise use any register that a
// callee must preserve.
ALWAYS_INLINE void take_own_registers(Registers* registers)
{
   UWord* values = registers->values;
#if defined(__x86_64__)
   __asm__ volatile("mov %%rbx, 24(%1); mov %%rbp, 48(%1); mov %%rsp, 56(%1); mov %%r12, 96(%1);"
                    "mov %%r13, 104(%1); mov %%r14, 112(%1); mov %%r15, 120(%1); lea 0(%%rip), %0"
                    : "=a"(registers->ip)
                    : "D"(values)
                    : "memory");
   registers->known = 0xf0c8;
#elif defined(__aarch64__)
   __asm__ volatile("stp x19, x20, [%1, 152]; stp x21, x22, [%1, 168]; stp x23, x24, [%1, 184];"
                    "stp x25, x26, [%1, 200]; stp x27, x28, [%1, 216]; mov %0, sp; str x29, [%1, 232];"
                    "str %0, [%1, 248]; adr %0, .+4"
                    : "=&r"(registers->ip)
                    : "r"(values)
                    : "x30", "memory");
   registers->known = 0xbff80000;
#else
   __asm__ volatile("add %0, %1, #16; stm %0, {r4-r11}; mov %0, sp; str %0, [%1, #52]; mov %0, pc"
                    : "=&r"(registers->ip)
                    : "r"(values)
                    : "lr", "memory");
   registers->known = 0x2ff0;
#endif
   registers->was_interrupted = True;
   registers->has_guessed_sp = False;
}

static NEVER_INLINE void walk_on_from_frame(Walker* walker, const QuickFrame* frame)
{
   Registers registers;
   registers_of_frame(walker, frame, &registers);
   if (!walk_on(walker, &registers)) {
      take_own_registers(&registers);
      walk_again_generally(walker, &registers);
   }
}

void stack_walk(const StackStart* start, StackBounds bounds, UInt max_ips, Stack* stack, Trail* trail)
{
   Walker walker;
   begin(&walker, bounds, max_ips, stack);
   trust_stack_above(&walker, start->sp);
   walker.first_sp = start->sp;
   walker.trail = trail;
   if (trail)
      trail->n_words = 0;
   QuickFrame frame = {start->ip, start->sp};
   for (UInt i = 0; i < N_FRAME_POINTERS; i++)
      frame.fps[i] = &start->fp[i];
   if (UNLIKELY(walk_quickly(&walker, &frame)))
      walk_on_from_frame(&walker, &frame);
   if (trail)
      trail->is_repeatable = walker.trail != NULL;
   finish(stack);
}

void stack_of_caller(StackBounds bounds, UInt max_ips, Stack* stack)
{
   StackStart start;
   stack_start_here(&start);
   stack_walk(&start, bounds, max_ips, stack, NULL);
}

void stack_of_context(const ucontext_t* context, StackBounds bounds, UInt max_ips, Stack* stack)
{
   Walker walker;
   Registers registers;
   begin(&walker, bounds, max_ips, stack);
   Memory* memory = &walker.memory.unwinder.memory;
   if (registers_of_context(memory, OWN_CPU, (Addr)context, &registers)) {
      trust_stack_above(&walker, registers.values[cpu_facts(OWN_CPU).sp]);
      if (!walk_on(&walker, &registers) && registers_of_context(memory, OWN_CPU, (Addr)context, &registers))
         walk_again_generally(&walker, &registers);
   }
   finish(stack);
}
