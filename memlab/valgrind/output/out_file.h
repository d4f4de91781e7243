// SPDX-License-Identifier: GPL-2.0-or-later
// This has moved.

#pragma once

#include "common/files/out_file.h"
#include "platform/kernel.h"
