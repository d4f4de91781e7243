// SPDX-License-Identifier: GPL-2.0-or-later
// Parses the statements of a spec.

#include "watch/spec.h"

#include "platform/names.h"
#include "setup/options.h"

#define OPTION_PREFIX "--track-"
#define DEFAULT_HEAP "pool"

#define F(name) SET_OF(FIELD_##name)
#define CONDITIONS (F(SUCCESS) | F(IF))
#define IDENTITY (F(PTR) | F(TYPE) | F(SCOPE))

HeapSpecs heap_specs;

static const struct {
   const HChar* name;
   UInt fields;
   UInt required;
   UInt read_at_entry;
   const HChar* example;
} verbs[N_VERBS] = {
   {"alloc", IDENTITY | CONDITIONS | F(SIZE) | F(POOL) | F(COUNT) | F(PART) | F(HOLDS), F(SIZE), 0,
      "size=arg2"},
   {"realloc", IDENTITY | CONDITIONS | F(SIZE) | F(POOL) | F(OLD), F(SIZE) | F(OLD), F(OLD) | F(SCOPE),
      "old=arg2,size=arg3"},
   {"free", IDENTITY | CONDITIONS | F(COUNT), F(PTR), IDENTITY | F(COUNT), "ptr=arg2"},
   {"retain", IDENTITY | CONDITIONS | F(COUNT), F(PTR), F(SCOPE) | F(COUNT), "ptr=arg1"},
   {"release", IDENTITY | CONDITIONS | F(COUNT), F(PTR), IDENTITY | F(COUNT), "ptr=arg1"},
   {"create", CONDITIONS | F(POOL) | F(PARENT), F(POOL), 0, "pool=result,parent=arg1"},
   {"move", CONDITIONS | F(POOL) | F(PARENT), F(POOL) | F(PARENT), 0, "pool=arg1,parent=arg2"},
   {"reset", CONDITIONS | F(POOL) | F(ONLY), 0, F(POOL)},
   {"destroy", CONDITIONS | F(POOL), 0, F(POOL)},
   {"lookup", CONDITIONS | F(PTR) | F(NAME), F(NAME), 0, "name=arg2"},
   {"set", CONDITIONS | F(COUNT), 0, 0, "bound[thread]=arg1"},
};

static const HChar* const field_names[N_FIELDS] = {"size", "ptr", "old", "pool", "parent", "name", "success",
   "if", "count", "type", "scope", "part", "holds", "only"};

const HChar* spec_verb_name(Verb verb)
{
   return verbs[verb].name;
}

// Takes a separator between fields. After a comma the statement may go on in the next line.
static Bool more_fields(SpecText* text)
{
   if (text_take(text, ","))
      text_peek_past_lines(text);
   else if (!text_take(text, ":") && !text_at_line_end(text))
      text_refuse(text, "expected ',' before another field, or the end of the statement");
   return !text_at_line_end(text);
}

// The colon after a statement's subject. The fields may start in the next line.
static Bool any_fields(SpecText* text)
{
   if (text_at_line_end(text))
      return False;
   text_expect(text, ":", "before the fields");
   return text_peek_past_lines(text) != '\0';
}

static HeapSpec* heap_named(const HChar* name, const SpecText* position)
{
   vector_for_each (heap, &heap_specs)
      if ((*heap)->name == name)
         return *heap;
   HeapSpec* heap = VG_(malloc)("memlab.spec", sizeof(HeapSpec));
   *heap = (HeapSpec){name, .position = *position};
   vector_push(&heap_specs, heap);
   return heap;
}

static Bool parse_choice(SpecText* text, const HChar* off, const HChar* on)
{
   text_expect(text, "=", "after the field's name");
   if (text_take(text, on))
      return True;
   if (!text_take(text, off))
      text_refuse(text, "expected %s or %s", off, on);
   return False;
}

