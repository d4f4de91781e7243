// SPDX-License-Identifier: GPL-2.0-or-later
// What the libFuzzer targets share. tests/fuzz builds and runs them.

#pragma once

#include "platform/host.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t* data, SizeT size);

// Aborts, so that libFuzzer keeps the input.
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void fuzz_fail(const HChar* file, Int line, const HChar* condition);

// The input up to its first zero byte, in a block of its exact size. It lasts until the next call.
const HChar* fuzz_text(const uint8_t* data, SizeT size);

// Runs a parser and gives False if it refused the text, where the tool would have exited.
Bool fuzz_accepts(void (*parse)(const HChar* text), const HChar* text);

// The counts are printed at exit, to show that a run got past the first check.
void fuzz_count(Bool accepted);
