// SPDX-License-Identifier: GPL-2.0-or-later
// Parses expressions by precedence climbing.

#include "watch/expression_parser.h"

#include "capture/watched_calls.h"

// These bound the recursion here and in expression.c, on the tool's small stack.
enum { MAX_NESTING = 100, MAX_NODES = 1000 };

enum {
   LEVEL_OR,
   LEVEL_AND,
   LEVEL_COMPARISON,
   LEVEL_BIT_OR,
   LEVEL_BIT_AND,
   LEVEL_SHIFT,
   LEVEL_SUM,
   LEVEL_PRODUCT
};

typedef struct {
   SpecText* text;
   SpecNames* names;
   UInt nesting;
   UInt n_open_brackets;
} Parser;

SpecVariables spec_variables;

// A token comes before those that it starts with.
static const struct {
   const HChar* token;
   Operation operation;
   UInt level;
} operators[] = {
   {"or", OP_OR, LEVEL_OR},
   {"||", OP_OR, LEVEL_OR},
   {"and", OP_AND, LEVEL_AND},
   {"&&", OP_AND, LEVEL_AND},
   {"<<", OP_SHIFT_LEFT, LEVEL_SHIFT},
   {">>", OP_SHIFT_RIGHT, LEVEL_SHIFT},
   {"==", OP_EQUAL, LEVEL_COMPARISON},
   {"!=", OP_NOT_EQUAL, LEVEL_COMPARISON},
   {"<=", OP_LESS_OR_EQUAL, LEVEL_COMPARISON},
   {">=", OP_GREATER_OR_EQUAL, LEVEL_COMPARISON},
   {"<", OP_LESS, LEVEL_COMPARISON},
   {">", OP_GREATER, LEVEL_COMPARISON},
   {"|", OP_BIT_OR, LEVEL_BIT_OR},
   {"&", OP_BIT_AND, LEVEL_BIT_AND},
   {"+", OP_ADD, LEVEL_SUM},
   {"-", OP_SUBTRACT, LEVEL_SUM},
   {"*", OP_MULTIPLY, LEVEL_PRODUCT},
   {"/", OP_DIVIDE, LEVEL_PRODUCT},
   {"%", OP_REMAINDER, LEVEL_PRODUCT},
};

typedef struct {
   const HChar* name;
   Operation operation;
   UInt n_operands;
   UInt width;
} Builtin;

static const Builtin builtins[] = {
   {"result", OP_RESULT},
   {"i", OP_INDEX},
   {"thread", OP_THREAD},
   {"u8", OP_UNSIGNED, 1, 1},
   {"u16", OP_UNSIGNED, 1, 2},
   {"u32", OP_UNSIGNED, 1, 4},
   {"i32", OP_SIGNED, 1, 4},
   {"read8", OP_READ, 1, 1},
   {"read16", OP_READ, 1, 2},
   {"read32", OP_READ, 1, 4},
   {"read64", OP_READ, 1, 8},
   {"strlen", OP_STRING_LENGTH, 1},
   {"min", OP_MIN, 2},
   {"max", OP_MAX, 2},
};

static const Builtin* builtin_named(const HChar* name)
{
   for (UInt i = 0; i < COUNT_OF(builtins); i++)
      if (VG_(strcmp)(builtins[i].name, name) == 0)
         return &builtins[i];
   return NULL;
}

static Bool is_argument_name(const HChar* name)
{
   return VG_(strncmp)(name, "arg", 3) == 0 && name[3] && !name[3 + VG_(strspn)(name + 3, "0123456789")];
}

static const Expression* make(Expression node)
{
   Operation operation = node.operation;
   node.n_nodes = 1;
   node.n_arguments = operation == OP_ARGUMENT ? node.value + 1 : 0;
   node.uses_result = operation == OP_RESULT;
   node.uses_index = operation == OP_INDEX;
   node.needs_a_call = (operation > OP_NUMBER && operation <= OP_READ) || operation == OP_STRING_LENGTH;
   for (UInt i = 0; i < MAX_OPERANDS && node.operands[i]; i++) {
      const Expression* operand = node.operands[i];
      node.n_nodes += operand->n_nodes;
      node.n_arguments = MAX_OF(node.n_arguments, operand->n_arguments);
      node.uses_result |= operand->uses_result;
      node.uses_index |= operand->uses_index;
      node.needs_a_call |= operand->needs_a_call;
   }
   Expression* kept = VG_(malloc)("memlab.expression", sizeof node);
   *kept = node;
   return kept;
}

static const Expression* number(ULong value)
{
   return make((Expression){OP_NUMBER, value});
}

static const Expression* binary(Operation operation, const Expression* left, const Expression* right)
{
   return make((Expression){operation, 0, {left, right}});
}

static const Expression* word_at(const Expression* address)
{
   return make((Expression){OP_READ, sizeof(Addr), {address}});
}