static void parse_heap(SpecParser* parser, SpecText* text)
{
   static const HChar* const own_heaps[] = {"malloc", "pages", "mmap", "faults"};
   text_peek(text);
   SpecText position = *text;
   const HChar* name = text_take_word(text, "-.");
   if (!name)
      text_refuse(text, "expected the heap's name, made of letters, digits, '_', '-' and '.'");
   for (UInt i = 0; i < COUNT_OF(own_heaps); i++)
      if (VG_STREQ(name, own_heaps[i]))
         text_refuse(&position, "'%s' is the name of one of memlab's own heaps", name);
   HeapSpec* heap = parser->heap = heap_named(name, &position);
   parser->names_are_optional = False;
   for (Bool more = any_fields(text); more; more = more_fields(text)) {
      position = *text;
      if (text_take(text, "names")) {
         parser->names_are_optional = parse_choice(text, "required", "optional");
      } else if (text_take(text, "kind")) {
         Bool has_handles = parse_choice(text, "pointers", "handles");
         if (heap->rules.count > 0 && has_handles != heap->has_handles)
            text_refuse(&position, "the heap '%s' already has rules, and another kind", name);
         heap->has_handles = has_handles;
      } else if (text_take(text, "reissued")) {
         heap->reissue_is_leak = parse_choice(text, "replaced", "leaked");
      } else if (text_take(text, "objects")) {
         heap->has_objects = parse_choice(text, "no", "yes");
      } else {
         text_refuse(text, "a heap's fields are kind, names, objects and reissued");
      }
   }
}

static void parse_definition(SpecParser* parser, SpecText* text)
{
   const HChar* name = expression_take_new_name(text, &parser->names, False);
   text_expect(text, "=", "after the name");
   const Expression* value = expression_parse(text, &parser->names);
   *word_map_slot(&parser->names.definitions, (UWord)name) = (UWord)value;
   if (!text_at_line_end(text))
      text_refuse(text, "expected an operator, or the end of the statement");
}

static const Expression* parse_constant(SpecParser* parser, SpecText* text)
{
   text_peek(text);
   SpecText position = *text;
   const Expression* constant = expression_parse(text, &parser->names);
   if (constant->needs_a_call)
      text_refuse(&position, "a table statement takes constants. For what a call gives, use set");
   return constant;
}

static void parse_table(SpecParser* parser, SpecText* text)
{
   text_peek(text);
   SpecText position = *text;
   const HChar* name = expression_take_new_name(text, &parser->names, True);
   if (!any_fields(text))
      text_refuse(text, "expected ':' and entries such as 0x1401=1");
   do {
      const Expression* entry =
         expression_of_entry(&position, &parser->names, name, parse_constant(parser, text));
      text_expect(text, "=", "after the key");
      CallValues none = {0};
      expression_assign(entry, expression_compute(parse_constant(parser, text), &none), &none);
      entry->table->is_filled = True;
   } while (more_fields(text));
}

// A name ends at a lone colon or a bar outside brackets. An operator's name may have any character.
static const HChar* take_function_name(SpecText* text)
{
   text_peek(text);
   SpecText position = *text;
   const HChar* end = text->at;
   for (Int depth = 0; !text_at_line_end(text); end = ++text->at) {
      HChar character = *text->at;
      if (character == ':' && text->at[1] == ':')
         text->at++;
      else if (depth == 0 && (character == ':' || character == '|'))
         break;
      else if (character == '=' || (depth == 0 && character == ','))
         text_refuse(text, "unexpected '%c' in a function's name. Write NAME:FIELD=VALUE, or NAME|NAME:...",
            character);
      else if (character < ' ' || character > '~' || VG_(strchr)("\"';", character))
         text_refuse(text, "a function's name cannot have this character");
      depth += (VG_(strchr)("(<[", character) != NULL) - (depth > 0 && VG_(strchr)(")>]", character));
   }
   if (end == position.at)
      text_refuse(&position, "expected a function's name");
   return text_between(position.at, end);
}

static void parse_functions(Rule* rule, SpecText* text)
{
   do {
      text_peek(text);
      SpecText position = *text;
      const HChar* name = take_function_name(text);
      NameParts parts = name_parts_of(name);
      if (!parts.plain[VG_(strspn)(parts.plain, "*?")])
         text_refuse(&position, "a function's name needs more than wildcards");
      vector_push(&rule->functions, (FunctionPattern){name, parts});
   } while (text_take(text, "|") && text_peek_past_lines(text));
}

