// SPDX-License-Identifier: GPL-2.0-or-later
// What a walk asks of the table of objects.

#pragma once

#include "image/unwinding/step.h"

void objects_start(void);

// For Unwinder. It enters the object if that is new.
Bool objects_find_tables(Unwinder* unwinder, Addr address, UnwindTables* tables);

// Tells apart stacks that have the same addresses, but in different files.
ULong objects_tenants_of(const Addr* ips, UInt n_ips);

extern Addr objects_own_start, objects_own_size;

ALWAYS_INLINE Bool objects_is_recorder(Addr ip)
{
   return ip - objects_own_start < objects_own_size;
}
