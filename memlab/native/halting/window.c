// SPDX-License-Identifier: GPL-2.0-or-later
// Lets our signal handler make a system call with the program's own signals unblocked.

#include "native/halting/window.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>

#include "common/system/calls.h"
#include "native/threads/threads.h"

// The assembly code knows the places of the first three members.
typedef struct {
   SignalSet open, closed;
   SystemCall call;
   volatile Outcome outcome;
   jmp_buf back;
} Window;

#define HIDDEN __attribute__((visibility("hidden")))

// It unblocks, calls and blocks again. All the while, the register of WINDOW_OF points at the window.
HIDDEN long halting_window(Window* window);
HIDDEN extern const UChar halting_window_opened[], halting_window_called[];

// Calls the function with the stack pointer moved by that many bytes. To an unwinder, such as the one that
// cancels a thread, its caller is the signal frame that has this context.
HIDDEN void halting_call_shifted(void* argument, void (*function)(void*), long shift, Addr context);

#define TEXT(value) #value
#define NUMBER(value) TEXT(value)
#define SET_MASK NUMBER(__NR_rt_sigprocmask)
#define LABEL(name) ".globl " #name "; .hidden " #name "; " #name ":"
#define FUNCTION(name) ".text; .balign 16; .type " #name ", %function;" LABEL(name)

// clang-format off
#if defined(__x86_64__)

#define WINDOW_OF(context) ((context)->uc_mcontext.gregs[REG_RBX])

__asm__(FUNCTION(halting_window) ".cfi_startproc;"
   "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16; mov %rdi, %rbx;"
   "mov $2, %edi; mov %rbx, %rsi; xor %edx, %edx; mov $8, %r10d; mov $" SET_MASK ", %eax; syscall;"
   LABEL(halting_window_opened)
   "mov 24(%rbx), %rdi; mov 32(%rbx), %rsi; mov 40(%rbx), %rdx; mov 48(%rbx), %r10; mov 56(%rbx), %r8;"
   "mov 64(%rbx), %r9; mov 16(%rbx), %rax; syscall;"
   LABEL(halting_window_called)
   "mov %rax, %r8;"
   "mov $2, %edi; lea 8(%rbx), %rsi; xor %edx, %edx; mov $8, %r10d; mov $" SET_MASK ", %eax; syscall;"
   "mov %r8, %rax; pop %rbx; .cfi_def_cfa_offset 8; ret; .cfi_endproc;"
   ".size halting_window, . - halting_window;"

   FUNCTION(halting_call_shifted) ".cfi_startproc;"
   "push %rbp; mov %rsp, %rbp; push %rbx; push %rbx; mov %rcx, %rbx; .cfi_def_cfa rbx, 0;"
   "add %rdx, %rsp; call *%rsi; mov -8(%rbp), %rbx; leave; ret; .cfi_endproc;"
   ".size halting_call_shifted, . - halting_call_shifted");

#elif defined(__aarch64__)

#define WINDOW_OF(context) ((context)->uc_mcontext.regs[9])

__asm__(FUNCTION(halting_window) ".cfi_startproc; mov x9, x0;"
   "mov x0, 2; mov x1, x9; mov x2, 0; mov x3, 8; mov x8, " SET_MASK "; svc 0;"
   LABEL(halting_window_opened)
   "ldp x8, x0, [x9, 16]; ldp x1, x2, [x9, 32]; ldp x3, x4, [x9, 48]; ldr x5, [x9, 64]; svc 0;"
   LABEL(halting_window_called)
   "mov x10, x0; mov x0, 2; add x1, x9, 8; mov x2, 0; mov x3, 8; mov x8, " SET_MASK "; svc 0;"
   "mov x0, x10; ret; .cfi_endproc; .size halting_window, . - halting_window;"

   FUNCTION(halting_call_shifted) ".cfi_startproc;"
   "stp x29, x30, [sp, -32]!; mov x29, sp; stp x19, x20, [sp, 16];"
   "sub x19, x3, 128; adr x20, 1f; .cfi_def_cfa x19, 0; .cfi_register x30, x20;"
   "add sp, sp, x2; blr x1; mov sp, x29; ldp x19, x20, [sp, 16]; ldp x29, x30, [sp], 32; ret; .cfi_endproc;"
   "nop; 1: mov x8, " NUMBER(__NR_rt_sigreturn) "; svc 0;" // unwinders know a signal frame by this code
   ".size halting_call_shifted, . - halting_call_shifted");

#else

#define WINDOW_OF(context) ((context)->uc_mcontext.arm_r6)

