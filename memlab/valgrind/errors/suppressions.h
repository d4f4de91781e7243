// SPDX-License-Identifier: GPL-2.0-or-later
// Memcheck's suppression entries: the callbacks that Valgrind's error manager needs for them.

#pragma once

#include "platform/host.h"

#include "pub_tool_errormgr.h"

// From now on Valgrind takes entries for "Memcheck", and writes them so. Call it when the first thread is
// made.
void suppressions_adopt_memchecks(void);

Bool suppression_recognise(const HChar* kind, Supp* entry);
Bool suppression_read_extra(Int fd, HChar** line, SizeT* capacity, Int* line_number, Supp* entry);
Bool suppression_matches(const Error* error, const Supp* entry);
const HChar* suppression_kind_for(const Error* error);
SizeT suppression_extra_line_for(const Error* error, HChar* text, Int capacity);
SizeT suppression_describe_use(const Supp* entry, HChar* text, Int capacity);
void suppression_note_use(const Error* error, const Supp* entry);
