// SPDX-License-Identifier: GPL-2.0-or-later
// This has moved.

#pragma once

#include "common/files/out_name.h"
#include "platform/kernel.h"
#include "setup/options.h"
