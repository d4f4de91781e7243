// SPDX-License-Identifier: GPL-2.0-or-later
// The values of the options that memlab's hosts have in common. options.c has their names, defaults and help.

#pragma once

#include "common/options/option_table.h"
#include "core/accounts/clock.h"
#include "core/support/text.h"
#include "core/support/vector.h"
#include "core/verdicts.h"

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

typedef enum { HOLDERS_AT_EXIT, HOLDERS_AT_PEAK } HoldersMoment;

typedef struct {
   Addr first, last;
} IgnoredRange;

enum { NO_FILL = -1 };

// It also has the options that only the Valgrind tool offers. Elsewhere those stay 0.
typedef struct {
   UInt leak_check; // LeakCheck
   UInt show_leak_kinds;
   UInt errors_for_leak_kinds;
   UInt heuristics;
   UInt leak_resolution;  // Resolution
   UInt keep_stacktraces; // KeptStacks
   Bool xtree_leak;
   OutputOption xtree_leak_file;
   VECTOR(IgnoredRange) ignored_ranges;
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

   UInt holders;
   UInt holders_at; // HoldersMoment

   UInt remedies;
   Bool check_unwind;
   Bool native_strings;
   Bool tight_code;

   Texts given;                // all that reached the tool, as typed
   Texts given_about_accesses; // memcheck's, which have no effect here
} Options;

extern Options options;

extern const Option leak_options[], profile_options[], holder_options[];

// Each host has its own. False under -q and --xml=yes, where the log has only errors and warnings.
Bool options_allow_remarks(void);
