// SPDX-License-Identifier: GPL-2.0-or-later
// Where globals are declared, and what their members are called.
//
// Valgrind reads such facts only under --read-var-info=yes, for every variable and at great cost. This looks
// up just the few that hold memory, once each.

#pragma once

#include "core/holders/owners.h"

// Asks for a root's declaration, if it is a global. One look-up then serves all, with one pass over each
// file.
void declarations_want(const RootName* root);
void declarations_look_up(void);

// NULL if it was never asked for.
const Declaration* declarations_get(Addr address, const HChar* symbol);
