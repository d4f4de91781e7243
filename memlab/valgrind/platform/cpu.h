// SPDX-License-Identifier: GPL-2.0-or-later
// The guest CPU: its registers, its calling convention and the shape of Valgrind's unwinder state.

#pragma once

#include "platform/host.h"

#include "libvex_ir.h"
#include "pub_tool_guest.h"
#include "pub_tool_vki.h"

typedef VexGuestArchState GuestState;

// CPU_HEAP_HINT is where the heap starts: no
// small integer, pair of small integers, everyday float or ASCII text looks like that address.
#if VG_WORDSIZE == 8
#define CPU_WORD_TYPE Ity_I64
#define CPU_WORD_OP(name) Iop_##name##64
#define CPU_WORD_CONST(value) IRConst_U64(value)
#define CPU_HEAP_HINT 0xB9D000000UL
#else
#define CPU_WORD_TYPE Ity_I32
#define CPU_WORD_OP(name) Iop_##name##32
#define CPU_WORD_CONST(value) IRConst_U32(value)
#define CPU_HEAP_HINT 0x9D000000UL
#endif

#if defined(VGA_amd64)
#include "platform/cpu_amd64.h"
#elif defined(VGA_x86)
#include "platform/cpu_x86.h"
#elif defined(VGA_arm64)
#include "platform/cpu_arm64.h"
#elif defined(VGA_arm)
#include "platform/cpu_arm.h"
#else
#error "memlab does not support this CPU"
#endif

static inline Addr* cpu_ip(GuestState* state)
{
   return (Addr*)((Addr)state + CPU_OFFSET_IP);
}
