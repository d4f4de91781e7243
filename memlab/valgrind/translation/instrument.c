// SPDX-License-Identifier: GPL-2.0-or-later
// Adds memlab's code to each block that Valgrind translates: hooks, the clock and the watch on stack frames.

#include "translation/instrument.h"

#include "capture/hooks.h"
#include "capture/ticks.h"
#include "setup/feature.h"
#include "translation/frame_watch.h"

static IRSB* add_own_code(ThreadId tid, const IRSB* original, Addr start)
{
   IRSB* block = deepCopyIRSBExceptStmts(original);

   // What comes before the first instruction is Valgrind's, such as its check for modified code.
   Int index = 0;
   while (index < original->stmts_used && original->stmts[index]->tag != Ist_IMark)
      addStmtToIRSB(block, original->stmts[index++]);

   frame_watch_begin_block(tid, original, block);
   UInt n_uncounted = 0;
   for (Int first = index; index < original->stmts_used; index++) {
      IRStmt* statement = original->stmts[index];
      if (statement->tag == Ist_Exit) {
         ticks_add_to_block(block, n_uncounted);
         n_uncounted = 0;
      }
      n_uncounted += statement->tag == Ist_IMark;
      frame_watch_add_before(index);
      addStmtToIRSB(block, statement);
      if (index == first && hooks_add_to_block(block, start))
         return block;
   }
   ticks_add_to_block(block, n_uncounted);
   frame_watch_end_block();
   return block;
}

IRSB* instrument_block(VgCallbackClosure* closure, IRSB* original, const VexGuestLayout* layout,
   const VexGuestExtents* extents, const VexArchInfo* host, IRType guest_word, IRType host_word)
{
   IRSB* block = add_own_code(closure->tid, original, closure->readdr);
   for (const Feature* const* feature = active_features; *feature; feature++)
      if ((*feature)->instrument)
         block = (*feature)->instrument(block, closure->readdr);
   return block;
}
