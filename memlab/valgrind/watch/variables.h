// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the program's variables that specs read.

#pragma once

#include "watch/spec_text.h"

typedef struct {
   const HChar* name; // interned
   SpecText first_use;

   // Of the first object that has it.
   Addr code;    // where that object's text is, or 0 while none is loaded
   Addr address; // for a thread-local variable, its distance from the thread pointer
   Bool is_thread_local;
   Bool was_found;
} SpecVariable;

// Once the specs are read.
void variables_start(void);

// For the running thread. 0 if no loaded object has the variable.
Addr variable_address(const SpecVariable* variable);
