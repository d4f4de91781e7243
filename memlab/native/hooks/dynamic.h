// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the dynamic symbols of the loaded objects. Unlike dlsym, this never allocates, so it
// works in the first call of malloc. The loader's list of objects must not change meanwhile.

#pragma once

#include <link.h>

#include "core/base.h"

typedef ElfW(Sym) DynamicSymbol;

typedef struct {
   const struct link_map* record;
   Addr bias;
   DynamicSymbol* symbols;
   const HChar* names;
   const UInt *gnu_hash, *old_hash;
   const UShort* versions;
} DynamicObject;

// Zero `object` first. The objects come in the order in which the loader searches them, without our own.
Bool dynamic_next(DynamicObject* object);

ALWAYS_INLINE Bool dynamic_is_executable(const DynamicObject* object)
{
   return object->record->l_prev == NULL;
}

// The object's own definition of a function, in its default version; or NULL.
DynamicSymbol* dynamic_find(const DynamicObject* object, const HChar* name);

// The first object that defines it. With `is_after_us`, the objects before our own are passed over.
DynamicSymbol* dynamic_find_first(const HChar* name, Bool is_after_us, DynamicObject* object);

void* dynamic_address(const DynamicObject* object, const DynamicSymbol* symbol);

UInt dynamic_count_symbols(const DynamicObject* object);

Bool dynamic_defines_function(const DynamicSymbol* symbol);

// Each word into which the loader puts the address of a symbol.
typedef void (*SlotVisitor)(
   const DynamicObject* object, const DynamicSymbol* symbol, Addr* slot, void* context);

void dynamic_visit_slots(const DynamicObject* object, SlotVisitor visit, void* context);

// Writes a word of the object, also in a page that is read-only. False if the system forbids that.
Bool dynamic_write(const DynamicObject* object, Addr* place, Addr value);

// The addresses of the object's code.
void dynamic_code_range(const DynamicObject* object, Addr* start, Addr* end);
