// SPDX-License-Identifier: GPL-2.0-or-later
// What became of a variable that had the pointer in one frame.

#pragma once

#include "losses/blame.h"
#include "losses/names.h"

typedef struct {
   const Story* story;
   const Stay* stay;
} Scene;

// A variable that had the pointer, and the last look at which it did.
typedef struct {
   LocalWord word;
   UInt look;
   Berth berth; // 0 if it only took the result
} Holding;

// An event, and how late it came: the number of looks before it.
typedef struct {
   Event event;
   UInt lateness;
} Suspect;

// The stay's frame at one of its instructions. Its callers are those that the story's first stack has.
Site* scene_stack_at(const Scene* scene, Addr ip);

Event scene_last_seen(const Scene* scene, Addr ip, const LocalWord* word);

// Those that take the result of the call at this look.
void stay_find_receivers(const Stay* stay, UInt index, LocalWords* receivers);

Bool stay_has_as_own(const Stay* stay, const Site* stack);

Bool berths_have(const Berth* berths, Berth berth);

// The compiler drops a value that is never used again, although the variable still has it in the source. So
// such a variable counts until it is given another.
Suspect fate_of(const Scene* scene, const Holding* holding);
