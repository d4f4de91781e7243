// SPDX-License-Identifier: GPL-2.0-or-later
// Matches the symbols of each loaded object against the rules.
//
// A driver brings a hundred thousand symbols, and demangling is slow. So a symbol is looked at closely only
// if it has the last identifier of some rule's name in it.

#include "watch/bindings.h"

#include "capture/objects.h"
#include "platform/internals.h"
#include "platform/names.h"
#include "symbols/contexts.h"
#include "watch/actions.h"
#include "watch/sizeless_symbols.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_options.h"

typedef struct {
   const HChar* symbol;
   HChar* shown; // demangled, with any suffix
   NameParts parts;
   const HChar* suffix; // from the first '.' on
} SymbolName;

Resources all_resources;

static VECTOR(const DebugInfo*) known_objects;
static WordMap bindings_by_function;
static WordMap wanted_identifiers; // by hash
static Bool wants_any_identifier;

static UWord hash_of(const HChar* text, SizeT length)
{
   ULong hash = 0;
   for (SizeT i = 0; i < length; i++)
      hash = hash_step(hash, (UChar)text[i]);
   return (UWord)hash | 1;
}

static SizeT identifier_length(const HChar* text)
{
   SizeT length = 0;
   while (is_word_character(text[length]))
      length++;
   return length;
}

static void want(const FunctionPattern* pattern)
{
   const HChar* last = name_parts_last(&pattern->parts);
   SizeT length = identifier_length(last);
   wants_any_identifier |= (last[length] && last[length] != '.') || VG_(strstr)(last, "operator") == last;
   *word_map_slot(&wanted_identifiers, hash_of(last, length)) = True;
}

