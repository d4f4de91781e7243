// SPDX-License-Identifier: GPL-2.0-or-later
// How a stack goes on below a signal handler. Only on amd64 can Valgrind's unwinder find that out.
//
// A handler returns to code that makes a sigreturn system call. The frame there has the kernel's layout.

#pragma once

#include "platform/cpu.h"

enum { SIGRETURN_CODE_SIZE = 8, NOT_SIGRETURN = -1 };

#define CODE_IS(code, bytes) (VG_(memcmp)(code, bytes, sizeof(bytes) - 1) == 0)
#define RT_CONTEXT_OFFSET (sizeof(vki_siginfo_t) + offsetof(struct vki_ucontext, uc_mcontext))

// signal_context_offset tells how far above the stack pointer the saved registers are, if the code is such a
// call. signal_interrupted_frame reads them.

#if defined(VGA_x86)

static inline Int signal_context_offset(const UChar* code)
{
   // Above the return address are the handler's arguments.
   if (CODE_IS(code, "\x58\xB8\x77\0\0\0\xCD\x80"))
      return sizeof(UWord);
   return CODE_IS(code, "\xB8\xAD\0\0\0\xCD\x80") ? (Int)(3 * sizeof(UWord) + RT_CONTEXT_OFFSET)
                                                  : NOT_SIGRETURN;
}

static inline UnwindRegs signal_interrupted_frame(const struct vki_sigcontext* saved)
{
   return (UnwindRegs){saved->eip, saved->esp, saved->ebp};
}

#elif defined(VGA_arm64)

static inline Int signal_context_offset(const UChar* code)
{
   return CODE_IS(code, "\x68\x11\x80\xD2\x01\0\0\xD4") ? (Int)RT_CONTEXT_OFFSET : NOT_SIGRETURN;
}

static inline UnwindRegs signal_interrupted_frame(const struct vki_sigcontext* saved)
{
   return (UnwindRegs){saved->pc, saved->sp, saved->regs[30], saved->regs[29]};
}

#elif defined(VGA_arm)

// "mov r7, #number; svc 0" in ARM code, and in Thumb code with a long or a short mov.
#define IS_SYSTEM_CALL(code, number)                                                                   \
   (CODE_IS(code, number "\x70\xA0\xE3\0\0\0\xEF") || CODE_IS(code, "\x4F\xF0" number "\x07\0\xDF") || \
      CODE_IS(code, number "\x27\0\xDF"))

static inline Int signal_context_offset(const UChar* code)
{
   if (IS_SYSTEM_CALL(code, "\x77"))
      return offsetof(struct vki_ucontext, uc_mcontext);
   return IS_SYSTEM_CALL(code, "\xAD") ? (Int)RT_CONTEXT_OFFSET : NOT_SIGRETURN;
}

static inline UnwindRegs signal_interrupted_frame(const struct vki_sigcontext* saved)
{
   return (UnwindRegs){
      saved->arm_pc, saved->arm_lr, saved->arm_sp, saved->arm_ip, {saved->arm_fp, saved->arm_r7}};
}

#else

static inline Int signal_context_offset(const UChar* code)
{
   return NOT_SIGRETURN;
}

static inline UnwindRegs signal_interrupted_frame(const struct vki_sigcontext* saved)
{
   return (UnwindRegs){saved->rip, saved->rsp, saved->rbp};
}

#endif
