// SPDX-License-Identifier: GPL-2.0-or-later
// Recognises the hash tables that are known by a pointer to their control bytes: Rust's and Abseil's.

#pragma once

#include "core/leaks/heuristics.h"

Bool control_bytes_explain(const InteriorPointer* interior);