static Bool is_mangled(const HChar* symbol)
{
   return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

// A mangled name spells each identifier as its length and its text.
static Bool may_be_wanted(const HChar* symbol)
{
   SizeT length = identifier_length(symbol);
   if (wants_any_identifier || word_map_get(&wanted_identifiers, hash_of(symbol, length)))
      return True;
   for (const HChar* at = symbol; is_mangled(symbol) && at < symbol + length; at++) {
      if (!VG_(isdigit)(*at))
         continue;
      HChar* text;
      ULong claimed = VG_(strtoull10)(at, &text);
      if (claimed <= (ULong)(symbol + length - text) &&
         word_map_get(&wanted_identifiers, hash_of(text, claimed)))
         return True;
   }
   return False;
}

static SymbolName read_name(const HChar* symbol)
{
   HChar* stem = VG_(strdup)("memlab.symbol", symbol);
   SizeT length = VG_(strcspn)(symbol, ".@");
   stem[length] = '\0';
   const HChar* demangled;
   VG_(demangle)(True, False, stem, &demangled);

   SymbolName name = {
      symbol, .parts = name_parts_of(demangled), symbol[length] == '.' ? symbol + length : ""};
   name.shown = VG_(malloc)("memlab.symbol", VG_(strlen)(demangled) + VG_(strlen)(name.suffix) + 1);
   VG_(sprintf)(name.shown, "%s%s", demangled, name.suffix);
   VG_(free)(stem);
   return name;
}

static void free_name(SymbolName* name)
{
   name_parts_free(&name->parts);
   VG_(free)(name->shown);
}

static Binding* binding_for(Resource* resource, Addr function, const Callee* callee, Bool may_have_run)
{
   Binding** first = (Binding**)word_map_slot(&bindings_by_function, function);
   for (Binding* binding = *first; binding; binding = binding->same_function)
      if (binding->resource == resource)
         return binding;
   Binding* binding = VG_(malloc)("memlab.binding", sizeof(Binding));
   *binding = (Binding){{actions_on_entry, actions_on_return, actions_on_abandoned, 0, resource, binding},
      *callee, resource, .same_function = *first};
   *first = binding;
   (may_have_run ? watch_running_function : watch_function)(function, &binding->watcher);
   return binding;
}

// Whether a field of the rule is just arg1. If none is, arg1 may be the hidden pointer to a result, which a
// thunk does not adjust.
static Bool takes_arg1_as_object(const Rule* rule)
{
   for (Field field = 0; field < N_FIELDS; field++)
      if (rule->fields[field] && rule->fields[field]->operation == OP_ARGUMENT &&
         rule->fields[field]->value == 0)
         return True;
   return False;
}

static void add_rule(Binding* binding, Rule* rule, const SymbolName* symbol)
{
   const HChar* name = name_intern(symbol->shown);
   rule->has_matched = True;
   // A function may have several names, each with a rule that says the same.
   const HChar** first_name = &binding->name_by_verb[rule->verb];
   if (*first_name && *first_name != name)
      return;
   *first_name = name;
   vector_for_each (other, &binding->rules)
      if (*other == rule)
         return;
   vector_push(&binding->rules, rule);
   for (Rule** at = &binding->rules.items[binding->rules.count - 1];
        at > binding->rules.items && at[-1]->number > rule->number; at--) {
      at[0] = at[-1];
      at[-1] = rule;
   }
   if (takes_arg1_as_object(rule))
      binding->thunk = thunk_of_symbol(symbol->symbol);
   binding->verbs |= SET_OF(rule->verb);
   binding->watcher.n_arguments = MAX_OF(binding->watcher.n_arguments, rule->n_arguments);
}

static Bool is_named(FunctionPattern* pattern, const SymbolName* name)
{
   if (VG_(strcmp)(pattern->text, name->symbol) == 0)
      return True;
   if (!name_parts_match(&pattern->parts, &name->parts) || VG_(strstr)(name->suffix, ".cold"))
      return False;
   if (!name_suffix_is_variant(name->suffix))
      return True;
   pattern->variant = name_intern(name->symbol);
   return False;
}

static void bind_name(Resource* resource, const SymbolName* name, Addr function, Bool is_from_lookup)
{
   vector_for_each (rule, &resource->spec->rules) {
      vector_for_each (pattern, &(*rule)->functions) {
         if (!is_named(pattern, name))
            continue;
         if (!pattern->symbol && !is_from_lookup)
            pattern->symbol = function;
         // A driver's own entry point often has no name, and the library's of the same name then stands in.
         Addr shown_at = is_from_lookup && pattern->symbol ? pattern->symbol : function;
         const HChar* known_as;
         Bool has_frame = VG_(get_fnname_if_entry)(VG_(current_DiEpoch)(), shown_at, &known_as);
         Callee callee = {name_intern(name->shown), FAMILY_CUSTOM, {has_frame ? shown_at : 0}};
         add_rule(binding_for(resource, function, &callee, is_from_lookup), *rule, name);
      }
   }
}

static void bind_symbol(const FunctionSymbol* symbol, void* context)
{
   if (!may_be_wanted(symbol->name))
      return;
   SymbolName name = read_name(symbol->name);
   vector_for_each (resource, &all_resources)
      bind_name(*resource, &name, symbol->start, False);
   free_name(&name);
}

void bindings_note_lookup(Resource* resource, const HChar* symbol, Addr function)
{
   const NSegment* code = may_be_wanted(symbol) ? VG_(am_find_nsegment)(function) : NULL;
   if (!code || !code->hasX)
      return;
   SymbolName name = read_name(symbol);
   bind_name(resource, &name, function, True);
   free_name(&name);
}

static void on_object_loaded(const DebugInfo* object)
{
   vector_push(&known_objects, object);
   objects_for_each_function(object, bind_symbol, NULL);
   sizeless_symbols_for_each(object, bind_symbol, NULL);
}

static void on_object_unloaded(Addr start, Addr end)
{
   word_map_remove_range(&bindings_by_function, start, end);
   for (SizeT i = known_objects.count; !VG_(clo_keep_debuginfo) && i-- > 0;)
      if (VG_(DebugInfo_get_text_avma)(known_objects.items[i]) - start < end - start)
         known_objects.items[i] = known_objects.items[--known_objects.count];
   vector_for_each (resource, &all_resources) {
      // Valgrind can still name the allocator later, through a context made before its library goes.
      vector_for_each (site, &(*resource)->heap.sites)
         if ((*site)->callee->frames[0] - start < end - start)
            site_context(*site);
      vector_for_each (rule, &(*resource)->spec->rules)
         vector_for_each (pattern, &(*rule)->functions)
            if (pattern->symbol - start < end - start)
               pattern->symbol = 0;
   }
}

void bindings_start(void)
{
   vector_for_each (spec, &heap_specs) {
      Resource* resource = VG_(malloc)("memlab.resource", sizeof(Resource));
      resource_start(resource, *spec);
      vector_push(&all_resources, resource);
      vector_for_each (rule, &(*spec)->rules)
         vector_for_each (pattern, &(*rule)->functions)
            want(pattern);
   }
   watch_calls_enable();
   objects_subscribe(on_object_loaded, on_object_unloaded);
}

typedef struct {
   const FunctionPattern* pattern;
   NearName* nearest;
   UInt count;
} NearSearch;

static void consider_symbol(const FunctionSymbol* symbol, void* context)
{
   NearSearch* search = context;
   SymbolName name = read_name(symbol->name);
   UInt distance = name_parts_distance(&search->pattern->parts, &name.parts);
   NearName near = {distance == NAME_IS_FAR ? NULL : name_intern(name.shown), distance};
   free_name(&name);
   for (UInt i = 0; i < search->count; i++)
      if (search->nearest[i].name == near.name)
         return;
   if (!near.name)
      return;
   UInt at = search->count;
   for (; at > 0 && search->nearest[at - 1].distance > distance; at--)
      if (at < MAX_NEAR_NAMES)
         search->nearest[at] = search->nearest[at - 1];
   if (at < MAX_NEAR_NAMES)
      search->nearest[at] = near;
   search->count = MIN_OF(search->count + 1, MAX_NEAR_NAMES);
}

UInt bindings_near_names(const FunctionPattern* pattern, NearName nearest[MAX_NEAR_NAMES])
{
   NearSearch search = {pattern, nearest};
   vector_for_each (object, &known_objects)
      objects_for_each_function(*object, consider_symbol, &search);
   return search.count;
}
