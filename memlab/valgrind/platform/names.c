// SPDX-License-Identifier: GPL-2.0-or-later
// The tool's one table of interned strings.

#include "platform/names.h"

Names all_names;

const HChar* name_intern(const HChar* text)
{
   return names_intern(&all_names, text);
}
