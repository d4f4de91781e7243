// SPDX-License-Identifier: GPL-2.0-or-later
// A plugin that allocates, or has another plugin do so. Builds of it differ only in the function's name.
// lint-flags: -DENTRY=entry
#include <stddef.h>
#include <stdlib.h>

typedef void* Entry(size_t size, void* inner);

void* ENTRY(size_t size, void* inner)
{
   return inner ? ((Entry*)inner)(size, NULL) : malloc(size);
}

Entry* const entry_point = ENTRY;
