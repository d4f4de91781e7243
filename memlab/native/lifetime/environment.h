// SPDX-License-Identifier: GPL-2.0-or-later
// What the programs that this one starts find of us in their environment.
//
// By default they find nothing. Under --trace-children=yes they are recorded too. So is what a shell or a
// wrapper such as `env` starts, unless --trace-children=no was given, since that is what its user means.

#pragma once

#include "common/options/option_table.h"
#include "core/support/text.h"

#define OPTIONS_VARIABLE "MEMLAB_OPTIONS"

typedef struct {
   const HChar* ancestor; // the id of a process whose companion has our links, or NULL
   Int parcel;            // or they are in this
} Inheritance;

extern Inheritance inheritance;
extern const Option inheritance_options[];

// Before main. It changes the program's own environment.
void environment_start(void);
void environment_in_forked_child(void);

Bool environment_is_passed_on(void);

// Whether it is passed on only because this is a wrapper. The forked copies of one are not recorded.
Bool environment_is_of_wrapper(void);

// The entry with the options for a program that replaces this one. Free it with host_free.
HChar* environment_entry_for_exec(Int parcel);

// Calls `start` with the given environment and our variables in it. `entry` has the options, or is NULL for a
// child. It allocates nothing, as it may run in a child of vfork.
typedef int (*Starter)(char* const* environment, const void* context);
int environment_pass_on(char* const* given, const HChar* entry, Starter start, const void* context);
