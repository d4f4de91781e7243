// SPDX-License-Identifier: GPL-2.0-or-later
// Tells an object's C++ class from its first word.

#pragma once

#include "core/holders/study.h"

// What a pointer to a virtual table says about the object that has it.
typedef struct {
   const HChar* name;   // for people
   const HChar* symbol; // mangled, as in its type information
   UWord offset;        // of the pointer in the object
   const Binary* binary;
   Shape* shape;       // if the debug information has the class
   UWord object_start; // where the shape starts; not 0 in a block from make_shared
} Class;

// The class whose table of virtual functions the word points into, or NULL. It lasts for the run.
const Class* class_of_word(Study* study, UWord word);

static inline const HChar* class_of_first_word(Study* study, UWord word)
{
   const Class* class = class_of_word(study, word);
   return class ? class->name : NULL;
}

// The same after the analysis, for a word that it has seen.
const HChar* class_known_by_word(const WordMap* class_by_word, UWord word);

// Whether it is the name of a shared_ptr's control block. It may be NULL.
Bool class_is_reference_count(const HChar* name);
