// SPDX-License-Identifier: GPL-2.0-or-later
// docs/losses.md has the wording, and docs/format.md the fields.

#include "losses/report.h"

#include "core/support/plural.h"
#include "core/support/quantity.h"
#include "losses/references.h"
#include "losses/ways.h"
#include "platform/internals_archive.h"
#include "symbols/symbols.h"

#include "pub_tool_options.h"
#include "pub_tool_stacktrace.h"

enum { MAX_PRINTED_WAYS = 5, MAX_PRINTED_REFERENCES = 10, LINE_SIZE = 1024 };

static const struct {
   const HChar* key;
   const HChar* ending; // of the sentence
} manners[] = {
   [MANNER_OVERWRITTEN] = {"overwritten", "was overwritten"},
   [MANNER_FREED] = {"freed", "went when its block was freed"},
   [MANNER_SHRUNK] = {"shrunk", "went when its block was shrunk"},
   [MANNER_UNMAPPED] = {"unmapped", "went when its memory was unmapped"},
   [MANNER_UNLOADED] = {"unloaded", "went when its library was unloaded"},
   [MANNER_THREAD_ENDED] = {"thread-ended", "went when its thread ended"},
   [MANNER_OUT_OF_SCOPE] = {"out-of-scope", "went out of scope"},
   [MANNER_EXCEPTION] = {"exception", "went out of scope in an exception"},
   [MANNER_LONGJMP] = {"longjmp", "went out of scope in a longjmp"},
   [MANNER_NEVER_STORED] = {"never-stored"},
   [MANNER_UNKNOWN] = {"last-seen", "was last seen"},
};

static const HChar* const reference_words[] = {
   [REFERENCE_FIRST] = "allocated", [REFERENCE_RETAIN] = "retained", [REFERENCE_RELEASE] = "released"};

typedef struct {
   HChar text[LINE_SIZE];
} Line;

static Line sentence_of(const Event* event, Bool is_earlier)
{
   Line line = {"The result was never stored"};
   const HChar* subject = is_earlier    ? "Before that, a pointer"
      : event->manner == MANNER_UNKNOWN ? "A pointer"
                                        : "The last pointer";
   const HChar* comma = is_earlier || event->manner == MANNER_UNKNOWN || !event->holder ? "" : ",";
   const HChar* preposition = !event->holder ? "" : VG_STREQN(7, event->holder, "offset ") ? " at " : " in ";
   HChar at_return[64];
   text_format(at_return, sizeof at_return, " at the return on line %u, reached from", event->return_line);
   const HChar* place = event->return_line ? at_return : event->is_after ? " after the line" : "";
   if (event->manner != MANNER_NEVER_STORED)
      text_format(line.text, sizeof line.text, "%s%s%s%s%s %s%s", subject, comma, preposition,
         event->holder ? event->holder : "", comma, manners[event->manner].ending, place);
   return line;
}

static void print_paragraph(const HChar* text, const HChar* count, const Site* stack)
{
   if (VG_(clo_xml))
      VG_(printf_xml)("  <auxwhat>%pS%pS</auxwhat>\n", text, count);
   else
      VG_(umsg)(" %s%s\n", text, count);
   if (!stack)
      return;
   Addr ips[MAX_STACK_DEPTH];
   DiEpoch epoch = {stack->epoch};
   archive_recall(epoch);
   VG_(pp_StackTrace)(epoch, ips, stack_record_ips(&all_symbols, stack, ips, MAX_STACK_DEPTH));
}

static void print_ways(const LossRecords* records, const LossRecord* record)
{
   Ways ways = ways_of_record(records, record);
   ULong n_left = record->now.direct.blocks;
   Line count = {""};
   for (SizeT i = 0; i < MIN_OF(ways.count, MAX_PRINTED_WAYS); i++) {
      const Way* way = &ways.items[i];
      if (way->amount.blocks < record->now.direct.blocks)
         text_format(count.text, sizeof count.text, " (%s of %s blocks)", GROUPED(way->amount.blocks),
            GROUPED(record->now.direct.blocks));
      print_paragraph(sentence_of(&way->blame.last, False).text, count.text, way->blame.last.stack);
      if (way->blame.earlier.stack)
         print_paragraph(sentence_of(&way->blame.earlier, True).text, "", way->blame.earlier.stack);
      n_left -= way->amount.blocks;
   }
   if (ways.count > MAX_PRINTED_WAYS) {
      text_format(count.text, sizeof count.text, "The profile has %llu more way%s, for %llu block%s",
         COUNTED(ways.count - MAX_PRINTED_WAYS), COUNTED(n_left));
      print_paragraph(count.text, "", NULL);
   }
   vector_free(&ways);
}

