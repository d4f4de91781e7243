// SPDX-License-Identifier: GPL-2.0-or-later
// Parses the expressions of a spec. What is wrong is refused with its position.

#pragma once

#include "core/support/vector.h"
#include "core/support/word_map.h"
#include "watch/expression.h"

// The names that one spec file, or the command line, has defined. A zeroed one is empty.
typedef struct {
   WordMap definitions; // from an interned name to its Expression
   VECTOR(SpecTable*) tables;
} SpecNames;

// The program's variables that any spec reads.
typedef VECTOR(SpecVariable*) SpecVariables;
extern SpecVariables spec_variables;

const Expression* expression_parse(SpecText* text, SpecNames* names);

// A table's name, which need not have been seen yet, and then its keys in brackets.
const Expression* expression_parse_entry(SpecText* text, SpecNames* names);

// Takes a name that is free for a definition or a table. `may_be_table` admits that of an existing table.
const HChar* expression_take_new_name(SpecText* text, const SpecNames* names, Bool may_be_table);

// The entry of a table with one key. `position` is where the table's name stands.
const Expression* expression_of_entry(
   const SpecText* position, SpecNames* names, const HChar* name, const Expression* key);

const Expression* expression_of_number(ULong value);
const Expression* expression_of_result(void);
