// SPDX-License-Identifier: GPL-2.0-or-later
// Runs glibc's vectorised memcpy, memcmp, strlen and their kin natively. Emulated AVX2 is slow.

#pragma once

#include "platform/cpu.h"

void string_functions_start(void);

// For a feature that must see every instruction or memory access. Call it before the program is loaded.
void string_functions_keep_real(void);

// Hears of the memory that the native functions touch. Every member may be NULL.
typedef struct {
   // After a comparison or a strlen, with the bytes that decided its result.
   void (*read)(Addr start, SizeT length);

   // Around each step of a memcpy or memmove. A step stays within one page of each operand, and the two may
   // overlap. If it faults, `copied` is not called, and `will_copy` is called again when it is retried.
   // `state` has the registers as they were at the function's first instruction.
   void (*will_copy)(GuestState* state, Addr to, Addr from, SizeT length);
   void (*copied)(GuestState* state, Addr to, Addr from, SizeT length);
} StringListener;

// For any other function that memlab runs in the program's place.
void string_functions_note_read(Addr start, SizeT length);

// Call it before the program is loaded. Without a listener, the functions make no test for one.
void string_functions_subscribe(const StringListener* listener);
