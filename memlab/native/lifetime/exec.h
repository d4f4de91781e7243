// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for the functions that start another program.

#pragma once

#include "core/base.h"

// For a program that makes these two calls through `syscall`. Gives libc's result.
int exec_at(int folder, const char* path, char* const* arguments, char* const* environment, int flags);
