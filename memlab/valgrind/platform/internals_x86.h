// SPDX-License-Identifier: GPL-2.0-or-later
// Valgrind's symbols that exist for x86 alone.

#pragma once

#include "platform/internals_process.h"

extern CoreClone do_syscall_clone_x86_linux;
