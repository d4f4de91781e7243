// SPDX-License-Identifier: GPL-2.0-or-later
// The executable and the libraries that stacks have led through, also those that are unloaded now.
//
// An object is entered at the start, or when a walk first meets it. Nothing here takes a lock or calls the
// loader.

#pragma once

#include "core/base.h"

#define OBJECT_STILL_LOADED (~0U)

typedef struct {
   const HChar* path;     // absolute; or the kernel's name for the vDSO
   const HChar* build_id; // in hexadecimal; empty if it has none
   Addr bias;
   Addr code_start, code_end;
   UInt first_epoch, last_epoch; // it was there in both, and in all between
} LoadedObject;

// The table only grows, and of an entry only `last_epoch` ever changes. An entry is NULL while another thread
// fills it in. Two threads that meet an object at the same instant may both enter it.
UInt objects_count(void);
const LoadedObject* objects_get(UInt number);

// Counts the objects that were unloaded so far.
extern UInt objects_epoch __attribute__((visibility("hidden")));

// Call it in `free`, before the block is freed, if objects_is_loader(the return address). The loader frees an
// object's record while it still holds its lock, so no other object can have taken the addresses yet.
void objects_loader_frees(const void* block);

extern Addr objects_loader_start, objects_loader_size;

ALWAYS_INLINE Bool objects_is_loader(Addr ip)
{
   return ip - objects_loader_start < objects_loader_size;
}

// Where the loader's frees are not seen, as after an attach, call this after each dlclose.
void objects_check_all(void);
