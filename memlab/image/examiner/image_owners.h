// SPDX-License-Identifier: GPL-2.0-or-later
// Finds who holds the blocks of an image.

#pragma once

#include "core/holders/analysis.h"
#include "image/examiner/image_view.h"

// The search is of the view. The result lasts as long as `origins`.
Holders image_holders_analyse(
   const ImageView* view, const LeakSearch* search, const LossRecords* records, Origins* origins);
