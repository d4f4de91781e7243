// SPDX-License-Identifier: GPL-2.0-or-later
// Lists the mappings of another process, and the pages that it has used.

#pragma once

#include "image/sources/mappings.h"
#include "image/sources/page_map.h"
#include "inspector/target/target.h"

typedef enum {
   COPY_NEVER, // a file has the same bytes, or they cannot hold a pointer
   COPY_IN_PAUSE,
   COPY_AFTERWARDS, // shared memory that is too big for the pause
} CopyTime;

// Used pages of one kind, in one mapping.
typedef struct {
   Addr start, end;
   UInt mapping;
   PageKind kind;
   CopyTime time;
} Run;

typedef struct {
   Mappings mappings;
   VECTOR(Run) runs;
   ULong bytes_in_pause, bytes_in_swap;
} Survey;

typedef enum { SURVEY_ALL, SURVEY_OBJECTS } SurveyScope;

// The scope limits the runs. All mappings are listed in any case.
Survey survey_take(const Target* target, SurveyScope scope);
void survey_free(Survey* survey);
