// SPDX-License-Identifier: GPL-2.0-or-later
// Writes a call graph as a callgrind file, and as a field of the native profile.

#pragma once

#include "callgraph/graph.h"
#include "core/writers/json.h"
#include "common/files/out_file.h"

// Without a leak search there is no event for leaks, for zeros would say that there are none.
void graph_write_callgrind(OutFile* file, const Graph* graph, Bool has_leaks, const HChar* trigger);

void graph_write_json(Json* json, const Graph* graph);
