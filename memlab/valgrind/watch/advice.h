// SPDX-License-Identifier: GPL-2.0-or-later
// Says at exit where a spec did not fit the program, so that an empty or a wrong heap is not believed.

#pragma once

#include "core/writers/json.h"
#include "watch/resources.h"

void advice_print(const Resource* resource);
void advice_write_fields(Json* json, const Resource* resource);

void advice_print_missing_variables(void);
