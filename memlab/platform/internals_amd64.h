// SPDX-License-Identifier: GPL-2.0-or-later
// Puts the files in backend/ between VEX and the core. Other CPUs get VEX's code as it is.

#pragma once

#include "platform/internals_process.h"

#include "libvex.h"

extern CoreClone do_syscall_clone_amd64_linux;

// For before and after each translation.
#if defined(VGA_amd64)
void internals_prepare_tight_code(VexTranslateArgs* args);
void internals_finish_tight_code(const VexTranslateArgs* args, VexTranslateResult* result);
#else
static inline void internals_prepare_tight_code(VexTranslateArgs* args)
{
}
static inline void internals_finish_tight_code(const VexTranslateArgs* args, VexTranslateResult* result)
{
}
#endif
