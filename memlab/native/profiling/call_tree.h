// SPDX-License-Identifier: GPL-2.0-or-later
// Counts samples by stack. Stacks share their outer frames, so most samples add at most one node.

#pragma once

#include "native/stacks/stacks.h"

// Makes it empty. False if there is no memory. No sample may be under way.
Bool call_tree_reset(void);

// For a signal handler, on any thread. When the tree is full, a new stack counts for the deepest of its
// callers that is there already, and this gives False.
Bool call_tree_add(const Stack* stack, UInt n_samples);

// For the stack that the calling thread added last. False if it has added none.
Bool call_tree_add_to_last(UInt n_samples);

void call_tree_visit(void (*visit)(const Stack* stack, UInt n_samples, void* context), void* context);