const Expression* expression_of_number(ULong value)
{
   return number(value);
}

const Expression* expression_of_result(void)
{
   return make((Expression){OP_RESULT});
}

static SpecTable* table_named(const SpecNames* names, const HChar* name)
{
   vector_for_each (table, &names->tables)
      if ((*table)->name == name)
         return *table;
   return NULL;
}

static const Expression* make_entry(
   const SpecText* position, SpecNames* names, const HChar* name, Expression entry, UInt n_keys)
{
   entry.table = table_named(names, name);
   if (!entry.table) {
      entry.table = VG_(malloc)("memlab.spec_table", sizeof(SpecTable));
      *entry.table = (SpecTable){name, n_keys, .first_use = *position};
      vector_push(&names->tables, entry.table);
   }
   if (entry.table->n_keys != n_keys)
      text_refuse(position, "'%s' has %u keys here and %u before", name, n_keys, entry.table->n_keys);
   return make(entry);
}

const Expression* expression_of_entry(
   const SpecText* position, SpecNames* names, const HChar* name, const Expression* key)
{
   return make_entry(position, names, name, (Expression){OP_TABLE, 0, {key}}, 1);
}

const HChar* expression_take_new_name(SpecText* text, const SpecNames* names, Bool may_be_table)
{
   text_peek(text);
   SpecText position = *text;
   const HChar* name = text_take_word(text, "");
   if (!name || VG_(isdigit)(name[0]))
      text_refuse(&position, "expected a name");
   if (builtin_named(name) || is_argument_name(name) || VG_STREQ(name, "and") || VG_STREQ(name, "or") ||
      VG_STREQ(name, "not") || word_map_get(&names->definitions, (UWord)name) ||
      (!may_be_table && table_named(names, name)))
      text_refuse(&position, "the name '%s' is taken", name);
   return name;
}

static const Expression* parse_number(const SpecText* position, const HChar* word)
{
   Bool is_hex = word[0] == '0' && VG_(tolower)(word[1]) == 'x' && word[2];
   UInt base = is_hex ? 16 : 10;
   ULong value = 0;
   if (!is_hex && word[0] == '0' && VG_(isdigit)(word[1]))
      text_refuse(position, "'%s' could be octal or decimal: write it without the leading 0", word);
   for (const HChar* at = is_hex ? word + 2 : word; *at; at++) {
      UInt digit = VG_(isdigit)(*at) ? *at - '0' : VG_(tolower)(*at) - 'a' + 10;
      if (digit >= base || *at == '_')
         text_refuse(position, "'%s' is not a number such as 4096 or 0x1000", word);
      if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit, &value))
         text_refuse(position, "'%s' does not fit in 64 bits", word);
   }
   return number(value);
}

static const Expression* parse_argument(const SpecText* position, const HChar* word)
{
   ULong ordinal = VG_(strlen)(word) > 5 ? 0 : VG_(strtoull10)(word + 3, NULL);
   if (ordinal < 1 || ordinal > MAX_WATCHED_ARGUMENTS)
      text_refuse(position, "arguments go from arg1, the first, to arg%d", MAX_WATCHED_ARGUMENTS);
   return make((Expression){OP_ARGUMENT, ordinal - 1});
}

// A name such as engine::Arena::current. Gives the variable's address.
static const Expression* parse_variable(SpecText* text)
{
   text_peek(text);
   SpecText position = *text;
   do {
      if (VG_(isdigit)(text_peek(text)) || !text_take_word(text, ""))
         text_refuse(text, "expected the name of one of the program's variables");
   } while (text->at[0] == ':' && text_take(text, "::"));
   const HChar* name = text_between(position.at, text->at);
   vector_for_each (known, &spec_variables)
      if ((*known)->name == name)
         return make((Expression){OP_VARIABLE, .variable = *known});
   SpecVariable* variable = VG_(malloc)("memlab.spec_variable", sizeof(SpecVariable));
   *variable = (SpecVariable){name, position};
   vector_push(&spec_variables, variable);
   return make((Expression){OP_VARIABLE, .variable = variable});
}

// Inside brackets an expression may go on in the next line.
static void skip_space(Parser* parser)
{
   if (parser->n_open_brackets > 0)
      text_peek_past_lines(parser->text);
   text_peek(parser->text);
}

// NOLINTBEGIN(misc-no-recursion): bounded by MAX_NESTING
static const Expression* parse_from_level(Parser* parser, UInt level);

// After the opening bracket. Gives how many operands there were.
static UInt parse_operands(Parser* parser, Expression* node, UInt most, const HChar* closing)
{
   SpecText opening = *parser->text;
   opening.at--;
   UInt count = 0;
   parser->n_open_brackets++;
   do
      node->operands[count++] = parse_from_level(parser, LEVEL_OR);
   while (count < most && text_take(parser->text, ","));
   parser->n_open_brackets--;
   if (text_peek(parser->text) == ',')
      text_refuse(parser->text, "expected '%s': at most %u can stand in these brackets", closing, most);
   if (!text_take(parser->text, closing))
      text_refuse(&opening, "this bracket has no '%s' where its expression ends", closing);
   return count;
}