#ifdef __thumb__
#define USUAL_MODE ".thumb"
#else
#define USUAL_MODE ".arm"
#endif

__asm__(".arm;" FUNCTION(halting_window) ".fnstart; push {r4-r8, lr}; .save {r4-r8, lr}; mov r6, r0;"
   "mov r0, #2; mov r1, r6; mov r2, #0; mov r3, #8; mov r7, #" SET_MASK "; svc 0;"
   LABEL(halting_window_opened)
   "ldr r7, [r6, #16]; add r8, r6, #20; ldm r8, {r0-r5}; svc 0;"
   LABEL(halting_window_called)
   "mov r8, r0; mov r0, #2; add r1, r6, #8; mov r2, #0; mov r3, #8; mov r7, #" SET_MASK "; svc 0;"
   "mov r0, r8; pop {r4-r8, pc}; .fnend; .size halting_window, . - halting_window;"

   FUNCTION(halting_call_shifted) ".fnstart; .save {r0-r15}; push {r4-r6, lr}; mov r5, sp;"
   "add r4, r3, #32; .movsp r4; add sp, sp, r2; blx r1; mov sp, r5; pop {r4-r6, pc}; .fnend;"
   ".size halting_call_shifted, . - halting_call_shifted;" USUAL_MODE);

#endif
// clang-format on

enum {
   RED_ZONE = 128,
   ALIGNMENT = 64,
   FRAME_MARGIN = 256,       // for what lies below the variables of the function that copies
   ROOM_TO_SPARE = 16 << 10, // for the window, and for a handler of the program
};

// If the call was over before the signal came, the second handler may return as usual. The registers of the
// program are then on the stack, in the frame of the first.
void window_leave_if_inside(const ucontext_t* context)
{
   Addr ip = CONTEXT_IP(context);
   if (ip < (Addr)halting_window_opened || ip > (Addr)halting_window_called)
      return;
   Window* window = (Window*)WINDOW_OF(context);
   window->outcome.result = ip == (Addr)halting_window_called ? (long)CONTEXT_RESULT(context) : -EINTR;
   window->outcome.was_cut = True;
   _longjmp(window->back, 1);
}

static NEVER_INLINE Outcome call_here(SignalSet blocked, const SystemCall* call)
{
   Window window;
   window.open = blocked;
   window.closed = ALL_SIGNALS;
   window.call = *call;
   if (_setjmp(window.back))
      return window.outcome;
   return (Outcome){halting_window(&window)};
}

// A handler that the program has set for its usual stack would run on the small one that we are on. So the
// call moves back to the usual stack. The next signal then overwrites the small one, so what is on it is
// saved.
typedef struct {
   SignalSet blocked;
   const SystemCall* call;
   Addr small_start, small_end, copy;
   Outcome outcome;
} Move;

static void call_moved(void* argument)
{
   Move move = *(Move*)argument;
   SizeT size = move.small_end - move.small_start;
   memcpy((void*)move.copy, (const void*)move.small_start, size);
   // The arguments may point at the small stack too.
   SystemCall call = *move.call;
   for (UInt i = 0; i < N_CALL_ARGUMENTS; i++)
      if ((Addr)call.arguments[i] - move.small_start < size)
         call.arguments[i] += (long)(move.copy - move.small_start);
   Outcome outcome = call_here(move.blocked, &call);
   memcpy((void*)move.small_start, (const void*)move.copy, size);
   ((Move*)argument)->outcome = outcome;
}

static Bool is_on(const stack_t* stack, Addr address)
{
   return address - (Addr)stack->ss_sp < stack->ss_size;
}

Outcome window_call(const ucontext_t* program, SignalSet blocked, const SystemCall* call)
{
   Move move = {blocked, call};
   const stack_t* small = &program->uc_stack;
   const Thread* thread = this_thread.thread;
   Addr sp = CONTEXT_SP(program);
   if (!is_on(small, (Addr)&move) || is_on(small, sp) || !thread)
      return call_here(blocked, call);
   move.small_start = MAX_OF((Addr)small->ss_sp, (Addr)&move - FRAME_MARGIN);
   move.small_end = (Addr)small->ss_sp + small->ss_size;
   long shift = (long)((sp - RED_ZONE - move.small_end) & -(Addr)ALIGNMENT);
   move.copy = move.small_start + shift;
   if (sp > thread->stack_high || sp < thread->stack_low ||
      sp - thread->stack_low < move.small_end - move.small_start + ROOM_TO_SPARE)
      return call_here(blocked, call);
   halting_call_shifted(&move, call_moved, shift - FRAME_MARGIN, (Addr)program + shift);
   return move.outcome;
}
