// SPDX-License-Identifier: GPL-2.0-or-later
// A library that loses 10 bytes each time that it is called.

#include <stdlib.h>

static void* volatile sink;

void plugin_lose(void)
{
   sink = malloc(10);
   sink = NULL;
}
