// SPDX-License-Identifier: GPL-2.0-or-later
// A library that leaks from its code, keeps one block in its data and one in thread-local storage.
#include "dropin.h"

static void* volatile kept;
static __thread void* volatile kept_by_thread;

FRAME void plugin_work(void)
{
   used(malloc(601));
   kept = malloc(602);
   kept_by_thread = malloc(603);
}
