// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the nearest roots of each block that several roots share.

#pragma once

#include "core/holders/heap_graph.h"
#include "core/holders/result.h"

// The roots' vertices, nearest first, and then zeros. The last is never named: it only tells that there are
// more.
typedef struct {
   Vertex roots[MAX_NAMED_HOLDERS + 1];
} Sharers;

// Gives a row for each vertex, filled in where heap_graph_is_shared. Free it with flow_graph_free_table.
Sharers* sharing_find(const HeapGraph* graph);
