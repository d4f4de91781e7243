// SPDX-License-Identifier: GPL-2.0-or-later
// Turns a table of options into their parser, their defaults and their --help.

#include "common/options/option_table.h"

#include "core/support/quantity.h"
#include "core/support/text.h"

enum { HELP_COLUMN = 34, TEXT_CAPACITY = 200 };

// Each parser gives NULL, or what the text should have been.

static const HChar* expected(const HChar* format, ...) LIKE_PRINTF(1);
static const HChar* expected(const HChar* format, ...)
{
   static HChar text[TEXT_CAPACITY];
   va_list arguments;
   va_start(arguments, format);
   text_format_list(text, sizeof text, format, arguments);
   va_end(arguments);
   return text;
}

// Gives -1 if the first `length` characters of `text` are not among the words.
static Int word_index(const HChar* words, const HChar* text, SizeT length)
{
   for (Int index = 0; words; index++) {
      if (strcspn(words, ",") == length && strncmp(words, text, length) == 0)
         return index;
      words = strchr(words, ',');
      words = words ? words + 1 : NULL;
   }
   return -1;
}

// A set's first word is "-" where bit 0 is unused.
static const HChar* visible_words(const Option* option)
{
   return option->words[0] == '-' ? option->words + 2 : option->words;
}

static const HChar* parse_flag(const HChar* text, Bool* value)
{
   Int index = word_index("no,yes", text, strlen(text));
   if (index < 0)
      return "yes or no";
   *value = index == 1;
   return NULL;
}

static const HChar* parse_number(const Option* option, const HChar* text)
{
   ULong number = 0;
   const HChar* end = text + (*text == '+');
   for (; is_digit(*end) && number <= option->high; end++)
      number = number * 10 + (*end - '0');
   if (end == text || !is_digit(end[-1]) || *end || number < option->low || number > option->high)
      return expected("a whole number from %u to %u", option->low, option->high);
   *(UInt*)option->value = (UInt)number;
   return NULL;
}

static const HChar* parse_percent(const HChar* text, double* value)
{
   double percent = 0;
   double place = 1;
   UInt n_digits = 0;
   for (text += *text == '+'; is_digit(*text); text++, n_digits++)
      percent = percent * 10 + (*text - '0');
   if (*text == '.')
      for (text++; is_digit(*text); text++, n_digits++)
         percent += (*text - '0') * (place /= 10);
   if (n_digits == 0 || (*text && !text_equals(text, "%")) || percent > 100)
      return "a percentage from 0 to 100";
   *value = percent;
   return NULL;
}

const HChar* option_parse_hex(const HChar* text, ULong* number)
{
   static const HChar digits[] = "0123456789abcdef";
   if (text[0] == '0' && lower_case(text[1]) == 'x')
      text += 2;
   *number = 0;
   UInt n_digits = 0;
   for (const HChar* digit; *text && (digit = strchr(digits, lower_case(*text))); text++, n_digits++)
      *number = *number << 4 | (digit - digits);
   return n_digits > 0 && n_digits <= 2 * sizeof(Addr) ? text : NULL;
}

static const HChar* parse_choice(const Option* option, const HChar* text)
{
   Int index = word_index(option->words, text, strlen(text));
   if (index < 0)
      return expected("one of %s", option->words);
   *(UInt*)option->value = index;
   return NULL;
}

Bool option_parse_set(const HChar* words, const HChar* text, UInt* set)
{
   UInt n_words = 1;
   for (const HChar* comma = words; (comma = strchr(comma, ',')); comma++)
      n_words++;
   UInt all = SET_OF(n_words) - (words[0] == '-' ? 2 : 1);
   if (text_equals(text, "all") || text_equals(text, "none")) {
      *set = text[0] == 'a' ? all : 0;
      return True;
   }
   UInt named = 0;
   for (SizeT length; *text; text += length + (text[length] == ',')) {
      length = strcspn(text, ",");
      Int index = word_index(words, text, length);
      if (index >= 0 && SET_HAS(all, index))
         named |= SET_OF(index);
      else if (length > 0)
         return False;
   }
   if (named)
      *set = named;
   return named != 0;
}

