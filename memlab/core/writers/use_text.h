// SPDX-License-Identifier: GPL-2.0-or-later
// The wording of unused memory: in the log, and as fields of the profile.

#pragma once

#include "core/accounts/use.h"
#include "core/writers/json.h"

typedef struct {
   HChar text[128];
} UseText;

// Such as "371.0 MiB (98%)".
UseText use_share_text(ULong bytes, ULong whole);

// Such as "not used in the last 10 min".
UseText use_window_text(Window window);

// Such as "12.0 MiB (30%) never read, 8.0 MiB of it never touched".
UseText use_unread_text(Unused unused, ULong whole);

void use_write_counts(Json* json, Unused unused);

// The field "use" of a heap or of the holders, which says that the counts are known.
void use_write_field(Json* json, Window window);
