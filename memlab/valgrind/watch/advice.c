// SPDX-License-Identifier: GPL-2.0-or-later
// The warnings about specs, in the log and in the profile.

#include "watch/advice.h"

#include "core/support/plural.h"
#include "watch/bindings.h"

#include "pub_tool_options.h"

static Bool is_missed(const Rule* rule)
{
   return !rule->has_matched && !rule->is_optional;
}

// Several rules may name one function.
static Bool is_first_miss(const Resource* resource, const Rule* rule, const FunctionPattern* pattern)
{
   for (Rule* const* other = resource->spec->rules.items; *other != rule; other++)
      vector_for_each (earlier, &(*other)->functions)
         if (is_missed(*other) && earlier->text == pattern->text)
            return False;
   return is_missed(rule);
}

static void print_place(const SpecText* position)
{
   VG_(umsg)("Warning: ");
   if (position->path)
      VG_(umsg)("%s:%u: ", position->path, text_line_number(position));
}

static void print_subject(const Rule* rule, const FunctionPattern* pattern)
{
   print_place(&rule->position);
   VG_(umsg)("%s %s: ", spec_verb_name(rule->verb), pattern->text);
}

static void print_miss(const Rule* rule, const FunctionPattern* pattern)
{
   NearName nearest[MAX_NEAR_NAMES];
   UInt count = bindings_near_names(pattern, nearest);
   print_subject(rule, pattern);
   VG_(umsg)("no function has this name.\n");
   if (count > 0)
      VG_(umsg)("   Near matches:\n");
   for (UInt i = 0; i < count; i++)
      VG_(umsg)("      %s\n", nearest[i].name);
   VG_(umsg)("   A macro, an inlined function and a stripped one have no symbol to watch.\n");
}

static Bool is_named_by_a_rule(const Resource* resource, const HChar* symbol)
{
   vector_for_each (rule, &resource->spec->rules)
      vector_for_each (pattern, &(*rule)->functions)
         if (pattern->text == symbol)
            return True;
   return False;
}

// Gives how many warnings it printed.
static UInt print_rule_warnings(const Resource* resource, const Rule* rule)
{
   UInt count = 0;
   vector_for_each (pattern, &rule->functions) {
      if (is_first_miss(resource, rule, pattern)) {
         print_miss(rule, pattern);
         count++;
      }
      if (pattern->variant && !rule->is_optional && !is_named_by_a_rule(resource, pattern->variant)) {
         print_subject(rule, pattern);
         VG_(umsg)("calls of the compiler's variant %s were not seen.\n", pattern->variant);
         VG_(umsg)(
            "   Its arguments may differ. Give it a rule, or mark the function __attribute__((noipa)).\n");
         count++;
      }
   }
   if (rule->n_misread > 0) {
      print_subject(rule, rule->functions.items);
      VG_(umsg)("left out %'llu call%s.\n", COUNTED(rule->n_misread));
      VG_(umsg)("   Each gave an unreadable address, or an impossible size or count. Check the arguments' "
                "numbers.\n");
   }
   return count + (rule->n_misread > 0);
}

static Bool can_allocate(const Resource* resource)
{
   vector_for_each (rule, &resource->spec->rules)
      if ((*rule)->verb <= VERB_REALLOC && (*rule)->has_matched)
         return True;
   return False;
}

// These are routine among handles: an API frees names that never had memory, and gives one new memory.
static UInt print_pointer_notes(const Resource* resource)
{
   const HChar* name = resource->spec->name;
   if (resource->spec->has_handles || VG_(clo_verbosity) == 0)
      return 0;
   if (resource->n_unknown_frees > 0)
      VG_(umsg)(
         "Warning: heap %s: %'llu free%s named no live block. Such a free is invalid, or an alloc rule "
         "is missing.\n",
         name, COUNTED(resource->n_unknown_frees));
   if (resource->n_reissued > 0)
      VG_(umsg)(
         "Warning: heap %s: the program handed out %'llu live block%s again. A free or reset rule may be "
         "missing.\n",
         name, COUNTED(resource->n_reissued));
   return resource->n_unknown_frees > 0 || resource->n_reissued > 0;
}

void advice_print(const Resource* resource)
{
   UInt count = 0;
   vector_for_each (rule, &resource->spec->rules)
      count += print_rule_warnings(resource, *rule);
   if (count == 0 && !can_allocate(resource)) {
      VG_(umsg)(
         "Warning: heap %s: the program loaded none of its allocating functions.\n", resource->spec->name);
      count++;
   }
   if (count + print_pointer_notes(resource) > 0)
      VG_(umsg)("\n");
}

void advice_write_fields(Json* json, const Resource* resource)
{
   json_count(json, "unknown_frees", resource->n_unknown_frees);
   json_open(json, "unmatched", '[');
   vector_for_each (rule, &resource->spec->rules)
      vector_for_each (pattern, &(*rule)->functions)
         if (is_first_miss(resource, *rule, pattern))
            json_string(json, NULL, pattern->text);
   json_close(json, ']');
}

void advice_print_missing_variables(void)
{
   vector_for_each (item, &spec_variables) {
      const SpecVariable* variable = *item;
      if (variable->was_found)
         continue;
      print_place(&variable->first_use);
      VG_(umsg)("no variable has the name %s.\n", variable->name);
      VG_(umsg)("   A stripped variable has no symbol, and a library's thread-local one cannot be read.\n\n");
   }
}
