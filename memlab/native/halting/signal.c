// SPDX-License-Identifier: GPL-2.0-or-later
// Our signal, and the kernel's calls for signals.

#include "native/halting/signal.h"

#include "common/system/calls.h"
#include "native/halting/halting.h"

enum { HAS_RESTORER = 0x04000000 };

typedef struct {
   Addr handler;
   UWord flags;
   void (*restorer)(void);
   UWord blocked[sizeof(SignalSet) / sizeof(UWord)];
} KernelAction;

// Unwinders and debuggers know a signal's frame by exactly this name and these instructions, and must find no
// rules for the byte before. The kernel supplies such code on arm64.
#if defined(__x86_64__)
__asm__(".text; .balign 16; nop; .type __restore_rt, @function; __restore_rt: movq $15, %rax; syscall");
#elif defined(__arm__)
// That unwinder needs rules, which skip to the saved registers and load them all.
__asm__(".text; .balign 4; .fnstart; .save {r0-r15}; .pad #160; nop; .type __restore_rt, %function;"
        "__restore_rt: mov r7, #173; svc 0; .fnend");
#endif
__attribute__((visibility("hidden"))) void __restore_rt(void);

static KernelAction action_of(Int number)
{
   KernelAction action = {0};
   SYSTEM_CALL(rt_sigaction, number, NULL, &action, sizeof(SignalSet));
   return action;
}

// Go and other runtimes with tiny stacks need every handler to use the thread's alternate stack.
Int halting_stack_flag = SA_ONSTACK;

void signal_set_handler(SignalHandler handler, SignalHandler* former)
{
   KernelAction present = action_of(OUR_SIGNAL);
   if (present.handler == (Addr)handler && (present.flags & SA_ONSTACK) == (UWord)halting_stack_flag)
      return;
   if (present.handler > (Addr)SIG_IGN && present.handler != (Addr)handler)
      __atomic_store_n(former, (SignalHandler)present.handler, __ATOMIC_SEQ_CST);
   KernelAction action = {(Addr)handler, SA_SIGINFO | SA_RESTART | halting_stack_flag};
   memset(action.blocked, 0xff, sizeof action.blocked);
#ifndef __aarch64__
   action.flags |= HAS_RESTORER;
   action.restorer = __restore_rt;
#endif
   SYSTEM_CALL(rt_sigaction, OUR_SIGNAL, &action, NULL, sizeof(SignalSet));
}

long signal_send(Int pid, Int tid, Int value)
{
   siginfo_t info = {.si_signo = OUR_SIGNAL, .si_code = SI_QUEUE};
   info.si_value.sival_int = value;
   return SYSTEM_CALL(rt_tgsigqueueinfo, pid, tid, OUR_SIGNAL, &info);
}

SignalSet signals_block(SignalSet blocked)
{
   SignalSet former = 0;
   SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, &blocked, &former, sizeof blocked);
   return former;
}

SignalSet signals_pending(void)
{
   SignalSet pending = 0;
   SYSTEM_CALL(rt_sigpending, &pending, sizeof pending);
   return pending;
}

Bool signals_have_handler_that_interrupts(SignalSet signals)
{
   for (; signals; signals &= signals - 1) {
      KernelAction action = action_of(__builtin_ctzll(signals) + 1);
      if (action.handler > (Addr)SIG_IGN && !(action.flags & SA_RESTART))
         return True;
   }
   return False;
}
