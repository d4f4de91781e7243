// SPDX-License-Identifier: GPL-2.0-or-later
// Finds entries of the debug information by address and by name. A unit is read when it is first needed.

#pragma once

#include "analyser/entries.h"

typedef LIST(Entry) Entries;

// The function whose code has the address. `line_unit` is the unit with its table of lines.
Entry index_function(Object* object, uint64_t address, Entry* line_unit);

// The variable that starts at the address, or at that offset in the object's thread-local storage.
Entry index_variable(Object* object, uint64_t address, bool is_thread_local);

// Offers the definitions of classes whose name, without scope and template arguments, is that of `name`,
// until `accept` gives true. Then it gives true too.
bool index_classes(Object* object, const char* name, bool (*accept)(Entry, void*), void* context);

// The namespace, class or function around the entry.
Entry index_parent(Entry entry);

// A text that leads to the same entry in every run of the analyser.
const char* index_handle(Entry entry);
Entry index_entry_of(const char* handle);
