// SPDX-License-Identifier: GPL-2.0-or-later
// An input is a spec file. Every expression of one that is accepted is then computed.
// sources: valgrind/watch/spec.c valgrind/watch/spec_text.c valgrind/watch/expression.c
// sources: valgrind/watch/expression_parser.c valgrind/watch/function_names.c core/support/names.c
// sources: valgrind/setup/options.c core/support/vector.c core/support/word_map.c
// sources: core/support/text.c valgrind/platform/names.c

#include "fuzzing.h"
#include "capture/watched_calls.h"
#include "platform/system.h"
#include "watch/spec.h"

#include <stdlib.h>

// The program's memory: pointers to itself, and then zeros.
static UWord memory[512] __attribute__((aligned(4096)));

Bool system_is_readable(Addr start, SizeT length)
{
   return start >= (Addr)memory && start - (Addr)memory <= sizeof memory - length;
}

Addr variable_address(const SpecVariable* variable)
{
   return variable->name[1] ? (Addr)memory : 0;
}

static void parse(const HChar* text)
{
   SpecParser parser = {0};
   spec_parse(&parser, (SpecText){"--track-spec=input", "input", text, text});
   spec_finish(&parser);
   spec_check_heaps();
}

// The arguments have a block of their exact size, so a rule that keeps too few is caught.
static void apply(const Rule* rule, UWord value)
{
   REQUIRE(rule->n_arguments <= MAX_WATCHED_ARGUMENTS);
   UWord* arguments = VG_(malloc)("fuzz", rule->n_arguments * sizeof(UWord));
   for (UInt i = 0; i < rule->n_arguments; i++)
      arguments[i] = value;
   CallValues call = {arguments, value, .index = 1, .thread = 1};
   for (Field field = 0; field < N_FIELDS; field++)
      expression_value(rule->fields[field], &call);
   vector_for_each (assignment, &rule->assignments)
      expression_assign(assignment->entry, expression_value(assignment->value, &call), &call);
   VG_(free)(arguments);
}

static void check_rule(const Rule* rule)
{
   REQUIRE(rule->functions.count > 0);
   REQUIRE(rule->verb > VERB_REALLOC || rule->fields[FIELD_SIZE]);
   REQUIRE(rule->verb > VERB_RELEASE || rule->fields[FIELD_PTR]);
   const UWord values[] = {0, 1, ~0UL, (UWord)memory};
   for (UInt i = 0; i < COUNT_OF(values); i++)
      apply(rule, values[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, SizeT size)
{
   for (UInt i = 0; i < 16; i++)
      memory[i] = (UWord)&memory[i + 1];
   heap_specs.count = spec_variables.count = 0;
   Bool accepted = fuzz_accepts(parse, fuzz_text(data, size));
   fuzz_count(accepted);
   if (accepted)
      vector_for_each (heap, &heap_specs)
         vector_for_each (rule, &(*heap)->rules)
            check_rule(*rule);
   return 0;
}