static void print_references(const LossRecords* records, const LossRecord* record)
{
   References references = references_of_record(records, record);
   for (SizeT i = 0; i < MIN_OF(references.count, MAX_PRINTED_REFERENCES); i++) {
      const Reference* reference = &references.items[i];
      Line line;
      Line remark = {""};
      text_format(line.text, sizeof line.text, "%s %s %s time%s",
         reference->n_unbalanced ? "Unbalanced:" : "Balanced:", reference_words[reference->kind],
         GROUPED(reference->count), reference->count == 1 ? "" : "s");
      if (reference->n_unbalanced == reference->count)
         remark = (Line){", with no release"};
      else if (reference->n_unbalanced)
         text_format(remark.text, sizeof remark.text, ", %s of them with no release",
            GROUPED(reference->n_unbalanced));
      print_paragraph(line.text, remark.text, reference->stack);
   }
   if (references.count > MAX_PRINTED_REFERENCES)
      print_paragraph("The profile has the other stacks that retained and released", "", NULL);
   vector_free(&references);
}

void losses_print(const LossRecords* records, const LossRecord* record)
{
   if (record->kind != LEAK_DEFINITE)
      return;
   print_ways(records, record);
   print_references(records, record);
}

void losses_add_places(const LossRecords* records, const LossRecord* record, LossPlaces* places)
{
   Ways ways = ways_of_record(records, record);
   vector_for_each (way, &ways)
      if (way->blame.last.stack && way->blame.last.manner != MANNER_UNKNOWN)
         vector_push(places, (LossPlace){way->blame.last.stack, way->amount});
   vector_free(&ways);
}

static void write_frames(Json* json, const Site* stack)
{
   FrameIds frames = {0};
   if (stack)
      stack_append(
         &all_symbols, &frames, stack->epoch, stack->ips, MIN_OF(stack->n_ips, all_symbols.style.depth));
   json_open(json, "frames", '[');
   vector_for_each (id, &frames)
      json_number(json, NULL, *id);
   json_close(json, ']');
   vector_free(&frames);
}

static void write_event(Json* json, const Event* event)
{
   json_string(json, "manner", manners[event->manner].key);
   json_string(json, "pointer", event->holder);
   json_flag(json, "after", event->is_after);
   if (event->return_line)
      json_number(json, "return_line", event->return_line);
   write_frames(json, event->stack);
}

static void write_ways(Json* json, const Site* site)
{
   Ways ways = ways_of_site(site);
   vector_for_each (way, &ways) {
      json_open(json, NULL, '{');
      json_number(json, "stack", profile_stack_index(site));
      json_number(json, "bytes", way->amount.bytes);
      json_number(json, "blocks", way->amount.blocks);
      write_event(json, &way->blame.last);
      if (way->blame.earlier.stack) {
         json_open(json, "earlier", '{');
         write_event(json, &way->blame.earlier);
         json_close(json, '}');
      }
      json_close(json, '}');
   }
   vector_free(&ways);
}

static void write_references(Json* json, const Site* site)
{
   References references = references_of_site(site);
   vector_for_each (reference, &references) {
      json_open(json, NULL, '{');
      json_number(json, "stack", profile_stack_index(site));
      json_string(json, "kind", reference_words[reference->kind]);
      json_number(json, "count", reference->count);
      json_count(json, "unbalanced", reference->n_unbalanced);
      write_frames(json, reference->stack);
      json_close(json, '}');
   }
   vector_free(&references);
}

void losses_write_heap_fields(Json* json, const Heap* heap, const LossRecords* records)
{
   Bool is_main = heap == &ledger.main_heap;
   json_open(json, is_main ? "losses" : "references", '[');
   // Writing may add sites.
   for (SizeT id = 0; id < records->search->n_sites; id++) {
      const Site* site = ledger.sites.items[id];
      const LossRecord* record = loss_records_find(records, site, LEAK_DEFINITE);
      if (record && !record->is_suppressed && profile_stack_index(site) >= 0 &&
         (is_main ? site_is_in_or_ignored(&ledger, site, heap) : site->heap == heap))
         (is_main ? write_ways : write_references)(json, site);
   }
   json_close(json, ']');
}
