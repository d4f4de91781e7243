// SPDX-License-Identifier: GPL-2.0-or-later
// Makes sure that an inspection pushes neither the machine nor a cgroup out of memory.

#pragma once

#include "inspector/copying/survey.h"

// Makes the inspector the first process that the kernel kills for lack of memory.
void room_yield_to_others(void);

// Refuses if there is too little memory for the copy and its analysis.
void room_check(const Target* target, const Survey* survey);

// Refuses if there is too little memory to analyse so many blocks.
void room_check_blocks(SizeT n_blocks);

// The bytes that the inspector can still take.
ULong room_left(void);
