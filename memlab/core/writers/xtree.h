// SPDX-License-Identifier: GPL-2.0-or-later
// Writes Valgrind's xtree reports, with its event names.

#pragma once

#include "core/leaks/loss_records.h"
#include "core/writers/out.h"
#include "core/writers/recording.h"

// The memory report, in massif's format or else in callgrind's. A full report also has all that was ever
// allocated and freed. For that, `frees` is the heap whose sites are the stacks that freed; otherwise it is
// NULL.
void xtree_write_memory(Out* out, const Recording* recording, Bool as_massif, const Heap* frees);

void xtree_write_leaks(Out* out, const Recording* recording, LossRecord* const* records, SizeT count);

// Definitely lost blocks, at the stack that dropped their last pointers.
typedef struct {
   const Site* stack;
   Amount amount;
} LossPlace;

typedef VECTOR(LossPlace) LossPlaces;

// The same report, with two more events for these.
void xtree_write_losses(
   Out* out, const Recording* recording, LossRecord* const* records, SizeT count, const LossPlaces* places);
