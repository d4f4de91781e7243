// SPDX-License-Identifier: GPL-2.0-or-later
// From an image to a profile: walk the heap, search it, and write.

#include "inspector/inspection.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/options/options.h"
#include "config.h"
#include "image/examiner/examiner.h"
#include "inspector/copying/copy.h"
#include "inspector/copying/room.h"
#include "inspector/target/refusal.h"

static struct {
   CopyCost cost;
   const HChar* core;
} inspection;

static void write_fields(Json* json, Symbols* symbols)
{
   json_open(json, "inspection", '{');
   json_count(json, "paused_us", inspection.cost.paused_us);
   json_count(json, "copied", inspection.cost.copied_bytes);
   json_string(json, "core", inspection.core);
   json_close(json, '}');
}

static void flush(Out* out)
{
   if (fwrite(out->buffer, 1, out->n_buffered, stdout) != out->n_buffered || fflush(stdout) != 0)
      refuse("cannot write the profile: %s", strerror(errno));
   out->n_buffered = 0;
}

static void examine(Subject subject, const HChar* name, ULong elapsed_ms, Ending ending)
{
   static Ledger ledger;
   ledger_start(&ledger, &(LedgerSettings){TIME_MS, options.max_snapshots, options.detailed_frequency});
   ledger.clock.ms = elapsed_ms;
   HeapWalk walk = {0};
   if (!walk_heap(subject.image, &walk))
      refuse("cannot read the heap of %s: %s", name, walk.refusal);
   room_check_blocks(walk.live.blocks.count);
   subject.recorder = RECORDER_INSPECT;
   subject.ledger = &ledger;
   subject.walk = &walk;
   subject.write_fields = write_fields;
   Examination* examination = examination_open(&subject);
   examination_search(examination);
   static Out out = {.flush = flush};
   examination_write_profile(examination, &out, ending);
   flush(&out);
   image_symbols_rest();
}

static Process new_process(void)
{
   return (Process){.options = options.given, .creator = "memlab " PACKAGE_VERSION};
}

void inspect_process(Int pid, UInt number)
{
   Target target = target_open(pid);
   Int turn = target_await_turn(&target);
   Process process = new_process();
   Image image = {0};
   ULong elapsed_ms = target_describe(&target, &process);
   ULong began_us = monotonic_us();
   HeldPointers held = {0};
   inspection.cost = copy_process(&target, &image, &held);
   close(turn);
   elapsed_ms += (inspection.cost.began_us - began_us) / 1000;

   HChar name[32];
   text_format(name, sizeof name, "process %d", target.pid);
   examine((Subject){.process = &process, .image = &image, .held = held}, name, elapsed_ms,
      (Ending){ENDING_CHECKPOINT, (Int)number, "inspect"});
}

void inspect_core(const CoreSources* sources, UInt number)
{
   Process process = new_process();
   CoreFile core;
   core_image_load(sources, &core, &process);
   inspection.core = sources->path;
   Bool has_crashed = core.signal && core.signal != SIGSTOP;
   examine((Subject){.process = &process, .image = &core.image}, sources->path, 0,
      has_crashed ? (Ending){ENDING_SIGNAL, core.signal}
                  : (Ending){ENDING_CHECKPOINT, (Int)number, "inspect"});
}
