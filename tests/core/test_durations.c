// SPDX-License-Identifier: GPL-2.0-or-later
// Times as people type them.

#include "check.h"
#include "core/support/quantity.h"

static Bool reads_as(const HChar* text, ULong expected)
{
   ULong ms;
   return quantity_parse_duration(text, &ms) && ms == expected;
}

int main(void)
{
   CHECK(reads_as("0", 0) && reads_as("30", 30000) && reads_as("30s", 30000) && reads_as("250 ms", 250));
   CHECK(reads_as(".5s", 500) && reads_as("1.5m", 90000) && reads_as("2min", 120000));
   CHECK(reads_as("6h", 21600000) && reads_as("60d", 5184000000) && reads_as("0.0000001d", 8));

   static const HChar* const refused[] = {
      "", "s", "-1s", "1M", "1h30m", "0.1ms", "0.0000001s", "999999999999999999d"};
   ULong ms;
   for (UInt i = 0; i < COUNT_OF(refused); i++)
      CHECK(!quantity_parse_duration(refused[i], &ms));
}
