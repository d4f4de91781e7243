// SPDX-License-Identifier: GPL-2.0-or-later
// An input is one option. What is accepted must be what a second, plainer reading of the text gives.
// sources: valgrind/setup/options.c common/options/options.c common/options/option_table.c
// sources: core/support/quantity.c
// sources: valgrind/platform/range_map.c core/support/vector.c valgrind/setup/feature.c
// sources: valgrind/callgraph/call_graph.c valgrind/eventlog/event_log.c valgrind/holders/holders.c
// sources: valgrind/residency/residency.c valgrind/checkpoints/checkpoint.c common/checkpoints/settings.c
// sources: valgrind/checkpoints/triggers.c valgrind/watch/watch.c valgrind/capture/watched_calls.c
// sources: core/support/text.c valgrind/main.c common/files/handover.c valgrind/kernel/kernel.c
// sources: valgrind/residency/own_mappings.c
// sources: valgrind/interception/interception.c

#include "common/checkpoints/settings.h"
#include "fuzzing.h"
#include "core/support/quantity.h"
#include "platform/internals.h"
#include "setup/options.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_options.h"
#include "pub_tool_replacemalloc.h"
#include "pub_tool_tooliface.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 Wide;

typedef struct {
   const HChar* suffix;
   ULong factor;
} Unit;

// clang-format off
static const Unit size_units[] = {
   {"", 1}, {"b", 1}, {"k", 1 << 10}, {"kib", 1 << 10}, {"kb", 1000}, {"m", 1 << 20}, {"mib", 1 << 20},
   {"mb", 1000000}, {"g", 1 << 30}, {"gib", 1 << 30}, {"gb", 1000000000}, {"t", 1ULL << 40},
   {"tib", 1ULL << 40}, {"tb", 1000000000000}, {0},
};
static const Unit time_units[] = {
   {"ms", 1}, {"", 1000}, {"s", 1000}, {"m", 60000}, {"min", 60000}, {"h", 3600000}, {"d", 86400000}, {0},
};
// clang-format on

// With more digits than this, the product with a unit might not fit in a Wide.
enum { MOST_DIGITS = 26 };

XArray* VG_(args_for_valgrind);
Bool VG_(clo_read_inline_info), VG_(clo_keep_debuginfo);
const HChar* VG_(clo_toolname);

static Bool (*parse_option)(const HChar* argument);
static Bool is_known;

void VG_(needs_command_line_options)(Bool (*parse)(const HChar*), void (*help)(void), void (*more)(void))
{
   parse_option = parse;
}

Bool VG_(check_clom)(Clo_Mode modes, const HChar* argument, const HChar* option, Bool recognised)
{
   return recognised;
}

Bool VG_(replacement_malloc_process_cmd_line_option)(const HChar* argument)
{
   return False;
}

static void parse(const HChar* argument)
{
   is_known = parse_option(argument);
}

static void check_quantity(const HChar* text, Bool is_size)
{
   ULong value = 0;
   Bool accepted = (is_size ? quantity_parse_size : quantity_parse_duration)(text, &value);

   Wide digits = 0;
   Wide scale = 1;
   UInt n_digits = 0;
   Bool is_fraction = False;
   for (text += strspn(text, " "); VG_(isdigit)(*text) || (*text == '.' && !is_fraction); text++) {
      if (*text == '.') {
         is_fraction = True;
         continue;
      }
      if (++n_digits > MOST_DIGITS)
         return;
      digits = digits * 10 + (*text - '0');
      scale *= is_fraction ? 10 : 1;
   }
   text += strspn(text, " ");
   const Unit* unit = is_size ? size_units : time_units;
   while (unit->suffix && (is_size ? strcasecmp : strcmp)(text, unit->suffix) != 0)
      unit++;

   Wide expected = digits * unit->factor / scale;
   Bool splits_a_byte = is_size && unit->factor == 1 && digits % scale != 0;
   Bool is_valid = n_digits && unit->suffix && expected <= ~0ULL && (expected || !digits) && !splits_a_byte;
   REQUIRE(accepted == is_valid);
   REQUIRE(!accepted || value == expected);
}

static Bool matches(const HChar* pattern, const HChar* text)
{
   regex_t compiled;
   REQUIRE(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) == 0);
   Bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
   regfree(&compiled);
   return found;
}

static const HChar* value_of(const HChar* argument, const HChar* prefix)
{
   return strncmp(argument, prefix, strlen(prefix)) == 0 ? argument + strlen(prefix) : NULL;
}

static void check_stored(const HChar* argument)
{
   HChar* end = "";
   const HChar* value;
   if ((value = value_of(argument, "--depth=")))
      REQUIRE(options.depth == strtoll(value, &end, 10) && options.depth >= 1 && options.depth <= 200);
   if ((value = value_of(argument, "--heap-admin=")))
      REQUIRE(options.heap_admin == strtoll(value, &end, 10) && end > value);
   if ((value = value_of(argument, "--malloc-fill=")))
      REQUIRE(options.malloc_fill == strtoll(value, &end, 16) && end > value);
   REQUIRE(!*end);
   if ((value = value_of(argument, "--threshold="))) {
      double error = options.threshold - strtod(value, &end);
      REQUIRE(end > value && (!*end || strcmp(end, "%") == 0) && error < 1e-9 && error > -1e-9);
   }
   if ((value = value_of(argument, "--ignore-ranges=")))
      REQUIRE(matches("^(0x[0-9a-fA-F]{1,16}-0x[0-9a-fA-F]{1,16}(,|$))+$", value));
   if (value_of(argument, "--show-leak-kinds="))
      REQUIRE(options.show_leak_kinds < SET_OF(N_LEAK_KINDS));
}

static void check_stored_by_features(const HChar* argument)
{
   ULong expected;
   const HChar* value;
   if ((value = value_of(argument, "--checkpoint-every=")))
      REQUIRE(quantity_parse_duration(value, &expected) && checkpoint_settings.interval_ms == expected);
   if ((value = value_of(argument, "--checkpoint-growth=")))
      REQUIRE(quantity_parse_size(value, &expected) && checkpoint_settings.growth == expected);
   if ((value = value_of(argument, "--heap-limit=")))
      REQUIRE(quantity_parse_size(value, &expected) && checkpoint_settings.limit == expected);
   if ((value = value_of(argument, "--keep-checkpoints="))) {
      REQUIRE(matches("^(all|0*([2-9]|[1-9][0-9]+))$", value));
      REQUIRE(
         checkpoint_settings.max_files == (*value == 'a' ? KEEP_ALL_CHECKPOINTS : strtoull(value, NULL, 10)));
   }
   if ((value = value_of(argument, "--track=")))
      REQUIRE(matches("^((none|opencl|postgres|vulkan|gl|cuda|apr|mmap|faults)?(,|$))+$", value));
}

int LLVMFuzzerTestOneInput(const uint8_t* data, SizeT size)
{
   if (!parse_option) {
      VG_(args_for_valgrind) = VG_(newXA)(VG_(malloc), "fuzz", VG_(free), sizeof(HChar*));
      options_register();
   }
   const HChar* argument = fuzz_text(data, size);
   Bool accepted = fuzz_accepts(parse, argument) && is_known;
   fuzz_count(accepted);
   if (accepted) {
      check_stored(argument);
      check_stored_by_features(argument);
   }
   vector_free(&options.ignored_ranges);

   const HChar* equals = strchr(argument, '=');
   check_quantity(equals ? equals + 1 : argument, True);
   check_quantity(equals ? equals + 1 : argument, False);
   return 0;
}
