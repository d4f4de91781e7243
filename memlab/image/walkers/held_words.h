// SPDX-License-Identifier: GPL-2.0-or-later
// What the threads that are inside an allocator have in their hands. Memory that such a thread is moving from
// one list to another is on neither, and so looks live.

#pragma once

#include "image/walkers/survey.h"

typedef VECTOR(UWord) HeldWords; // sorted

// Collects the registers of each thread that runs `code`, and the words in the frames of that code and of
// what it has called. It passes over threads named `idle_name`, which may be NULL.
void held_words_collect(
   Survey* survey, const LoadedObject* object, Range code, const HChar* idle_name, HeldWords* words);

// The lowest one in the range, or 0.
UWord held_word_in(const HeldWords* words, Range range);