__attribute__((noreturn)) static void refuse_field(const SpecText* position, Verb verb)
{
   HChar list[N_FIELDS * 10] = "";
   for (Field field = 0; field < N_FIELDS; field++)
      if (SET_HAS(verbs[verb].fields, field))
         VG_(sprintf)(list + VG_(strlen)(list), "%s%s", list[0] ? ", " : "", field_names[field]);
   text_refuse(position, "expected one of the fields of %s: %s", verbs[verb].name, list);
}

static const Expression* parse_type(SpecText* text)
{
   const HChar* word = text_take_word(text, "-");
   if (!word)
      text_refuse(text, "expected a word, such as texture");
   return expression_of_number(name_number(word));
}

// From the field's name on.
static const Expression* parse_value(SpecParser* parser, Field field, SpecText* text)
{
   if (field == FIELD_ONLY)
      return expression_of_number(parse_choice(text, "blocks", "pools") ? CONTENTS_POOLS : CONTENTS_BLOCKS);
   text_expect(text, "=", "after the field's name");
   return field == FIELD_TYPE ? parse_type(text) : expression_parse(text, &parser->names);
}

static void note_use(
   Rule* rule, const Expression* expression, const SpecText* position, SpecText* use_of_index)
{
   rule->n_arguments = MAX_OF(rule->n_arguments, expression->n_arguments);
   if (expression->uses_index && !use_of_index->at)
      *use_of_index = *position;
}

static void parse_field(SpecParser* parser, Rule* rule, SpecText* text, SpecText* use_of_index)
{
   SpecText position = *text;
   Field field = 0;
   // A table may have the name of a field, as in set's count[0]=1.
   SpecText after_name = *text;
   if (text_take_word(&after_name, "") && text_peek(&after_name) == '[')
      field = N_FIELDS;
   while (
      field < N_FIELDS && !(SET_HAS(verbs[rule->verb].fields, field) && text_take(text, field_names[field])))
      field++;
   if (field == N_FIELDS && rule->verb == VERB_SET) {
      Assignment assignment = {expression_parse_entry(text, &parser->names)};
      text_expect(text, "=", "after the table's entry");
      assignment.value = expression_parse(text, &parser->names);
      assignment.entry->table->is_filled = True;
      note_use(rule, assignment.entry, &position, use_of_index);
      note_use(rule, assignment.value, &position, use_of_index);
      vector_push(&rule->assignments, assignment);
      return;
   }
   if (field == N_FIELDS)
      refuse_field(&position, rule->verb);
   if (rule->fields[field])
      text_refuse(&position, "%s is given twice", field_names[field]);
   const Expression* value = parse_value(parser, field, text);
   if (value->uses_result && SET_HAS(verbs[rule->verb].read_at_entry, field))
      text_refuse(
         &position, "%s is read before the function runs, so it cannot use result", field_names[field]);
   if (value->uses_index && (field == FIELD_COUNT || field == FIELD_SUCCESS))
      text_refuse(&position, "%s cannot use i", field_names[field]);
   note_use(rule, value, &position, use_of_index);
   rule->fields[field] = value;
}

static void parse_fields(SpecParser* parser, Rule* rule, SpecText* text)
{
   SpecText use_of_index = {0};
   for (Bool more = any_fields(text); more; more = more_fields(text))
      parse_field(parser, rule, text, &use_of_index);
   if (use_of_index.at && !rule->fields[FIELD_COUNT])
      text_refuse(&use_of_index, "i counts the elements of an array, so it needs the field count");

   const HChar* verb = verbs[rule->verb].name;
   const HChar* example = verbs[rule->verb].example;
   for (Field field = 0; field < N_FIELDS; field++)
      if (SET_HAS(verbs[rule->verb].required, field) && !rule->fields[field])
         text_refuse(text, "%s needs the field %s, as in NAME:%s", verb, field_names[field], example);
   if (rule->verb == VERB_SET && rule->assignments.count == 0)
      text_refuse(text, "set needs something to set, as in NAME:%s", example);
   if (!rule->fields[FIELD_PTR] && SET_HAS(verbs[rule->verb].fields, FIELD_PTR)) {
      if (rule->fields[FIELD_SUCCESS])
         text_refuse(
            text, "with success the result is a status, so the field ptr is needed, as in ptr=*arg1");
      rule->fields[FIELD_PTR] = expression_of_result();
   }
}

