// SPDX-License-Identifier: GPL-2.0-or-later
// The state of an examination, which the examiner's files share.

#pragma once

#include "core/holders/result.h"
#include "core/leaks/loss_records.h"
#include "image/examiner/image_view.h"

struct Examination {
   const Subject* subject;
   Symbols* symbols;
   Bool has_names;
   Bool has_looked, has_view; // the view is made when it is first needed
   Bool has_final_sites;
   Blocks blocks;
   ImageView view;
   Bool has_verdicts, has_holders;
   LeakSearch search;
   LossRecords records;
   Origins origins;
   Holders holders;
};

// Gives every block its final site. False if the blocks are unknown.
Bool examination_list_blocks(Examination* examination);

// Marks the blocks, with no records or holders. False as examination_search.
Bool examination_mark(Examination* examination);

// Brings the records up to date with their search, suppressions and totals included.
void examination_judge(Examination* examination, LossRecords* records);

// Call it where all the stacks will be shown.
void examination_name_sites(Examination* examination);
