// SPDX-License-Identifier: GPL-2.0-or-later
// The options that all hosts have. One row gives an option's parsing, its default and its --help.

#include "common/options/options.h"

Options options = {.malloc_fill = NO_FILL, .free_fill = NO_FILL};

static const HChar* switch_shown_kinds(const HChar* text, UInt on_for_yes, UInt off_for_no)
{
   if (text_equals(text, "yes"))
      options.show_leak_kinds |= on_for_yes;
   else if (text_equals(text, "no"))
      options.show_leak_kinds &= ~off_for_no;
   else
      return "yes or no";
   return NULL;
}

static const HChar* parse_show_reachable(const HChar* text, void* value)
{
   return switch_shown_kinds(text, SET_OF(N_LEAK_KINDS) - 1, SET_OF(LEAK_REACHABLE));
}

static const HChar* parse_show_possible(const HChar* text, void* value)
{
   return switch_shown_kinds(text, SET_OF(LEAK_POSSIBLE), SET_OF(LEAK_POSSIBLE));
}

static const HChar* parse_ranges(const HChar* text, void* value)
{
   do {
      ULong first;
      ULong last;
      text = text_starts_with(text, "0x") ? option_parse_hex(text, &first) : NULL;
      text = text && text_starts_with(text, "-0x") ? option_parse_hex(text + 1, &last) : NULL;
      if (!text || first > last || (*text && *text != ','))
         return "ranges such as 0x1000-0x1fff,0x8000-0x8fff";
      vector_push(&options.ignored_ranges, (IgnoredRange){first, last});
   } while (*text++);
   return NULL;
}

// clang-format off
const Option leak_options[] = {
   {"--leak-check", OPTION_CHOICE, &options.leak_check, "full", "search for leaks at exit?",
      "no,summary,yes,full", .dynamic = True},
   {"--show-leak-kinds", OPTION_SET, &options.show_leak_kinds, "definite,possible", "which leak kinds to show",
      LEAK_KIND_WORDS, .dynamic = True},
   {"--errors-for-leak-kinds", OPTION_SET, &options.errors_for_leak_kinds, "definite,possible",
      "which leak kinds are errors", LEAK_KIND_WORDS, .dynamic = True},
   {"--show-reachable", OPTION_CUSTOM, NULL, NULL, "yes shows all four kinds; no hides reachable blocks",
      "no|yes", .dynamic = True, .parse = parse_show_reachable},
   {"--show-possibly-lost", OPTION_CUSTOM, NULL, NULL, "show possibly lost blocks?",
      "no|yes", .dynamic = True, .parse = parse_show_possible},
   {"--leak-check-heuristics", OPTION_SET, &options.heuristics, "all",
      "what keeps a block reachable besides a pointer to its start", HEURISTIC_WORDS, .dynamic = True},
   {"--leak-resolution", OPTION_CHOICE, &options.leak_resolution, "high",
      "merge loss records on 2, 4 or all frames", "low,med,high"},
   {"--xtree-leak", OPTION_FLAG, &options.xtree_leak, "no", "write the loss records as an xtree file instead?"},
   {"--xtree-leak-file", OPTION_OUTPUT, &options.xtree_leak_file, "xtleak.kcg.%p", "that file"},
   {"--ignore-ranges", OPTION_CUSTOM, NULL, NULL, "look for no pointers at these addresses",
      "0xA-0xB,...", .dynamic = True, .parse = parse_ranges},
   {0},
};

const Option profile_options[] = {
   {"--memlab-out-file", OPTION_OUTPUT, &options.profile_file, "memlab.out.%p", "the profile for the memlab command"},
   {"--massif-out-file", OPTION_OUTPUT, &options.massif_file, "massif.out.%p", "the snapshots for ms_print"},
   {"--xtree-memory-file", OPTION_OUTPUT, &options.xtree_memory_file, "xtmemory.kcg.%p", NULL},
   {"--depth", OPTION_NUMBER, &options.depth, "128", "frames to keep for each stack", .low = 1, .high = 200},
   {"--alloc-fn", OPTION_TEXTS, &options.alloc_fns, NULL,
      "charge its allocations to its caller; * and ? are wildcards", "<function>"},
   {"--heap", OPTION_FLAG, &options.heap, "yes", "show heap blocks in the massif file?"},
   {"--heap-admin", OPTION_NUMBER, &options.heap_admin, "8", "allocator overhead to assume for each block",
      .high = 1024},
   {"--threshold", OPTION_PERCENT, &options.threshold, "1.0", "fold smaller entries of the massif trees"},
   {"--peak-inaccuracy", OPTION_PERCENT, &options.peak_inaccuracy, NULL, "accepted; the peak is always exact"},
   {"--detailed-freq", OPTION_NUMBER, &options.detailed_frequency, "10", "every Nth snapshot has a tree",
      .low = 1, .high = 1000000},
   {"--max-snapshots", OPTION_NUMBER, &options.max_snapshots, "100", "the most snapshots to keep",
      .low = 10, .high = 1000},
   {0},
};

const Option holder_options[] = {
   {"--holders", OPTION_NUMBER, &options.holders, "5", "how many holders the log names; 0 skips their analysis",
      .high = 1000},
   {"--holders-at", OPTION_CHOICE, &options.holders_at, "exit", "when to look who holds the memory", "exit,peak"},
   {0},
};
// clang-format on
