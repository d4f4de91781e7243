// SPDX-License-Identifier: GPL-2.0-or-later
// The values of memlab's command-line options. options.c has their names, defaults and help.

#pragma once

#include "core/accounts/clock.h"
#include "core/support/text.h"
#include "core/support/vector.h"
#include "core/verdicts.h"
#include "platform/range_map.h"

// The members of each enum are in the order of their words in options.c.

typedef enum { LEAK_CHECK_NO, LEAK_CHECK_SUMMARY, LEAK_CHECK_YES, LEAK_CHECK_FULL } LeakCheck;
typedef enum { RESOLUTION_LOW, RESOLUTION_MEDIUM, RESOLUTION_HIGH } Resolution;
typedef enum { KEEP_ALLOC, KEEP_FREE, KEEP_ALLOC_AND_FREE, KEEP_ALLOC_THEN_FREE, KEEP_NONE } KeptStacks;

typedef enum {
   REMEDY_DEAD_STACK,
   REMEDY_CLEAR_FRAMES,
   REMEDY_CLEAR_BLOCKS,
   REMEDY_GAPS,
   REMEDY_FREED_CHUNKS
} Remedy;

// An output file. The user's own choice must be writable; a default need not be.
typedef struct {
   const HChar* option;
   const HChar* pattern;
   Bool named_by_user;
} OutputOption;

enum { NO_FILL = -1 };

typedef struct {
   UInt leak_check; // LeakCheck
   UInt show_leak_kinds;
   UInt errors_for_leak_kinds;
   UInt heuristics;
   UInt leak_resolution;  // Resolution
   UInt keep_stacktraces; // KeptStacks
   Bool xtree_leak;
   OutputOption xtree_leak_file;
   RangeMap ignored_ranges;
   ULong freelist_volume;
   ULong freelist_big_blocks;
   Int malloc_fill;
   Int free_fill;
   Bool show_mismatched_frees;

   Bool heap;
   UInt heap_admin;
   Bool stacks;
   Bool pages_as_heap;
   UInt depth;
   Texts alloc_fns;
   Texts ignore_fns;
   double threshold;
   double peak_inaccuracy;
   UInt time_unit; // TimeUnit
   UInt detailed_frequency;
   UInt max_snapshots;
   OutputOption massif_file;

   OutputOption profile_file;
   OutputOption xtree_memory_file;

   UInt remedies;
   Bool check_unwind;
   Bool native_strings;
   Bool tight_code;

   Texts given;                // all that reached the tool, as typed
   Texts given_about_accesses; // memcheck's, which have no effect here
} Options;

extern Options options;

// Sets the defaults and registers the parser with Valgrind.
void options_register(void);

// Checks the options against each other, once all are known.
void options_finish(void);

// False under -q and --xml=yes, where the log has only errors and warnings.
Bool options_allow_remarks(void);
