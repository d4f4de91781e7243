// SPDX-License-Identifier: GPL-2.0-or-later
// Makes a running program call the hooks, and puts its own functions back.
//
// Two things change. Each slot that the loader has filled with a real function gets the hook. And the symbol
// that defines the function gets the hook's address, so the loader itself binds all later calls to the hook:
// those that are bound lazily, and those of libraries that are loaded meanwhile, even in their constructors.

#pragma once

#include "native/hooks/hooks.h"
#include "native/lifetime/lifetime.h"

// On a thread of the program. Finds the hooks and their definitions, and changes nothing. Gives NULL, or why
// the program's allocations cannot be seen.
const HChar* redirection_prepare(void);

// On the same thread. Starts the recording, and then puts the hooks in. Gives NULL, or why either has failed.
const HChar* redirection_begin(const Attachment* attachment);

// No other thread may run meanwhile. False, with nothing done, if one of them is changing the loader's list
// or is still in redirection_begin.
Bool redirection_end(void);
