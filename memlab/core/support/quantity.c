// SPDX-License-Identifier: GPL-2.0-or-later
// Sizes and times as people type and read them.

#include "core/support/quantity.h"

#include "core/support/text.h"

typedef struct {
   ULong whole;
   const HChar* fraction; // its digits, in the text
   SizeT n_decimals;      // up to the last that is not 0
} Decimal;

// Gives the text after the number and its trailing spaces, or NULL.
static const HChar* parse_decimal(const HChar* text, Decimal* number)
{
   *number = (Decimal){0};
   UInt n_digits = 0;
   while (*text == ' ')
      text++;
   for (; is_digit(*text); text++, n_digits++) {
      if (number->whole > (~0ULL - (*text - '0')) / 10)
         return NULL;
      number->whole = number->whole * 10 + (*text - '0');
   }
   if (*text == '.') {
      for (number->fraction = ++text; is_digit(*text); text++, n_digits++)
         if (*text != '0')
            number->n_decimals = text + 1 - number->fraction;
   }
   while (*text == ' ')
      text++;
   return n_digits ? text : NULL;
}

// Rounds down. What would round to 0 is refused, as 0 may mean "never" or "no limit".
static Bool scale_decimal(const Decimal* number, ULong unit, ULong* result)
{
   ULong part = 0;
   for (SizeT i = number->n_decimals; i-- > 0;)
      part = ((number->fraction[i] - '0') * unit + part) / 10;
   if (number->whole > (~0ULL - part) / unit || (number->n_decimals > 0 && number->whole == 0 && part == 0))
      return False;
   *result = number->whole * unit + part;
   return True;
}

static Bool is_in_any_case(const HChar* text, const HChar* lower)
{
   while (*lower && lower_case(*text) == *lower)
      text++, lower++;
   return !*text && !*lower;
}

// Gives 0 for an unknown unit.
static ULong size_unit(const HChar* text)
{
   static const HChar prefixes[] = "kmgt";
   if (*text == '\0' || is_in_any_case(text, "b"))
      return 1;
   const HChar* prefix = strchr(prefixes, lower_case(*text));
   Bool binary = text[1] == '\0' || is_in_any_case(text + 1, "ib");
   if (!prefix || (!binary && !is_in_any_case(text + 1, "b")))
      return 0;
   ULong unit = 1;
   for (const HChar* step = prefixes; step <= prefix; step++)
      unit *= binary ? 1024 : 1000;
   return unit;
}

Bool quantity_parse_size(const HChar* text, ULong* bytes)
{
   Decimal number;
   const HChar* suffix = parse_decimal(text, &number);
   ULong unit = suffix ? size_unit(suffix) : 0;
   if (unit == 0 || (unit == 1 && number.n_decimals > 0))
      return False;
   return scale_decimal(&number, unit, bytes);
}

Bool quantity_parse_duration(const HChar* text, ULong* ms)
{
   enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE };
   static const struct {
      const HChar* suffix;
      UInt ms;
   } units[] = {
      {"ms", 1}, {"", SECOND}, {"s", SECOND}, {"m", MINUTE}, {"min", MINUTE}, {"h", HOUR}, {"d", 24 * HOUR}};
   Decimal number;
   const HChar* suffix = parse_decimal(text, &number);
   for (UInt i = 0; suffix && i < COUNT_OF(units); i++)
      if (strcmp(suffix, units[i].suffix) == 0)
         return scale_decimal(&number, units[i].ms, ms);
   return False;
}

QuantityText quantity_count_text(ULong count)
{
   HChar digits[sizeof "18446744073709551615"];
   SizeT n_digits = text_format(digits, sizeof digits, "%llu", count);
   QuantityText result = {""};
   for (SizeT i = 0, length = 0; i < n_digits; i++) {
      if (i > 0 && (n_digits - i) % 3 == 0)
         result.text[length++] = ',';
      result.text[length++] = digits[i];
   }
   return result;
}

QuantityText quantity_size_text(ULong bytes)
{
   static const HChar* const units[] = {"KiB", "MiB", "GiB", "TiB"};
   QuantityText result;
   text_format(result.text, sizeof result.text, "%llu B", bytes);
   ULong unit = 1024;
   for (UInt i = 0; i < COUNT_OF(units) && bytes >= unit - unit / 20480; i++, unit *= 1024) {
      ULong tenths = bytes / unit * 10 + (bytes % unit * 10 + unit / 2) / unit;
      text_format(result.text, sizeof result.text, "%s.%llu %s", GROUPED(tenths / 10), tenths % 10, units[i]);
   }
   return result;
}
