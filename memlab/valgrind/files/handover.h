// SPDX-License-Identifier: GPL-2.0-or-later
// This has moved.

#pragma once

#include "common/files/handover.h"
#include "platform/kernel.h"