static const HChar* parse_set(const Option* option, const HChar* text)
{
   Bool is_valid = option_parse_set(option->words, text, option->value);
   return is_valid ? NULL : expected("all, none, or some of %s", visible_words(option));
}

static const HChar* store(const Option* option, const HChar* text, Bool by_user)
{
   switch (option->type) {
   case OPTION_FLAG:
      return parse_flag(text, option->value);
   case OPTION_NUMBER:
      return parse_number(option, text);
   case OPTION_SIZE:
      return quantity_parse_size(text, option->value) ? NULL : "a size such as 4096, 200M, 200MB or 1.5GiB";
   case OPTION_TIME:
      return quantity_parse_duration(text, option->value) ? NULL : "a time such as 500ms, 30s, 5m or 2h";
   case OPTION_TEXT:
      *(const HChar**)option->value = text_copy(text);
      return *text ? NULL : "a value";
   case OPTION_PERCENT:
      return parse_percent(text, option->value);
   case OPTION_CHOICE:
      return parse_choice(option, text);
   case OPTION_SET:
      return parse_set(option, text);
   case OPTION_TEXTS:
      if (!*text)
         return "a value";
      vector_push((Texts*)option->value, text_copy(text));
      return NULL;
   case OPTION_OUTPUT:
      if (!*text)
         return "a file name";
      *(OutputOption*)option->value = (OutputOption){option->name, text_copy(text), by_user};
      return NULL;
   default:
      return option->parse(text, option->value);
   }
}

void option_table_set_defaults(const Option* table)
{
   for (const Option* option = table; option->name; option++) {
      const HChar* wanted = option->initial ? store(option, option->initial, False) : NULL;
      ASSERT(!wanted);
   }
}

Bool option_is_named(const Option* option, const HChar* argument)
{
   return strcspn(argument, "=") == strlen(option->name) && text_starts_with(argument, option->name);
}

const HChar* option_store(const Option* option, const HChar* argument)
{
   const HChar* equals = strchr(argument, '=');
   return store(option, equals ? equals + 1 : "", True);
}

static const HChar* value_hint(const Option* option)
{
   switch (option->type) {
   case OPTION_FLAG:
      return "no,yes";
   case OPTION_NUMBER:
      return expected("<%u..%u>", option->low, option->high);
   case OPTION_SIZE:
      return "<size>";
   case OPTION_TIME:
      return "<time>";
   case OPTION_PERCENT:
      return "<percent>";
   case OPTION_SET:
      return "<set>";
   case OPTION_OUTPUT:
      return "<file>";
   default:
      return option->words;
   }
}

static void print_help_line(void (*print)(const HChar*), const HChar* usage, const HChar* help)
{
   HChar line[2 * TEXT_CAPACITY];
   SizeT length = text_format(line, sizeof line, "%s", usage);
   if (length >= HELP_COLUMN) {
      print(usage);
      length = 0;
   }
   memset(line + length, ' ', HELP_COLUMN - length);
   text_format(line + HELP_COLUMN, sizeof line - HELP_COLUMN, "%s", help);
   print(line);
}

void option_table_print_help(const Option* table, void (*print)(const HChar* line))
{
   for (const Option* option = table; option->name; option++) {
      if (!option->help)
         continue;
      HChar usage[TEXT_CAPACITY];
      text_format(usage, sizeof usage, "    %s=%s", option->name, value_hint(option));
      for (HChar* comma = usage; option->type != OPTION_CUSTOM && (comma = strchr(comma, ','));)
         *comma = '|';
      print_help_line(
         print, usage, option->initial ? expected("%s [%s]", option->help, option->initial) : option->help);
      if (option->type == OPTION_SET)
         print_help_line(print, "", expected("all, none, or some of %s", visible_words(option)));
   }
}
