// SPDX-License-Identifier: GPL-2.0-or-later
// Writes callgrind's file format, in the shape that kcachegrind, callgrind_annotate and gprof2dot all accept.

#pragma once

#include "core/support/word_map.h"
#include "core/writers/out.h"
#include "core/writers/recording.h"

typedef struct {
   const HChar* name;
   const HChar* description;
} CostEvent;

// The strings are interned, and NULL where unknown.
typedef struct {
   const HChar* name;
   const HChar* file;
   const HChar* object;
} CostFunction;

enum { MAX_COST_EVENTS = 29 };

typedef struct {
   Out* out;
   const Recording* recording;
   UInt n_events;
   const HChar* source; // the file of the lines being written
   ULong totals[MAX_COST_EVENTS];
   WordMap defined; // which names have been written in full
} CallgrindWriter;

// `description` may be NULL.
void callgrind_begin(CallgrindWriter* writer, Out* out, const Recording* recording, const CostEvent* events,
   UInt n_events, const HChar* description);

// The lines and calls that follow belong to this function.
void callgrind_function(CallgrindWriter* writer, const CostFunction* function);

// The lines that follow are in another file, as inlined code is.
void callgrind_switch_file(CallgrindWriter* writer, const HChar* file);

void callgrind_line(CallgrindWriter* writer, UInt line, const ULong* costs);

// `count` must not be 0: callgrind_annotate would take the costs as the caller's own.
void callgrind_call(CallgrindWriter* writer, UInt line, const CostFunction* callee, UInt callee_line,
   ULong count, const ULong* costs);

void callgrind_end(CallgrindWriter* writer);
