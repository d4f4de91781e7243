// SPDX-License-Identifier: GPL-2.0-or-later
// Tells an object's C++ class from its first word.

#pragma once

#include "platform/host.h"

// Call it each time that the program has run, since it may have unloaded a library; and
// scanning_prepare too.
void classes_prepare(void);

// The interned name of the class whose table of virtual functions the word points into, or NULL.
const HChar* class_of_first_word(UWord word);
