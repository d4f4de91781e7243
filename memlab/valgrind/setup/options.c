// SPDX-License-Identifier: GPL-2.0-or-later
// memlab's command-line options: one row gives an option's parsing, its default and its --help.

#include "setup/options.h"

#include "platform/internals.h"
#include "setup/feature.h"
#include "setup/option_table.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_options.h"
#include "pub_tool_replacemalloc.h"
#include "pub_tool_tooliface.h"

Options options = {.malloc_fill = NO_FILL, .free_fill = NO_FILL};

static const HChar* switch_shown_kinds(const HChar* text, UInt on_for_yes, UInt off_for_no)
{
   if (VG_(strcmp)(text, "yes") == 0)
      options.show_leak_kinds |= on_for_yes;
   else if (VG_(strcmp)(text, "no") == 0)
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

static const HChar* parse_fill(const HChar* text, void* value)
{
   HChar* end;
   Long byte = VG_(strtoll16)(text, &end);
   if (end == text || *end || end - text > 16 || byte < 0 || byte > 0xFF)
      return "a hexadecimal byte from 00 to FF";
   *(Int*)value = (Int)byte;
   return NULL;
}

static const HChar* parse_ranges(const HChar* text, void* value)
{
   do {
      Addr first;
      Addr last;
      if (!VG_(parse_Addr)(&text, &first) || *text++ != '-' ||
             !VG_(parse_Addr)(&text, &last) || first > last || (*text && *text != ','))
         return "ranges such as 0x1000-0x1fff,0x8000-0x8fff";
      range_map_add(value, first, MAX_OF(last, last + 1));
   } while (*text++);
   return NULL;
}

static const HChar* parse_range_below_sp(const HChar* text, void* value)
{
   UInt far;
   UInt near;
   Bool valid = VG_(parse_UInt)(&text, &far) && *text++ == '-' && VG_(parse_UInt)(&text, &near) && !*text;
   return valid && far > near ? NULL : "two offsets such as 8192-8189";
}

// clang-format off
static const Option leak_options[] = {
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
   {"--keep-stacktraces", OPTION_CHOICE, &options.keep_stacktraces, "alloc",
      "which stacks to keep for error reports", "alloc,free,alloc-and-free,alloc-then-free,none"},
   {"--xtree-leak", OPTION_FLAG, &options.xtree_leak, "no", "write the loss records as an xtree file instead?"},
   {"--xtree-leak-file", OPTION_OUTPUT, &options.xtree_leak_file, "xtleak.kcg.%p", "that file"},
   {"--ignore-ranges", OPTION_CUSTOM, &options.ignored_ranges, NULL, "look for no pointers at these addresses",
      "0xA-0xB,...", .dynamic = True, .parse = parse_ranges},
   {"--freelist-vol", OPTION_SIZE, &options.freelist_volume, "20000000",
      "freed bytes to hold back from reuse", .dynamic = True},
   {"--freelist-big-blocks", OPTION_SIZE, &options.freelist_big_blocks, "1000000",
      "blocks this big are held back apart from the rest", .dynamic = True},
   {"--malloc-fill", OPTION_CUSTOM, &options.malloc_fill, NULL, "fill new blocks with this byte",
      "<hex>", .parse = parse_fill},
   {"--free-fill", OPTION_CUSTOM, &options.free_fill, NULL, "fill freed blocks with this byte",
      "<hex>", .parse = parse_fill},
   {"--show-mismatched-frees", OPTION_FLAG, &options.show_mismatched_frees, "yes",
      "report a free that does not match its allocator?", .dynamic = True},
   {0},
};

static const Option profile_options[] = {
   {"--memlab-out-file", OPTION_OUTPUT, &options.profile_file, "memlab.out.%p", "the profile for the memlab command"},
   {"--massif-out-file", OPTION_OUTPUT, &options.massif_file, "massif.out.%p", "the snapshots for ms_print"},
   {"--xtree-memory-file", OPTION_OUTPUT, &options.xtree_memory_file, "xtmemory.kcg.%p", NULL},
   {"--depth", OPTION_NUMBER, &options.depth, "128", "frames to keep for each stack", .low = 1, .high = 200},
   {"--alloc-fn", OPTION_TEXTS, &options.alloc_fns, NULL,
      "charge its allocations to its caller; * and ? are wildcards", "<function>"},
   {"--ignore-fn", OPTION_TEXTS, &options.ignore_fns, NULL,
      "leave its allocations out of the heap profile", "<function>"},
   {"--heap", OPTION_FLAG, &options.heap, "yes", "show heap blocks in the massif file?"},
   {"--heap-admin", OPTION_NUMBER, &options.heap_admin, "8", "allocator overhead to assume for each block",
      .high = 1024},
   {"--stacks", OPTION_FLAG, &options.stacks, "no", "measure the stacks too? Slow"},
   {"--pages-as-heap", OPTION_FLAG, &options.pages_as_heap, "no", "profile mapped pages instead of blocks?"},
   {"--threshold", OPTION_PERCENT, &options.threshold, "1.0", "fold smaller entries of the massif trees"},
   {"--peak-inaccuracy", OPTION_PERCENT, &options.peak_inaccuracy, NULL, "accepted; the peak is always exact"},
   {"--time-unit", OPTION_CHOICE, &options.time_unit, "i",
      "instructions, milliseconds, or bytes allocated and freed", "i,ms,B"},
   {"--detailed-freq", OPTION_NUMBER, &options.detailed_frequency, "10", "every Nth snapshot has a tree",
      .low = 1, .high = 1000000},
   {"--max-snapshots", OPTION_NUMBER, &options.max_snapshots, "100", "the most snapshots to keep",
      .low = 10, .high = 1000},
   {0},
};

static const Option debug_options[] = {
   {"--remedies", OPTION_SET, &options.remedies, "all", "which remedies for stale pointers to use",
      "dead-stack,clear-frames,clear-blocks,gaps,freed-chunks"},
   {"--native-strings", OPTION_FLAG, &options.native_strings, "yes", "run memcpy and its kin natively?"},
   {"--tight-code", OPTION_FLAG, &options.tight_code, "yes", "shorten the translated code on amd64?"},
   {"--check-unwind", OPTION_FLAG, &options.check_unwind, "no", "check every stack against the core's unwinder?"},
   {0},
};

// Memcheck's options about reads and writes. Their values are checked and then dropped.
static Bool unused_flag;
static UInt unused_choice;
static const Option access_options[] = {
   {"--track-origins", OPTION_FLAG, &unused_flag},
   {"--undef-value-errors", OPTION_FLAG, &unused_flag},
   {"--partial-loads-ok", OPTION_FLAG, &unused_flag, .dynamic = True},
   {"--workaround-gcc296-bugs", OPTION_FLAG, &unused_flag, .dynamic = True},
   {"--show-realloc-size-zero", OPTION_FLAG, &unused_flag, .dynamic = True},
   {"--expensive-definedness-checks", OPTION_CHOICE, &unused_choice, .words = "no,auto,yes"},
   {"--ignore-range-below-sp", OPTION_CUSTOM, .dynamic = True, .parse = parse_range_below_sp},
   {0},
};
// clang-format on

static const Option* const own_tables[] = {leak_options, profile_options, debug_options, access_options};

static Bool parse_in(const Option* table, const HChar* argument)
{
   const Option* option = option_table_parse(table, argument);
   if (option && table == access_options)
      vector_push(&options.given_about_accesses, option->name);
   if (option && !option->internal)
      vector_push(&options.given, VG_(strdup)("memlab.option", argument));
   return option != NULL;
}

static Bool parse_option(const HChar* argument)
{
   for (UInt i = 0; i < COUNT_OF(own_tables); i++)
      if (parse_in(own_tables[i], argument))
         return True;
   for (const Feature* const* feature = all_features; *feature; feature++)
      if ((*feature)->options && parse_in((*feature)->options, argument))
         return True;
   return VG_(replacement_malloc_process_cmd_line_option)(argument);
}

static void print_group(const HChar* title, const Option* table)
{
   VG_(printf)("   %s:\n", title);
   option_table_print_help(table);
   VG_(printf)("\n");
}

static void print_help(void)
{
   print_group("leak checking", leak_options);
   print_group("heap profile", profile_options);
   for (const Feature* const* feature = all_features; *feature; feature++)
      if ((*feature)->options)
         print_group((*feature)->title, (*feature)->options);
   VG_(printf)("    The core's --alignment and --redzone-size apply too, whatever it says of them above.\n");
}

static void print_debug_help(void)
{
   option_table_print_help(debug_options);
}

// Valgrind drops "--memcheck:x" under any other tool, and that is how a .valgrindrc is written.
static void adopt_prefixed_option(const HChar** argument)
{
   static const HChar* const prefixes[] = {"--memlab:", "--memcheck:", "--massif:"};
   for (UInt i = 0; i < COUNT_OF(prefixes); i++) {
      SizeT length = VG_(strlen)(prefixes[i]);
      if (VG_(strncmp)(*argument, prefixes[i], length) == 0) {
         HChar* plain = VG_(strdup)("memlab.option", *argument + length - 2);
         plain[0] = plain[1] = '-';
         *argument = plain;
      }
   }
}

void options_register(void)
{
   for (UInt i = 0; i < COUNT_OF(own_tables); i++)
      option_table_set_defaults(own_tables[i]);
   for (const Feature* const* feature = all_features; *feature; feature++)
      if ((*feature)->options)
         option_table_set_defaults((*feature)->options);
   VG_(needs_command_line_options)(parse_option, print_help, print_debug_help);

   // Valgrind's options whose defaults differ here. The command line is read afterwards and still decides.
   VG_(clo_read_inline_info) = True;
   VG_(clo_keep_debuginfo) = True;

   for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_valgrind)); i++) {
      const HChar** argument = VG_(indexXA)(VG_(args_for_valgrind), i);
      adopt_prefixed_option(argument);
      // Valgrind writes the XML preamble before the tool gets control again.
      if (VG_(strncmp)(*argument, "--xml=", 6) == 0)
         VG_(clo_toolname) = VG_(strcmp)(*argument + 6, "yes") == 0 ? "memcheck" : "memlab";
   }
}

void options_finish(void)
{
   if (VG_(clo_xml))
      options.leak_check = LEAK_CHECK_FULL;
   if (options.pages_as_heap) {
      if (options.stacks)
         option_refuse(
            "--pages-as-heap=yes", "It cannot be used with --stacks=yes: the pages include the stacks.");
      options.heap_admin = 0;
   }
   if (options.given_about_accesses.count > 0 && VG_(clo_verbosity) > 0) {
      VG_(umsg)("memlab does not check memory accesses, so these options have no effect:");
      vector_for_each (name, &options.given_about_accesses)
         VG_(umsg)(" %s", *name);
      VG_(umsg)("\n");
   }
}

Bool options_allow_remarks(void)
{
   return VG_(clo_verbosity) > 0 && !VG_(clo_xml);
}
