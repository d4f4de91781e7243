// SPDX-License-Identifier: GPL-2.0-or-later
// The installed header, over the valgrind.h of Valgrind that the tool is built with.

#pragma once

#include "valgrind.h"

#include "memlab.h"
