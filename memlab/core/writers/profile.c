// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the native profile.

#include "core/writers/profile.h"

#include "core/stacks/stacks.h"
#include "core/writers/use_text.h"

typedef struct {
   Json json;
   const ProfileContents* contents;
   const ProfileAdditions* additions;
   Ledger* ledger;
   Symbols* symbols;
   FrameIds frames;
} Writer;

void profile_write_process(Json* json, const Process* process)
{
   json_open(json, "process", '{');
   json_string(json, "id", process->id);
   json_string(json, "forked_from", process->forked_from[0] ? process->forked_from : NULL);
   json_number(json, "pid", process->pid);
   json_number(json, "parent_pid", process->parent_pid);
   json_string(json, "host", process->host);
   json_string(json, "directory", process->directory);
   json_open(json, "command", '[');
   vector_for_each (word, &process->command)
      json_string(json, NULL, *word);
   json_close(json, ']');
   json_number(json, "started_ms", process->started_ms);
   json_string(json, "rank", process->rank);
   json_close(json, '}');
}

static void write_ending(Json* json, const Ending* ending)
{
   static const HChar* const kinds[] = {[ENDING_EXIT] = "exit",
      [ENDING_SIGNAL] = "signal",
      [ENDING_CHECKPOINT] = "checkpoint",
      [ENDING_HEAP_LIMIT] = "heap-limit",
      [ENDING_EXEC] = "exec",
      [ENDING_UNFINISHED] = "unfinished"};
   json_open(json, "ending", '{');
   json_string(json, "kind", kinds[ending->kind]);
   if (ending->kind == ENDING_EXIT)
      json_number(json, "status", ending->number);
   else
      json_count(json, ending->kind == ENDING_SIGNAL ? "signal" : "number", ending->number);
   json_string(json, "trigger", ending->trigger);
   json_string(json, "label", ending->label);
   json_count(json, "limit", ending->limit);
   json_close(json, '}');
}

static void write_verdicts(Writer* writer, Site* site)
{
   static const HChar* const keys[][2] = {
      [LEAK_REACHABLE] = {"reachable", "reachable_blocks"},
      [LEAK_POSSIBLE] = {"possible", "possible_blocks"},
      [LEAK_INDIRECT] = {"indirect", "indirect_blocks"},
      [LEAK_DEFINITE] = {"definite", "definite_blocks"},
      [LEAK_SUPPRESSED] = {"suppressed", "suppressed_blocks"},
   };
   const LeakSearch* search = writer->contents->records ? writer->contents->records->search : NULL;
   if (!search || site->id >= search->n_sites)
      return;
   Amount amounts[COUNT_OF(keys)] = {{0}};
   for (LeakKind kind = 0; kind < N_LEAK_KINDS; kind++) {
      Amount found = search->by_site[site->id].by_kind[kind];
      Bool is_suppressed =
         found.blocks && loss_records_find(writer->contents->records, site, kind)->is_suppressed;
      Amount* amount = &amounts[is_suppressed ? LEAK_SUPPRESSED : kind];
      amount->bytes += found.bytes;
      amount->blocks += found.blocks;
   }
   for (UInt i = 0; i < COUNT_OF(keys); i++) {
      json_count(&writer->json, keys[i][0], amounts[i].bytes);
      json_count(&writer->json, keys[i][1], amounts[i].blocks);
   }
   if (amounts[LEAK_DEFINITE].blocks)
      json_count(&writer->json, "behind", search->by_site[site->id].led_bytes);
}

// Whether a forked child's own blocks peaked at another instant than its whole heap.
static Bool has_own_peak(const Heap* heap)
{
   return heap->own_peak_stamp != 0 && heap->own_peak_stamp != heap->peak_stamp;
}

static void write_metric(Writer* writer, const Site* site, const HChar* key, ULong value)
{
   vector_for_each (field, &writer->additions->unmeasured)
      if (site->heap == &writer->ledger->main_heap && text_equals(*field, key))
         return;
   json_count(&writer->json, key, value);
}

static void write_instructions(Writer* writer, const HChar* key, ULong count)
{
   if (!writer->additions->recorder)
      json_number(&writer->json, key, count);
}

static void write_metrics(Writer* writer, Site* site)
{
   site_settle(site);
   write_metric(writer, site, "allocated", site->allocated.bytes);
   write_metric(writer, site, "allocations", site->allocated.blocks);
   write_metric(writer, site, "temporary", site->temporary);
   write_metric(writer, site, "peak", site->at_peak.bytes);
   write_metric(writer, site, "peak_blocks", site->at_peak.blocks);
   if (has_own_peak(site->heap) && !site->is_inherited) {
      write_metric(writer, site, "own_peak", site->at_own_peak.bytes);
      write_metric(writer, site, "own_peak_blocks", site->at_own_peak.blocks);
   }
   write_metric(writer, site, "live", site->live.bytes);
   write_metric(writer, site, "live_blocks", site->live.blocks);
   write_metric(writer, site, "resident", writer->additions->resident[site->id]);
   write_metric(writer, site, "min_size", site->min_size);
   write_metric(writer, site, "max_size", site->max_size);
   double block_time = site->block_time +
      (double)(Long)site->live.blocks *
         (double)(Long)(writer->ledger->clock.instructions - site->last_change);
   if (!writer->additions->recorder)
      write_metric(writer, site, "mean_lifetime", (Long)(block_time / (double)(Long)site->allocated.blocks));
   write_metric(writer, site, "reallocs", site->reallocs);
   write_metric(writer, site, "realloc_copied", site->realloc_copied);
   if (use_is_tracked_in(writer->ledger, site->heap))
      use_write_counts(&writer->json, use_total_of_site(writer->ledger->use, site));
}

