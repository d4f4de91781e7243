// SPDX-License-Identifier: GPL-2.0-or-later
// Works out who holds the blocks of the latest leak search. The program must not have run since.

#pragma once

#include "core/holders/result.h"
#include "core/leaks/loss_records.h"

// Without the search's records, it gives only the tree.
Holders holders_analyse(const LossRecords* records);
void holders_free(Holders* holders);
