// SPDX-License-Identifier: GPL-2.0-or-later
// Rewrites the jumps in a block of VEX's amd64 code, so that blocks reach each other in one step.

#pragma once

#include "platform/cpu.h"

// The length of a rewritten block's entry check, which forward jumps skip.
enum { JUMPS_ENTRY_CHECK_SIZE = 9 };

typedef struct {
   Addr start; // the guest address that leads here
   UChar* code;
   Int size, capacity;
   Int marked_offset;    // of one instruction that the caller keeps track of, or -1
   const UChar* lengths; // of each of VEX's instructions; one of those may be several of the CPU's
   SizeT n_instructions;
   const UChar* dispatcher; // Valgrind's routine for indirect jumps, or NULL
} HostBlock;

// Whether VEX's code is of the form that this file knows.
Bool jumps_can_rewrite(const HostBlock* block);

// The block must not rely on the guest's instruction pointer being set when it is entered.
void jumps_rewrite(HostBlock* block);

// For after Valgrind has linked an exit to its target, or undone that.
void jumps_link(UChar* exit, const UChar* target);
void jumps_unlink(UChar* exit);
