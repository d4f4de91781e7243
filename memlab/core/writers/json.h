// SPDX-License-Identifier: GPL-2.0-or-later
// Writes JSON, and puts in the commas.

#pragma once

#include "core/writers/out.h"

typedef struct Json {
   Out* out;
   Bool needs_comma;
} Json;

// `key` is NULL for an element of an array. `bracket` is one of {, [, } and ].
void json_open(Json* json, const HChar* key, HChar bracket);
void json_close(Json* json, HChar bracket);

void json_number(Json* json, const HChar* key, ULong number);
void json_boolean(Json* json, const HChar* key, Bool value);
void json_address(Json* json, const HChar* key, Addr address);

// Any bytes give valid JSON. A NULL text writes nothing.
void json_string(Json* json, const HChar* key, const HChar* text);

// These write nothing for 0 or false, which is what an absent field means.
void json_count(Json* json, const HChar* key, ULong number);
void json_flag(Json* json, const HChar* key, Bool value);
