// SPDX-License-Identifier: GPL-2.0-or-later
// What the calling convention says about the moment after a function has returned.

#pragma once

#include "platform/cpu.h"
