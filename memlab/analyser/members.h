// SPDX-License-Identifier: GPL-2.0-or-later
// Finds a class's members by offset and by name, also those of its bases.

#pragma once

#include "analyser/entries.h"

typedef struct {
   Entry entry;     // missing if there is none
   Entry owner;     // the class, base or variant that declares it
   uint64_t offset; // in the class that was asked about
   bool is_last;    // nothing follows it, so an array may run past its stated length
} Member;

// The one member that has the word at the offset. There is none if several share it, as in a union.
// Only in a complete object, which is no base of another, is it known where the virtual bases are.
Member member_at(Entry class, uint64_t offset, bool is_complete);

// The nearest member with one of the names "a|b|c", in the class or inside its members.
Member member_named(Entry class, const char* names);

// The nearest class with one of the names: the class itself, a base, or the type of a member.
Entry member_class_named(Entry class, const char* names);

// Whether a base's member shares its name with another member of the class or of its bases.
bool member_is_hidden(Member member, Entry class);

bool class_has_virtual_table(Entry class);
bool class_points_to_itself(Entry class);
