// SPDX-License-Identifier: GPL-2.0-or-later
// Tells which function each code address belongs to. Names and lines are looked up only for a report.

#pragma once

#include "core/writers/callgrind.h"
#include "setup/options.h"

typedef struct {
   const HChar* file; // interned; NULL where unknown
   UInt line;
} SourceLine;

typedef struct Function {
   Addr start;
   SizeT size;          // 0 if neither a symbol nor the unwind tables give its bounds
   const HChar* symbol; // mangled. NULL if it has none, or is unloaded
   Bool is_passage;     // a call goes on through it, as through the dynamic linker's resolver
   Bool starts_flows;   // when control last landed in it, that was in no known frame
   Bool toggles;        // named by --toggle-collect
   Bool is_unloaded;
   Bool is_described;
   CostFunction description;
   UInt first_line;
   WordMap kept_lines; // once unloaded: from an address to its SourceLine
   UInt node;          // for the report that is being built
   // The heads of counters.c's lists, so that an unloading need not search the records of all time.
   struct Stretch* stretches;
   struct CallSite* sites;
   struct Edge* calls_to_it;
} Function;

// Stands for the stubs of all procedure linkage tables. Reports charge it to its callers.
extern Function linkage_stubs;

// Stands for the kernel, which calls signal handlers. Reports leave it out.
extern Function outside;

void functions_start(const Texts* toggled_names);

// Code without known bounds is taken to belong to the function that first reaches it without a call. That is
// `from`, which is NULL for a call.
Function* function_at(Addr address, Function* from);

static inline Bool function_holds(const Function* function, Addr address)
{
   return address - function->start < function->size;
}

const CostFunction* function_describe(Function* function);
SourceLine function_line(const Function* function, Addr address);

// An object is being unloaded. `prepare` gets each of its functions, to keep the lines that a report will ask
// for.
typedef void (*FunctionAction)(Function* function);
void functions_retire(Addr start, Addr end, FunctionAction prepare);
void function_keep_line(Function* function, Addr address);