static const Expression* parse_bracketed(Parser* parser, const HChar* closing)
{
   Expression holder = {0};
   parse_operands(parser, &holder, 1, closing);
   return holder.operands[0];
}

static const Expression* parse_keys(Parser* parser, const SpecText* position, const HChar* name)
{
   Expression entry = {OP_TABLE};
   UInt n_keys = parse_operands(parser, &entry, MAX_OPERANDS, "]");
   return make_entry(position, parser->names, name, entry, n_keys);
}

static const Expression* parse_builtin(Parser* parser, const SpecText* position, const Builtin* builtin)
{
   Expression node = {builtin->operation, builtin->width};
   if (builtin->n_operands > 0) {
      text_expect(parser->text, "(", "after a function's name");
      if (parse_operands(parser, &node, builtin->n_operands, ")") != builtin->n_operands)
         text_refuse(position, "%s takes %u values", builtin->name, builtin->n_operands);
   }
   return make(node);
}

static const Expression* parse_primary(Parser* parser)
{
   SpecText position = *parser->text;
   if (text_take(parser->text, "("))
      return parse_bracketed(parser, ")");
   const HChar* word = text_take_word(parser->text, "");
   if (!word)
      text_refuse(&position, "expected a value, such as arg1, result or a number");
   if (VG_(isdigit)(word[0]))
      return parse_number(&position, word);
   if (is_argument_name(word))
      return parse_argument(&position, word);
   if (builtin_named(word))
      return parse_builtin(parser, &position, builtin_named(word));
   const Expression* defined = (const Expression*)word_map_get(&parser->names->definitions, (UWord)word);
   if (defined)
      return defined;
   // A spec may use these two words as names of its own.
   if (VG_STREQ(word, "global") && text_take(parser->text, "(")) {
      const Expression* address = parse_variable(parser->text);
      text_expect(parser->text, ")", "after the variable's name");
      return word_at(address);
   }
   if (VG_STREQ(word, "arm64") && text_peek(parser->text) != '[')
      return number(CPU_HAS_LINK_REGISTER && sizeof(Addr) == 8);
   if (!text_take(parser->text, "["))
      text_refuse(&position,
         "unknown name '%s'. The arguments are arg1, arg2..., the result is result, and a variable is "
         "global(NAME)",
         word);
   return parse_keys(parser, &position, word);
}

static const Expression* parse_operand(Parser* parser)
{
   skip_space(parser);
   if (++parser->nesting > MAX_NESTING)
      text_refuse(parser->text, "this expression is nested too deeply");
   const Expression* operand;
   if (text_take(parser->text, "*")) {
      operand = word_at(parse_operand(parser));
   } else if (text_take(parser->text, "&")) {
      operand = parse_variable(parser->text);
   } else if (text_take(parser->text, "-")) {
      operand = binary(OP_SUBTRACT, number(0), parse_operand(parser));
   } else if (text_take(parser->text, "not")) {
      operand = binary(OP_EQUAL, number(0), parse_from_level(parser, LEVEL_COMPARISON));
   } else {
      operand = parse_primary(parser);
      while (operand->n_nodes <= MAX_NODES && text_take(parser->text, "[")) {
         const Expression* offset = binary(OP_MULTIPLY, parse_bracketed(parser, "]"), number(sizeof(Addr)));
         operand = word_at(binary(OP_ADD, operand, offset));
      }
   }
   parser->nesting--;
   return operand;
}

static const Expression* parse_from_level(Parser* parser, UInt level)
{
   const Expression* left = parse_operand(parser);
   for (;;) {
      skip_space(parser);
      if (left->n_nodes > MAX_NODES)
         text_refuse(parser->text, "this expression is too long");
      SpecText after = *parser->text;
      UInt i = 0;
      while (i < COUNT_OF(operators) && !text_take(&after, operators[i].token))
         i++;
      if (i == COUNT_OF(operators) || operators[i].level < level)
         return left;
      *parser->text = after;
      left = binary(operators[i].operation, left, parse_from_level(parser, operators[i].level + 1));
   }
}
// NOLINTEND(misc-no-recursion)

const Expression* expression_parse(SpecText* text, SpecNames* names)
{
   return parse_from_level(&(Parser){text, names}, LEVEL_OR);
}

const Expression* expression_parse_entry(SpecText* text, SpecNames* names)
{
   text_peek(text);
   SpecText position = *text;
   const HChar* name = expression_take_new_name(text, names, True);
   text_expect(text, "[", "and a key: set changes an entry of a table, such as bound[thread]=arg1");
   return parse_keys(&(Parser){text, names}, &position, name);
}
