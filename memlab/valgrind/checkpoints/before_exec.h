// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the files of a program that is about to replace itself with another.

#pragma once

#include "platform/host.h"

// `is_traced`: memlab goes on in the next program, which takes over the names of the files.
void before_exec(ThreadId tid, Bool is_traced);
