// SPDX-License-Identifier: GPL-2.0-or-later
// What the specs say: for each heap, what which functions do to it. docs/pools-and-gpus.md has the language.

#pragma once

#include "watch/expression_parser.h"
#include "watch/function_names.h"

typedef enum {
   VERB_ALLOC,
   VERB_REALLOC,
   VERB_FREE,
   VERB_RETAIN,
   VERB_RELEASE,
   VERB_CREATE,
   VERB_MOVE,
   VERB_RESET,
   VERB_DESTROY,
   VERB_LOOKUP,
   VERB_SET,
   N_VERBS
} Verb;

typedef enum {
   FIELD_SIZE,
   FIELD_PTR,
   FIELD_OLD,
   FIELD_POOL,
   FIELD_PARENT,
   FIELD_NAME,
   FIELD_SUCCESS,
   FIELD_IF,
   FIELD_COUNT,
   FIELD_TYPE, // a word, kept as a number
   FIELD_SCOPE,
   FIELD_PART,
   FIELD_HOLDS,
   FIELD_ONLY, // a PoolContents
   N_FIELDS
} Field;

typedef enum { CONTENTS_ALL, CONTENTS_BLOCKS, CONTENTS_POOLS } PoolContents;

typedef struct {
   const HChar* text;
   NameParts parts;
   Addr symbol;          // the first function that it matched, while that is loaded
   const HChar* variant; // a compiler's variant of the function, which is not watched
} FunctionPattern;

typedef struct {
   const Expression* entry;
   const Expression* value;
} Assignment;

typedef struct {
   Verb verb;
   UInt number; // in its heap
   VECTOR(FunctionPattern) functions;
   const Expression* fields[N_FIELDS]; // NULL where absent
   VECTOR(Assignment) assignments;
   UInt n_arguments;
   const HChar* source; // the whole statement
   SpecText position;
   Bool is_optional; // it may match nothing

   // In this run.
   Bool has_matched;
   ULong n_misread; // calls whose values made no sense
} Rule;

typedef struct {
   const HChar* name;
   Bool has_handles;
   Bool has_objects;     // making one may make others, and only a free rule ends one
   Bool reissue_is_leak; // a live block whose handle is given out again was never released
   VECTOR(Rule*) rules;
   SpecText position;
} HeapSpec;

typedef VECTOR(HeapSpec*) HeapSpecs;

extern HeapSpecs heap_specs;

// Reads one spec file, or the command line. A zeroed one is at its start.
typedef struct {
   SpecNames names;
   HeapSpec* heap;
   Bool names_are_optional;
} SpecParser;

// Reads statements up to the end of the text. An option such as --track-alloc=... is a statement too.
void spec_parse(SpecParser* parser, SpecText text);

// These refuse the mistakes that show only once everything is read. The first checks one parser's texts, and
// the second all specs together.
void spec_finish(SpecParser* parser);
void spec_check_heaps(void);

const HChar* spec_verb_name(Verb verb);
