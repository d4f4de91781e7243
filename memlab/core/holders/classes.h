// SPDX-License-Identifier: GPL-2.0-or-later
// Tells an object's C++ class from its first word.

#pragma once

#include "core/holders/study.h"

// The interned name of the class whose table of virtual functions the word points into, or NULL.
const HChar* class_of_first_word(Study* study, UWord word);

// Whether it is the name of a shared_ptr's control block. It may be NULL.
Bool class_is_reference_count(const HChar* name);
