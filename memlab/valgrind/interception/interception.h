// SPDX-License-Identifier: GPL-2.0-or-later
// Decides which functions of each loaded object are the allocator, and hooks them.

#pragma once

#include "interception/survey.h"

// In the order of the words of --allocator.
typedef enum { ALLOCATOR_MEMLAB, ALLOCATOR_PROGRAM, ALLOCATOR_NOT_GIVEN } AllocatorChoice;

typedef struct {
   Bool found_allocator;
   Bool is_static;
   Bool has_vendor_allocator; // whose unknown functions may hand out blocks and free them
   Bool stands_in_for_vendor;
   Bool families_are_known;  // false where new may really be malloc, so that no mismatch can be judged
   Bool realloc_keeps_empty; // as in musl and mimalloc, where realloc(p, 0) gives a block
   UInt choice;              // AllocatorChoice
   Bool watches_all; // no function is replaced, by the user's choice or because a vendor's malloc runs

   // Gets each function that is to run for real.
   void (*hook_instead)(const AllocatorFunction* function);
} Interception;

extern Interception interception;

void interception_start(void);

// False if the main heap's zeros mean "unknown".
Bool interception_saw_the_heap(void);
