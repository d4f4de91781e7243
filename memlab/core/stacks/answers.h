// SPDX-License-Identifier: GPL-2.0-or-later
// Asks the analyser, and takes its answer apart row by row and field by field. docs/analyser.md has the
// protocol.

#pragma once

#include "core/stacks/frames.h"

// A zeroed one has no rows.
typedef struct {
   Names* names;
   HChar* rows;   // those that are still to come
   HChar* fields; // the rest of the current row
   const HChar* kind;
} Answer;

// The answer is empty if there is no analyser or if it fails, and lasts until the next question.
Answer analyser_ask(Symbols* symbols, const HChar* format, ...) LIKE_PRINTF(2);

// False for NULL and for the runtime, and without the analyser.
Bool binary_has_debug_information(Symbols* symbols, const Binary* binary);

Bool answer_next_row(Answer* answer);

// A field that is empty or missing gives NULL or 0. Texts are interned.
const HChar* answer_text(Answer* answer);
Long answer_number(Answer* answer);

static inline Bool answer_has_field(const Answer* answer)
{
   return answer->fields != NULL;
}
