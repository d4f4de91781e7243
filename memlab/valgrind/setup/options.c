// SPDX-License-Identifier: GPL-2.0-or-later
// Hands memlab's options to Valgrind's parser, and has those that only make sense under Valgrind.

#include "setup/options.h"

#include "platform/internals.h"
#include "setup/feature.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_options.h"
#include "pub_tool_replacemalloc.h"
#include "pub_tool_tooliface.h"

static const HChar* parse_fill(const HChar* text, void* value)
{
   ULong byte;
   text = option_parse_hex(text, &byte);
   if (!text || *text || byte > 0xFF)
      return "a hexadecimal byte from 00 to FF";
   *(Int*)value = (Int)byte;
   return NULL;
}

static const HChar* parse_range_below_sp(const HChar* text, void* value)
{
   UInt far;
   UInt near;
   Bool valid = VG_(parse_UInt)(&text, &far) && *text++ == '-' && VG_(parse_UInt)(&text, &near) && !*text;
   return valid && far > near ? NULL : "two offsets such as 8192-8189";
}

static const HChar* refuse_without_native(const HChar* text, void* value)
{
   return "the native recorder: use 'memlab run --native'";
}

// clang-format off
static const Option own_leak_options[] = {
   {"--keep-stacktraces", OPTION_CHOICE, &options.keep_stacktraces, "alloc",
      "which stacks to keep for error reports", "alloc,free,alloc-and-free,alloc-then-free,none"},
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

static const Option own_profile_options[] = {
   {"--ignore-fn", OPTION_TEXTS, &options.ignore_fns, NULL,
      "leave its allocations out of the heap profile", "<function>"},
   {"--stacks", OPTION_FLAG, &options.stacks, "no", "measure the stacks too? Slow"},
   {"--pages-as-heap", OPTION_FLAG, &options.pages_as_heap, "no", "profile mapped pages instead of blocks?"},
   {"--time-unit", OPTION_CHOICE, &options.time_unit, "i",
      "instructions, milliseconds, or bytes allocated and freed", "i,ms,B"},
   {"--sample", OPTION_CUSTOM, .parse = refuse_without_native},
   {"--cpu-profile", OPTION_CUSTOM, .parse = refuse_without_native},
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

static const Option* const own_tables[] = {
   leak_options, own_leak_options, profile_options, own_profile_options, debug_options, access_options};

// Gives the row that `argument` names, having stored or refused its value; or NULL.
static const Option* option_table_parse(const Option* table, const HChar* argument)
{
   for (const Option* option = table; option->name; option++) {
      // This also lists the dynamic options for --help-dyn-options, and refuses the others at run time.
      if (!VG_(check_clom)(
             option->dynamic ? cloPD : cloP, argument, option->name, option_is_named(option, argument)))
         continue;
      const HChar* wanted = option_store(option, argument);
      if (wanted)
         VG_(fmsg_bad_option)(argument, "%s needs %s\n", option->name, wanted);
      return option;
   }
   return NULL;
}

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

static void print_line(const HChar* line)
{
   VG_(printf)("%s\n", line);
}

// `more` may be NULL.
static void print_group(const HChar* title, const Option* table, const Option* more)
{
   VG_(printf)("   %s:\n", title);
   option_table_print_help(table, print_line);
   if (more)
      option_table_print_help(more, print_line);
   VG_(printf)("\n");
}

static void print_help(void)
{
   print_group("leak checking", leak_options, own_leak_options);
   print_group("heap profile", profile_options, own_profile_options);
   for (const Feature* const* feature = all_features; *feature; feature++)
      if ((*feature)->options)
         print_group((*feature)->title, (*feature)->options, NULL);
   VG_(printf)("    The core's --alignment and --redzone-size apply too, whatever it says of them above.\n");
}

static void print_debug_help(void)
{
   option_table_print_help(debug_options, print_line);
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

void option_refuse(const HChar* option, const HChar* format, ...)
{
   HChar reason[2 * 4096];
   va_list arguments;
   va_start(arguments, format);
   VG_(vsnprintf)(reason, sizeof reason, format, arguments);
   va_end(arguments);
   VG_(fmsg)("Bad option: %s\n", option);
   VG_(fmsg)("%s\n", reason);
   VG_(exit)(1);
}
