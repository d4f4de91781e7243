// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the native profile's field `holders`, which docs/format.md specifies.

#pragma once

#include "core/holders/result.h"
#include "core/writers/json.h"

void holders_write_field(Json* json, Symbols* symbols, const Holders* holders);
