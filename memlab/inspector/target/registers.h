// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel's sets of registers, which ptrace and core files give in the same layout.

#pragma once

#include "image/model/image.h"

// `kind` is NT_PRSTATUS, for the general registers alone, or NT_FPREGSET, NT_X86_XSTATE or NT_ARM_TLS. Other
// kinds, and sets that are too short, are passed over. The general registers must come first.
void thread_take_registers(ImageThread* thread, Cpu cpu, UInt kind, const UChar* set, SizeT size);
