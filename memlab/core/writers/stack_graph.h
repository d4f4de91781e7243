// SPDX-License-Identifier: GPL-2.0-or-later
// Merges stacks with costs into a call graph in which every reader's totals come out right.

#pragma once

#include "core/writers/callgrind.h"

typedef struct StackGraph StackGraph;

StackGraph* stack_graph_new(const Recording* recording, UInt n_events);

// The costs are the innermost frame's own. `n_calls` is how often the stack occurred.
void stack_graph_add(StackGraph* graph, const FrameIds* frames, const ULong* costs, ULong n_calls);

// Writes the graph and frees it.
void stack_graph_write(StackGraph* graph, Out* out, const CostEvent* events);