static void parse_rule(SpecParser* parser, Verb verb, const SpecText* position, SpecText* text)
{
   if (!parser->heap)
      parser->heap = heap_named(name_intern(DEFAULT_HEAP), position);
   HeapSpec* heap = parser->heap;
   Rule* rule = VG_(malloc)("memlab.spec", sizeof(Rule));
   *rule = (Rule){verb, heap->rules.count, .position = *position, .is_optional = parser->names_are_optional};
   text_peek(text);
   const HChar* start = text->at;
   parse_functions(rule, text);
   parse_fields(parser, rule, text);
   rule->source = text_between(start, text->at);

   // An option may well come twice, from a .valgrindrc and from the command line.
   vector_for_each (other, &heap->rules)
      if ((*other)->verb == verb && (*other)->source == rule->source)
         return;
   vector_push(&heap->rules, rule);
}

static void parse_statement(SpecParser* parser, SpecText* text)
{
   SpecText position = *text;
   Bool is_option = VG_(strncmp)(text->at, OPTION_PREFIX, VG_(strlen)(OPTION_PREFIX)) == 0;
   text->at += is_option ? VG_(strlen)(OPTION_PREFIX) : 0;
   const HChar* word = text_take_word(text, "");
   if (word && is_option)
      text_expect(text, "=", "after the option's name");
   for (Verb verb = 0; word && verb < N_VERBS; verb++) {
      if (VG_STREQ(word, verbs[verb].name)) {
         parse_rule(parser, verb, &position, text);
         return;
      }
   }
   if (VG_STREQ(word, "heap"))
      parse_heap(parser, text);
   else if (VG_STREQ(word, "let"))
      parse_definition(parser, text);
   else if (VG_STREQ(word, "table"))
      parse_table(parser, text);
   else
      text_refuse(&position,
         "expected heap, alloc, realloc, free, retain, release, create, move, reset, destroy, lookup, set, "
         "let or table");
}

void spec_parse(SpecParser* parser, SpecText text)
{
   while (text_peek_past_lines(&text))
      parse_statement(parser, &text);
}

void spec_finish(SpecParser* parser)
{
   vector_for_each (table, &parser->names.tables)
      if (!(*table)->is_filled)
         text_refuse(&(*table)->first_use, "no table or set statement fills '%s'", (*table)->name);
   word_map_free(&parser->names.definitions);
   vector_free(&parser->names.tables);
}

static void check_heap(const HeapSpec* heap)
{
   Bool allocates = False;
   Bool has_pools = False;
   vector_for_each (item, &heap->rules) {
      const Rule* rule = *item;
      allocates |= rule->verb <= VERB_REALLOC;
      has_pools |= rule->verb <= VERB_REALLOC && rule->fields[FIELD_POOL];
      if (rule->fields[FIELD_PART] && !heap->has_handles)
         text_refuse(&rule->position, "only a heap with kind=handles has blocks in parts");
      if (rule->fields[FIELD_ONLY] && !rule->fields[FIELD_POOL])
         text_refuse(&rule->position, "only needs the field pool");
   }
   if (heap->reissue_is_leak && !heap->has_handles)
      text_refuse(&heap->position, "reissued=leaked needs kind=handles");
   if (!allocates)
      text_refuse(&heap->position, "the heap '%s' has no alloc rule, so it would stay empty", heap->name);
   vector_for_each (rule, &heap->rules)
      if ((*rule)->fields[FIELD_POOL] && !has_pools)
         text_refuse(&(*rule)->position,
            "no block would be in this pool: give the alloc rule the field pool too, as in pool=arg1");
}

void spec_check_heaps(void)
{
   vector_for_each (heap, &heap_specs)
      check_heap(*heap);
}
