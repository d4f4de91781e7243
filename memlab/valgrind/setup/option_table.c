// SPDX-License-Identifier: GPL-2.0-or-later
// Turns a table of options into their parser, their defaults and their --help.

#include "setup/option_table.h"

#include "core/support/quantity.h"
#include "setup/options.h"

#include "pub_tool_options.h"

enum { HELP_COLUMN = 34, TEXT_CAPACITY = 200 };

// Each parser gives NULL, or what the text should have been.

static const HChar* expected(const HChar* format, ...) PRINTF_CHECK(1, 2);
static const HChar* expected(const HChar* format, ...)
{
   static HChar text[TEXT_CAPACITY];
   va_list arguments;
   va_start(arguments, format);
   VG_(vsnprintf)(text, sizeof text, format, arguments);
   va_end(arguments);
   return text;
}

// Gives -1 if `text` is not among the words.
static Int word_index(const HChar* words, const HChar* text)
{
   SizeT length = VG_(strlen)(text);
   for (Int index = 0; words; index++) {
      if (VG_(strcspn)(words, ",") == length && VG_(strncmp)(words, text, length) == 0)
         return index;
      words = VG_(strchr)(words, ',');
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
   Int index = word_index("no,yes", text);
   if (index < 0)
      return "yes or no";
   *value = index == 1;
   return NULL;
}

static const HChar* parse_number(const Option* option, const HChar* text)
{
   HChar* end;
   Long number = VG_(strtoll10)(text, &end);
   if (end == text || *end || end - text > 18 || number < option->low || number > option->high)
      return expected("a whole number from %u to %u", option->low, option->high);
   *(UInt*)option->value = (UInt)number;
   return NULL;
}

static const HChar* parse_percent(const HChar* text, double* value)
{
   HChar* end;
   double percent = VG_(strtod)(text, &end);
   Bool has_digits = text[VG_(strcspn)(text, "0123456789")] != '\0'; // Valgrind reads "." and "-" as 0
   if (!has_digits || (*end && VG_(strcmp)(end, "%") != 0) || !(percent >= 0 && percent <= 100))
      return "a percentage from 0 to 100";
   *value = percent;
   return NULL;
}

static const HChar* parse_choice(const Option* option, const HChar* text)
{
   Int index = word_index(option->words, text);
   if (index < 0)
      return expected("one of %s", option->words);
   *(UInt*)option->value = index;
   return NULL;
}

static const HChar* parse_set(const Option* option, const HChar* text)
{
   UInt set;
   if (!VG_(parse_enum_set)(option->words, True, text, &set))
      return expected("all, none, or some of %s", visible_words(option));
   *(UInt*)option->value = set;
   return NULL;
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
   case OPTION_PERCENT:
      return parse_percent(text, option->value);
   case OPTION_CHOICE:
      return parse_choice(option, text);
   case OPTION_SET:
      return parse_set(option, text);
   case OPTION_TEXTS:
      if (!*text)
         return "a value";
      vector_push((Texts*)option->value, VG_(strdup)("memlab.option", text));
      return NULL;
   case OPTION_OUTPUT:
      if (!*text)
         return "a file name";
      *(OutputOption*)option->value =
         (OutputOption){option->name, VG_(strdup)("memlab.option", text), by_user};
      return NULL;
   case OPTION_CUSTOM:
      return option->parse(text, option->value);
   }
   VG_(tool_panic)("unknown option type");
}

void option_table_set_defaults(const Option* table)
{
   for (const Option* option = table; option->name; option++) {
      const HChar* wanted = option->initial ? store(option, option->initial, False) : NULL;
      tl_assert(!wanted);
   }
}

const Option* option_table_parse(const Option* table, const HChar* argument)
{
   for (const Option* option = table; option->name; option++) {
      SizeT length = VG_(strlen)(option->name);
      Bool matches =
         VG_(strncmp)(argument, option->name, length) == 0 && (argument[length] == '=' || !argument[length]);
      // This also lists the dynamic options for --help-dyn-options, and refuses the others at run time.
      if (!VG_(check_clom)(option->dynamic ? cloPD : cloP, argument, option->name, matches))
         continue;
      const HChar* wanted = store(option, argument[length] ? argument + length + 1 : "", True);
      if (wanted)
         VG_(fmsg_bad_option)(argument, "%s needs %s\n", option->name, wanted);
      return option;
   }
   return NULL;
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

void option_table_print_help(const Option* table)
{
   for (const Option* option = table; option->name; option++) {
      if (!option->help)
         continue;
      HChar usage[TEXT_CAPACITY];
      UInt length = VG_(snprintf)(usage, sizeof usage, "    %s=%s", option->name, value_hint(option));
      for (HChar* comma = usage; option->type != OPTION_CUSTOM && (comma = VG_(strchr)(comma, ','));)
         *comma = '|';
      if (length < HELP_COLUMN)
         VG_(printf)("%-*s%s", HELP_COLUMN, usage, option->help);
      else
         VG_(printf)("%s\n%*s%s", usage, HELP_COLUMN, "", option->help);
      if (option->initial)
         VG_(printf)(" [%s]", option->initial);
      if (option->type == OPTION_SET)
         VG_(printf)("\n%*sall, none, or some of %s", HELP_COLUMN, "", visible_words(option));
      VG_(printf)("\n");
   }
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
