// SPDX-License-Identifier: GPL-2.0-or-later
// Writes Valgrind's xtree reports, with its event names.

#pragma once

#include "core/leaks/loss_records.h"
#include "output/out_file.h"

// The memory report is in massif's format if the file's name has ".ms" in it, and otherwise in callgrind's.
Bool xtree_is_massif_file(const OutFile* file);
void xtree_write_memory(OutFile* file);

void xtree_write_leaks(OutFile* file, LossRecord* const* records, SizeT count);
