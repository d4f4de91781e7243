// SPDX-License-Identifier: GPL-2.0-or-later
// Hands an examination to the core's writers.

#include "core/holders/profile_fields.h"
#include "core/writers/massif.h"
#include "core/writers/profile.h"
#include "core/writers/xtree.h"
#include "image/examiner/examination.h"
#include "image/examiner/resident.h"
#include "image/runtime/command_line.h"

static const Examination* being_written;

static Recording recording_of(Examination* examination)
{
   const Subject* subject = examination->subject;
   if (subject->recorder == RECORDER_INSPECT)
      examination_list_blocks(examination);
   return (Recording){subject->ledger, examination->symbols, subject->process, options.threshold,
      native_options.xtree_compress_strings};
}

static void add_fields(Texts* fields, const HChar* const* names, SizeT count)
{
   for (SizeT i = 0; i < count; i++) {
      Bool is_new = True;
      vector_for_each (field, fields)
         is_new &= !text_equals(*field, names[i]);
      if (is_new)
         vector_push(fields, names[i]);
   }
}

static void describe_fields(const Examination* examination, ProfileAdditions* additions)
{
   static const HChar* const of_history[] = {
      "allocated", "allocations", "peak", "peak_blocks", "reallocs", "realloc_copied"};
   static const HChar* const of_present[] = {"live", "live_blocks"};
   static const HChar* const of_image[] = {"resident", "definite", "definite_blocks", "indirect",
      "indirect_blocks", "possible", "possible_blocks", "reachable", "reachable_blocks", "suppressed",
      "suppressed_blocks", "behind"};
   static const HChar* const temporary = "temporary";
   const Subject* subject = examination->subject;
   Texts* estimated = &additions->estimated;
   Texts* unmeasured = &additions->unmeasured;
   add_fields(estimated, subject->estimated.items, subject->estimated.count);
   add_fields(unmeasured, subject->unmeasured.items, subject->unmeasured.count);
   if (subject->recorder == RECORDER_INSPECT || subject->sample_bytes)
      add_fields(unmeasured, &temporary, 1);
   if (subject->recorder == RECORDER_INSPECT)
      add_fields(unmeasured, of_history, COUNT_OF(of_history));
   if (!examination->has_view)
      add_fields(unmeasured, of_image, 1);
   if (subject->sample_bytes) {
      add_fields(estimated, of_history, COUNT_OF(of_history));
      add_fields(estimated, of_present, COUNT_OF(of_present));
      add_fields(estimated, of_image, examination->has_view ? COUNT_OF(of_image) : 0);
   }
}

static void write_walk(Json* json, const Blocks* blocks)
{
   static const HChar* const causes[N_UNREAD_CAUSES] = {"missing", "damaged", "changing"};
   const HeapWalk* walk = &blocks->walk;
   json_open(json, "walk", '{');
   json_string(json, "refusal", walk->refusal[0] ? walk->refusal : NULL);
   json_string(json, "allocator", walk->allocator[0] ? walk->allocator : NULL);
   for (UnreadCause cause = 0; cause < N_UNREAD_CAUSES; cause++)
      json_count(json, causes[cause], walk->unread_bytes[cause]);
   json_close(json, '}');
}

static void write_fields(Json* json, const ProfileContents* contents)
{
   const Examination* examination = being_written;
   json_string(json, "allocator", "program");
   if (examination->has_holders)
      holders_write_field(json, examination->symbols, &examination->holders);
   if (examination->has_view)
      resident_write_rss(json, &examination->view);
   if (examination->blocks.is_walked)
      write_walk(json, &examination->blocks);
   json_count(json, "unreadable", examination->view.missing_bytes);
   json_string(json, "gap", examination->view.gap);
   if (examination->subject->write_fields)
      examination->subject->write_fields(json, examination->symbols);
}

static void write_no_heap_fields(Json* json, const Heap* heap)
{
}

void examination_write_profile(Examination* examination, Out* out, Ending ending)
{
   static const HChar* const recorders[] = {
      [RECORDER_NATIVE] = "native", [RECORDER_INSPECT] = "inspect", [RECORDER_ATTACH] = "attach"};
   const Subject* subject = examination->subject;
   examination_name_sites(examination);
   Bool has_blocks = examination_list_blocks(examination);
   ULong* resident = host_alloc((subject->ledger->sites.count + 1) * sizeof(ULong));
   if (has_blocks)
      resident_count_by_site(&examination->view, resident);
   ProfileAdditions additions = {resident, !subject->unseen, write_no_heap_fields, write_fields,
      recorders[subject->recorder], subject->sample_bytes};
   describe_fields(examination, &additions);
   Recording recording = recording_of(examination);
   being_written = examination;
   profile_write(out, &recording,
      &(ProfileContents){ending, examination->has_verdicts ? &examination->records : NULL}, &additions);
   vector_free(&additions.estimated);
   vector_free(&additions.unmeasured);
   host_free(resident);
}

void examination_write_massif(Examination* examination, Out* out)
{
   Recording recording = recording_of(examination);
   Snapshots history = heap_history(recording.ledger, &recording.ledger->main_heap);
   massif_write(out, &recording, history.items, history.count);
   heap_free_history(&history);
}

void examination_write_xtree_memory(Examination* examination, Out* out, Bool as_massif)
{
   Recording recording = recording_of(examination);
   xtree_write_memory(out, &recording, as_massif, examination->subject->freeing_stacks);
}

void examination_write_xtree_leaks(Examination* examination, Out* out)
{
   Recording recording = recording_of(examination);
   VECTOR(LossRecord*) shown = {0};
   vector_for_each (record, &examination->records.sorted)
      if (!(*record)->is_suppressed)
         vector_push(&shown, *record);
   xtree_write_leaks(out, &recording, shown.items, shown.count);
   vector_free(&shown);
}
