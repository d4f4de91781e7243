// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps sites right, and their names known, while libraries are unloaded and loaded again.

#pragma once

#include "platform/host.h"

void unloading_start(void);
