// SPDX-License-Identifier: GPL-2.0-or-later
// Sizes and times as people type and read them.

#pragma once

#include "core/base.h"

// Reads "200", "200M", "200 MiB" or "1.5g". K, M, G, T and KiB, MiB... are binary; kB, MB... are decimal.
Bool quantity_parse_size(const HChar* text, ULong* bytes);

// Reads "30", "30s", "250ms", "1.5m", "2min", "6h" or "1d". A bare number is seconds.
Bool quantity_parse_duration(const HChar* text, ULong* ms);

typedef struct {
   HChar text[32];
} QuantityText;

// Such as "512 B" or "412.0 MiB".
QuantityText quantity_size_text(ULong bytes);

// Such as "1,024". printf groups digits only in some locales.
QuantityText quantity_count_text(ULong count);
#define GROUPED(count) (quantity_count_text(count).text)
