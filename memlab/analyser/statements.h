// SPDX-License-Identifier: GPL-2.0-or-later
// Reads in the source whether a line is a return statement, or leads straight to one.

#pragma once

#include "analyser/index.h"

// The letters are those of the protocol.
typedef enum {
   STATEMENT_OTHER = 'o',
   STATEMENT_BRACE = 'b', // only a closing brace
   STATEMENT_RETURN = 'r',
   STATEMENT_BEFORE_RETURN = 'p', // a plain statement, and the next is a return
   STATEMENT_GUARD = 'g',         // an `if` whose whole body is a return
} StatementKind;

typedef struct {
   StatementKind kind;
   unsigned return_line;
   unsigned next_line; // of what follows a guard's body
} Statement;

// STATEMENT_OTHER if the source is missing, or newer than the object.
Statement statement_at(const Object* object, Place place);
