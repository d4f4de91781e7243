// SPDX-License-Identifier: GPL-2.0-or-later
// Asks the debug information what the places in a story are called. All texts are interned.

#pragma once

#include "core/holders/shapes.h"
#include "losses/stories.h"

typedef struct {
   const HChar* name;  // NULL if there is no such variable
   UInt line;          // of its declaration
   const HChar* shape; // its handle
   UWord offset;       // of the word in it
} LocalWord;

ALWAYS_INLINE Bool is_same_variable(const LocalWord* a, const LocalWord* b)
{
   return a->name && a->name == b->name && a->line == b->line;
}

// The addresses that follow are of this epoch.
void names_use_epoch(UInt number);

// Whether the function's variables are known, so that a word without a name is a temporary.
Bool names_cover(Addr ip);

Bool names_is_in_runtime(Addr ip);

// In bytes; 0 for void, and if it is unknown.
SizeT names_result_size(Addr ip);
Bool names_result_may_point(Addr ip);

// In one that is inlined.
Bool names_is_in_destructor(Addr ip);

// The letters are those of docs/analyser.md.
enum { STATEMENT_BRACE = 'b', STATEMENT_RETURN = 'r', STATEMENT_BEFORE_RETURN = 'p', STATEMENT_GUARD = 'g' };

typedef struct {
   HChar kind;
   UInt line, return_line, next_line;
} Statement;

// What the variable's own function is doing at the instruction. All 0 outside the variable's scope.
Statement names_statement(const LocalWord* word, Addr ip);

typedef VECTOR(LocalWord) LocalWords;

// Adds the variables that have the word.
void names_find(const Moment* moment, Berth berth, LocalWords* found);

// Adds the variables that take the result of a call. `next_call` may be 0.
void names_find_receivers(Addr call, Addr next_call, LocalWords* found);

// Adds the variables that are declared on the instruction's line, wherever they are kept.
void names_find_declared(Addr ip, LocalWords* found);

Bool names_is_in_scope(const LocalWord* word, Addr ip);
// Whether it belongs to an inlined function that may return a pointer.
Bool names_may_be_returned(const LocalWord* word, Addr ip);

Bool names_is_parameter(const LocalWord* word, Addr ip);

// Whether it is in a slot there, or in a register that calls leave alone.
Bool names_is_kept(const LocalWord* word, Addr ip);

// Whether calls leave it alone.
Bool names_is_kept_register(UInt number);

// Such as "request.body".
const HChar* names_of_local(const LocalWord* word);

// Such as "conn->name", "cache[*]" or "offset 8 of a block from open_conn (conn.c:12)"; or NULL.
const HChar* names_of_drop(const Drop* drop);
