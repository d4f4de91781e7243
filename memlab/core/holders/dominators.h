// SPDX-License-Identifier: GPL-2.0-or-later
// Finds, for each vertex, the nearest one that every path to it must pass.

#pragma once

#include "core/holders/flow_graph.h"

// Gives a table of the graph's, of Vertex. A dominator's number is below those that it dominates.
Vertex* dominators_find(const FlowGraph* graph);