static void write_stack(Writer* writer, Site* site)
{
   Json* json = &writer->json;
   Bool is_truncated = stack_for_profile(writer->symbols, site, &writer->frames);
   json_open(json, NULL, '{');
   json_open(json, "frames", '[');
   vector_for_each (id, &writer->frames)
      json_number(json, NULL, *id);
   json_close(json, ']');
   json_string(json, "allocator", site->callee->name);
   json_flag(json, "truncated", is_truncated);
   json_flag(json, "unrecorded", site->is_unrecorded);
   json_flag(json, "inherited", site->is_inherited);
   json_flag(json, "ignored", site->heap == &writer->ledger->ignored_heap);
   if (site->heap != &writer->ledger->ignored_heap)
      write_metrics(writer, site);
   write_verdicts(writer, site);
   json_close(json, '}');
}

static void write_stacks(Writer* writer, const Heap* heap)
{
   UInt n_written = 0;
   json_open(&writer->json, "stacks", '[');
   vector_for_each (site, &heap->sites) {
      if ((*site)->allocated.blocks > 0) {
         (*site)->place_in_profile = ++n_written;
         write_stack(writer, *site);
      }
   }
   vector_for_each (site, &writer->ledger->ignored_heap.sites) {
      if (heap == &writer->ledger->main_heap && (*site)->live.blocks > 0) {
         (*site)->place_in_profile = ++n_written;
         write_stack(writer, *site);
      }
   }
   json_close(&writer->json, ']');
}

static void write_sizes(Json* json, const Heap* heap)
{
   json_open(json, "sizes", '[');
   for (UInt bin = 0; bin < N_SIZE_BINS - 1; bin++) {
      if (heap->by_size[bin].blocks == 0)
         continue;
      json_open(json, NULL, '{');
      json_number(json, "up_to", 1ULL << bin);
      json_number(json, "allocations", heap->by_size[bin].blocks);
      json_number(json, "allocated", heap->by_size[bin].bytes);
      json_close(json, '}');
   }
   json_close(json, ']');
}

static void write_threads(Json* json, const Ledger* ledger, const Heap* heap)
{
   json_open(json, "threads", '[');
   for (SizeT number = 0; number < heap->threads.count; number++) {
      const ThreadTotals* totals = &heap->threads.items[number];
      const HChar* name = ledger->thread_names.items[number].text;
      json_open(json, NULL, '{');
      json_number(json, "id", number + 1);
      json_string(json, "name", name[0] ? name : NULL);
      json_count(json, "allocations", totals->allocated.blocks);
      json_count(json, "allocated", totals->allocated.bytes);
      json_count(json, "frees", totals->freed.blocks);
      json_count(json, "freed", totals->freed.bytes);
      json_close(json, '}');
   }
   json_close(json, ']');
}

static void write_point(Writer* writer, const Snapshot* snapshot)
{
   Json* json = &writer->json;
   json_open(json, NULL, '{');
   json_number(json, "ms", snapshot->state.time[TIME_MS]);
   write_instructions(writer, "instructions", snapshot->state.time[TIME_INSTRUCTIONS]);
   json_number(json, "live", snapshot->state.live.bytes);
   json_number(json, "live_blocks", snapshot->state.live.blocks);
   json_flag(json, "peak", snapshot->is_peak);
   if (snapshot->detail != DETAIL_NONE) {
      json_open(json, "top", '[');
      vector_for_each (share, &snapshot->shares) {
         if (share->bytes * MAIN_SITE_PARTS < snapshot->state.live.bytes)
            continue;
         json_open(json, NULL, '[');
         json_number(json, NULL, profile_stack_index(share->site));
         json_number(json, NULL, share->bytes);
         json_close(json, ']');
      }
      json_close(json, ']');
   }
   json_close(json, '}');
}

static void write_field_names(Json* json, const HChar* key, const Texts* fields)
{
   if (fields->count == 0)
      return;
   json_open(json, key, '[');
   vector_for_each (field, fields)
      json_string(json, NULL, *field);
   json_close(json, ']');
}

