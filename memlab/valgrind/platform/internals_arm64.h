// SPDX-License-Identifier: GPL-2.0-or-later
// Valgrind's symbols that exist for arm64 alone.

#pragma once

#include "platform/internals_process.h"

extern CoreClone do_syscall_clone_arm64_linux;
