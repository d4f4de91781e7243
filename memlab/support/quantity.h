// SPDX-License-Identifier: GPL-2.0-or-later
// Sizes as people type and read them.

#pragma once

#include "platform/host.h"

// Reads "200", "200M", "200 MiB" or "1.5g". K, M, G, T and KiB, MiB... are binary; kB, MB... are decimal.
Bool quantity_parse_size(const HChar* text, ULong* bytes);

typedef struct {
   HChar text[32];
} QuantityText;

// Such as "512 B" or "412.0 MiB".
QuantityText quantity_size_text(ULong bytes);
