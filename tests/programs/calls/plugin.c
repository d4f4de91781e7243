// SPDX-License-Identifier: GPL-2.0-or-later
// A library whose function has the name that it is built with.
// lint-flags: -DNAME=plugin

#include <stdlib.h>

static void* volatile kept;

static void NAME(void)
{
   kept = malloc(40); // the plugin's leak
}

void (*const plugin_entry)(void) = NAME;
