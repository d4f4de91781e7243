// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the nearest roots of each block that several roots share.

#pragma once

#include "core/holders/heap_graph.h"
#include "core/holders/result.h"

// Their vertices, nearest first, and then zeros. The last is there only to tell that there are more.
typedef struct {
   Vertex roots[MAX_NAMED_HOLDERS + 1];
} Sharers;

// Gives a table of the graph's, filled for the vertices that are heap_graph_is_shared.
Sharers* sharing_find(const HeapGraph* graph);
