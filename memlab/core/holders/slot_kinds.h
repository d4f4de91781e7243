// SPDX-License-Identifier: GPL-2.0-or-later
// What a word in a shape can be. The analyser includes this too, so that both ends of the protocol agree.

#pragma once

typedef enum {
   SLOT_UNKNOWN,   // the shape says nothing about this offset
   SLOT_ARRAY,     // ask the shape of the elements
   SLOT_DATA,      // a member that is no pointer by its type, such as a number or a union
   SLOT_POINTER,   // a plain pointer or reference
   SLOT_OWNER,     // a smart pointer that alone owns its object
   SLOT_SHARER,    // one that counts references
   SLOT_COMPANION, // the count of the smart pointer in the word before
   SLOT_CONTAINER, // leads from a container to its insides
   SLOT_INSIDE,    // leads from one part of a container's insides to another
   SLOT_BORROWER,  // an iterator, a view or a weak pointer
   SLOT_DEAD,      // holds no pointer, whatever it looks like
} SlotKind;

// As an answer spells them.
static const char* const slot_kind_names[] = {[SLOT_UNKNOWN] = "",
   [SLOT_ARRAY] = "array",
   [SLOT_DATA] = "data",
   [SLOT_POINTER] = "pointer",
   [SLOT_OWNER] = "owner",
   [SLOT_SHARER] = "sharer",
   [SLOT_COMPANION] = "companion",
   [SLOT_CONTAINER] = "container",
   [SLOT_INSIDE] = "inside",
   [SLOT_BORROWER] = "borrower",
   [SLOT_DEAD] = "dead"};

enum { MAX_GUARDS = 4 };
