// SPDX-License-Identifier: GPL-2.0-or-later
// Sizes as people type and read them.

#include "check.h"
#include "core/support/quantity.h"

#include <string.h>

static Bool reads_as(const HChar* text, ULong expected)
{
   ULong bytes;
   return quantity_parse_size(text, &bytes) && bytes == expected;
}

int main(void)
{
   CHECK(reads_as("0", 0) && reads_as("4096", 4096) && reads_as("12 B", 12));
   CHECK(reads_as("200M", 200 << 20) && reads_as("200 MiB", 200 << 20) && reads_as("200mib", 200 << 20));
   CHECK(reads_as("200MB", 200000000) && reads_as("3kB", 3000) && reads_as("3k", 3072));
   CHECK(reads_as("1.5g", 3ULL << 29) && reads_as(".5K", 512) && reads_as("2T", 2ULL << 40));
   CHECK(reads_as("1.2345678G", 1325607081) && reads_as("0.0000001T", 109951) && reads_as("7.000", 7));
   CHECK(reads_as("18446744073709551615", ~0ULL) && reads_as("16777215.9999999999999T", ~0ULL));

   static const HChar* const refused[] = {"", "M", ".", "-1", "1.5", "1,5G", "1 X", "1MM", "1Mi", "0x10",
      "99999999999999999999", "17179869184G", "18446744073709551616", "18446744073709551.616kB", "1.0000001",
      "0.0001K"};
   ULong bytes;
   for (UInt i = 0; i < COUNT_OF(refused); i++)
      CHECK(!quantity_parse_size(refused[i], &bytes));

   CHECK(strcmp(quantity_size_text(1023).text, "1023 B") == 0);
   CHECK(strcmp(quantity_size_text(1536).text, "1.5 KiB") == 0);
   CHECK(strcmp(quantity_size_text((1 << 20) - 1).text, "1.0 MiB") == 0);
   CHECK(strcmp(quantity_size_text(412 << 20).text, "412.0 MiB") == 0);
}
