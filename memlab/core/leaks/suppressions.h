// SPDX-License-Identifier: GPL-2.0-or-later
// What memcheck's suppression entries mean. The host reads the files and matches the stacks.

#pragma once

#include "core/leaks/loss_records.h"

typedef enum {
   ENTRY_LEAK,
   ENTRY_FREE,
   ENTRY_POOL,
   ENTRY_OTHER,           // about accesses: accepted, and never matched
   ENTRY_OTHER_WITH_LINE, // the same, with a line before its frames
} EntryKind;

// The name is what follows "Memcheck:" in an entry, such as "Leak".
EntryKind entry_kind_named(const HChar* name);
const HChar* entry_kind_name(EntryKind kind);

// A leak entry may have a line that starts so, followed by a set of LEAK_KIND_WORDS.
#define MATCH_LEAK_KINDS "match-leak-kinds:"

typedef struct {
   UInt kinds; // the set that it matches
   UInt search_number;
   Amount suppressed; // in that search
} LeakEntry;

// Writes that line for an entry that would match the record. Gives its length.
SizeT leak_entry_line_for(const LossRecord* record, HChar* text, SizeT capacity);

void leak_entry_note_use(LeakEntry* entry, const LeakSearch* search, const LossRecord* record);

// Writes how much the entry suppressed in the search, if anything. Gives the length.
SizeT leak_entry_describe_use(const LeakEntry* entry, const LeakSearch* search, HChar* text, SizeT capacity);
