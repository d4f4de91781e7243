// SPDX-License-Identifier: GPL-2.0-or-later
// Works out from a lost block's news where and how its last pointer went.

#pragma once

#include "losses/notes.h"
#include "losses/stories.h"

typedef struct {
   Manner manner;       // MANNER_UNKNOWN for a place where the pointer was only seen
   Bool is_after;       // the stack shows the last line before the return, and not the return itself
   const HChar* holder; // what the pointer was in, or NULL
   Site* stack;         // NULL if nothing is known
   UInt return_line;    // with `is_after`, if the source tells it
} Event;

typedef struct {
   Event last;
   Event earlier; // if the last pointer was a local: how the last one outside the stack went before that
} Blame;

// `adds_up` is False if the block's count shows that some pointer went unseen.
Blame blame_for(const Note* note, Bool adds_up);
