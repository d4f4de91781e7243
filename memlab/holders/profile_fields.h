// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the native profile's field `holders`, which docs/format.md specifies.

#pragma once

#include "holders/result.h"
#include "output/json.h"

void holders_write_field(Json* json, const Holders* holders);
