// SPDX-License-Identifier: GPL-2.0-or-later
// Finds, for each vertex, the nearest one that every path to it must pass.

#pragma once

#include "core/holders/flow_graph.h"

// Gives each vertex's immediate dominator, which always has a lower number. Free it with
// flow_graph_free_table.
Vertex* dominators_find(const FlowGraph* graph);
