// SPDX-License-Identifier: GPL-2.0-or-later
// What every writer of a file reads from.

#pragma once

#include "core/accounts/ledger.h"
#include "core/accounts/process.h"
#include "core/stacks/frames.h"

typedef struct {
   Ledger* ledger;
   Symbols* symbols;
   const Process* process;
   double threshold;      // a massif tree folds the branches below this percentage of the heap
   Bool compresses_names; // a callgrind file numbers its names, and spells each out only once
} Recording;
