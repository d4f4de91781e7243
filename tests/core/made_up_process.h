// SPDX-License-Identifier: GPL-2.0-or-later
// A host whose process exists only as tables. Its addresses are not mapped in the test, so the core crashes
// if it uses one as a pointer. Each span is an allocation of its own, so ASan sees a read beyond it or after
// its visit.

#pragma once

#include "core/holders/analysis.h"

enum { WORD = sizeof(UWord) };

typedef enum { AREA_CODE, AREA_CONSTANTS, AREA_GLOBAL, AREA_STACK, AREA_BLOCK } AreaKind;

typedef struct {
   AreaKind kind;
   Addr start;
   SizeT size;
   UWord* words;
   const HChar* name; // of a global
   Site* site;        // of a block
} Area;

// An area's index is also its id as a block, so the ids have gaps.
typedef struct {
   View view;
   Owners owners;
   Ledger ledger;
   Names names;
   Symbols symbols;
   VECTOR(Area) areas; // by address
   SizeT n_bytes_used;
   UWord in_register, in_kernel;
   LeakSearch search;
   LossRecords records;
   Origins origins;
} MadeUpProcess;

MadeUpProcess* process_new(void);
void process_delete(MadeUpProcess* process);

// A stack of two frames. The function at the inner one is called "make" and the number.
Site* process_site(MadeUpProcess* process, Heap* heap, UInt number, UInt caller);

// These give the address of zeroed memory.
Addr process_map(MadeUpProcess* process, AreaKind kind, SizeT size, const HChar* name);
Addr process_malloc(MadeUpProcess* process, SizeT size, UInt site_number);

void process_store(MadeUpProcess* process, Addr address, UWord value);
void process_store_bytes(MadeUpProcess* process, Addr address, const void* bytes, SizeT count);

// An object's first word, for a class with this mangled name and with run-time type information.
UWord process_vtable(MadeUpProcess* process, const HChar* mangled);

// Searches, and makes the loss records.
void process_search(MadeUpProcess* process, UInt heuristics);
BlockId process_id_of(const MadeUpProcess* process, Addr address);
LeakKind process_verdict(const MadeUpProcess* process, Addr address);

// After a search.
Holders process_holders(MadeUpProcess* process);
