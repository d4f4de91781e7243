// SPDX-License-Identifier: GPL-2.0-or-later
// Observes the C library's functions that name a stack or switch to one.

#pragma once

#include "platform/host.h"

void stack_calls_start(void);