static void write_heap(Writer* writer, Heap* heap)
{
   Json* json = &writer->json;
   json_open(json, NULL, '{');
   json_string(json, "name", heap->name);
   json_boolean(json, "observed", heap != &writer->ledger->main_heap || writer->additions->saw_main_heap);
   json_boolean(json, "leak_checked", loss_records_cover(writer->contents->records, writer->ledger, heap));
   json_number(json, "peak_ms", heap->peak.time[TIME_MS]);
   write_instructions(writer, "peak_instructions", heap->peak.time[TIME_INSTRUCTIONS]);
   if (heap == &writer->ledger->main_heap) {
      json_count(json, "sample_bytes", writer->additions->sample_bytes);
      write_field_names(json, "estimated", &writer->additions->estimated);
      write_field_names(json, "unmeasured", &writer->additions->unmeasured);
   }
   if (use_is_tracked_in(writer->ledger, heap))
      use_write_field(json, writer->ledger->use->window);
   write_stacks(writer, heap);
   write_sizes(json, heap);
   write_threads(json, writer->ledger, heap);

   Snapshots history = heap_history(writer->ledger, heap);
   json_open(json, "timeline", '[');
   vector_for_each (snapshot, &history)
      write_point(writer, snapshot);
   json_close(json, ']');
   heap_free_history(&history);
   writer->additions->write_heap_fields(json, heap);
   json_close(json, '}');
}

void profile_write_frame(Json* json, const Frame* frame)
{
   json_open(json, NULL, '{');
   json_address(json, "address", frame->ip);
   json_string(json, "function", frame->function);
   json_string(json, "file", frame->file);
   json_count(json, "line", frame->line);
   json_string(json, "object", frame->object);
   json_flag(json, "inlined", frame->is_inlined);
   json_close(json, '}');
}

void profile_write_rss_fields(Json* json, const Rss* rss)
{
   enum { STACKS_IN_PROFILE = 100 };
   static const HChar* const keys[N_RSS_PARTS] = {"live", "allocator", "mappings", "stacks", "files"};
   json_number(json, "total", rss->total);
   for (RssPart part = 0; part < N_RSS_PARTS; part++)
      json_number(json, keys[part], rss->parts[part]);
   json_number(json, "pinned", rss->pinned);
   json_number(json, "page_size", rss->page_size);
   json_open(json, "pinning", '[');
   for (SizeT i = 0; i < MIN_OF(rss->pinning.count, STACKS_IN_PROFILE); i++) {
      const Pinning* pinning = &rss->pinning.items[i];
      if (profile_stack_index(pinning->site) < 0)
         continue;
      json_open(json, NULL, '{');
      json_number(json, "stack", profile_stack_index(pinning->site));
      json_number(json, "pages", pinning->pages);
      json_number(json, "pinned", pinning->pinned);
      json_close(json, '}');
   }
   json_close(json, ']');
}

static void write_frames(Json* json, const Symbols* symbols)
{
   json_open(json, "frames", '[');
   vector_for_each (frame, &symbols->frames)
      profile_write_frame(json, frame);
   json_close(json, ']');
}

static void write_objects(Json* json, const Symbols* symbols)
{
   json_open(json, "objects", '[');
   vector_for_each (binary, &symbols->binaries) {
      json_open(json, NULL, '{');
      json_string(json, "path", (*binary)->path);
      json_string(json, "build_id", (*binary)->build_id[0] ? (*binary)->build_id : NULL);
      json_flag(json, "named",
         symbols->binaries.items[(*binary)->file]->has_debug_information || (*binary)->is_runtime);
      json_address(json, "bias", (*binary)->bias);
      json_address(json, "code_start", (*binary)->code_start);
      json_address(json, "code_end", (*binary)->code_end);
      json_close(json, '}');
   }
   json_close(json, ']');
}

void profile_write(
   Out* out, const Recording* recording, const ProfileContents* contents, const ProfileAdditions* additions)
{
   Ledger* ledger = recording->ledger;
   Writer writer = {{out}, contents, additions, ledger, recording->symbols};
   vector_for_each (site, &ledger->sites)
      (*site)->place_in_profile = 0;
   Json* json = &writer.json;
   json_open(json, NULL, '{');
   json_string(json, "format", "memlab");
   json_number(json, "version", PROFILE_VERSION);
   json_string(json, "creator", recording->process->creator);
   json_string(json, "recorder", additions->recorder);
   profile_write_process(json, recording->process);
   write_ending(json, &contents->ending);
   json_number(json, "elapsed_ms", clock_read_ms(&ledger->clock));
   write_instructions(&writer, "instructions", ledger->clock.instructions);
   json_number(json, "depth", recording->symbols->style.depth);

   json_open(json, "heaps", '[');
   vector_for_each (heap, &ledger->heaps)
      write_heap(&writer, *heap);
   json_close(json, ']');

   additions->write_fields(json, contents);

   write_objects(json, recording->symbols);
   // The frames come last, since writing the other fields resolves more of them.
   write_frames(json, recording->symbols);
   json_close(json, '}');
   out_char(out, '\n');

   vector_free(&writer.frames);
}
