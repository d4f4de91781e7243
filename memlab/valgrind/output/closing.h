// SPDX-License-Identifier: GPL-2.0-or-later
// This has moved.

#pragma once

#include "common/files/closing.h"
#include "platform/kernel.h"
