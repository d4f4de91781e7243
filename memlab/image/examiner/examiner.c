// SPDX-License-Identifier: GPL-2.0-or-later
// The steps of an examination, in order.

#include "common/options/options.h"
#include "image/examiner/examination.h"
#include "image/examiner/image_owners.h"
#include "image/examiner/suppressing.h"
#include "image/examiner/unrecorded.h"
#include "image/symbols/frame_names.h"

// A thread that nobody has named has the start of the program's name.
static Bool is_default_name(const Subject* subject, const HChar* name)
{
   const Texts* command = &subject->process->command;
   const HChar* paths[] = {
      subject->image ? subject->image->executable : NULL, command->count ? command->items[0] : NULL};
   for (UInt i = 0; i < COUNT_OF(paths); i++) {
      const HChar* slash = paths[i] ? strrchr(paths[i], '/') : NULL;
      if (paths[i] && strncmp(slash ? slash + 1 : paths[i], name, THREAD_NAME_SIZE - 1) == 0)
         return True;
   }
   return False;
}

static void list_threads(const Subject* subject)
{
   Ledger* ledger = subject->ledger;
   SizeT count = 1;
   vector_for_each (heap, &ledger->heaps)
      count = MAX_OF(count, (*heap)->threads.count);
   for (SizeT i = 0; subject->image && i < subject->image->threads.count; i++)
      count = MAX_OF(count, subject->image->threads.items[i].number);
   while (ledger->thread_names.count < count)
      vector_push(&ledger->thread_names, (ThreadName){{0}});
   heaps_switch_thread(ledger, count - 1);
   for (SizeT i = 0; subject->image && i < subject->image->threads.count; i++) {
      const ImageThread* thread = &subject->image->threads.items[i];
      ASSERT(thread->number > 0);
      if (thread->name.text[0])
         ledger->thread_names.items[thread->number - 1] = thread->name;
   }
   vector_for_each (name, &ledger->thread_names)
      if (is_default_name(subject, name->text))
         *name = (ThreadName){{0}};
}

Examination* examination_open(const Subject* subject)
{
   Examination* examination = host_alloc(sizeof(Examination));
   examination->subject = subject;
   examination->symbols = image_symbols_open(subject->image, subject->objects);
   examination->origins.is_used_once = True;
   vector_for_each (site, &subject->ledger->sites)
      image_symbols_name_callee((*site)->callee);
   list_threads(subject);
   return examination;
}

void examiner_forget(void)
{
   image_symbols_forget();
}

static Bool open_view(Examination* examination)
{
   const Subject* subject = examination->subject;
   Blocks* blocks = &examination->blocks;
   if (subject->image && !subject->unseen && !examination->has_looked) {
      examination->has_looked = True;
      examination->has_view = blocks_gather(blocks, subject);
      examination->has_final_sites = !blocks->is_walked;
      if (blocks->is_walked)
         unrecorded_sort_by_size(blocks, subject);
      blocks_pack(blocks);
      if (examination->has_view)
         image_view_open(&examination->view, subject, examination->symbols, blocks);
   }
   return examination->has_view;
}

Bool examination_list_blocks(Examination* examination)
{
   if (!open_view(examination) || examination->has_final_sites)
      return examination->has_view;
   examination->has_final_sites = True;
   LeakSearch* search = examination->search.view ? &examination->search : NULL;
   unrecorded_name(&examination->blocks, examination->subject,
      &(Findings){&examination->view.view, search, &examination->holders.tree, &examination->origins});
   if (search)
      leak_search_recount(search);
   return True;
}

Bool examination_mark(Examination* examination)
{
   if (!open_view(examination))
      return False;
   leak_search_run(&examination->search, &examination->view.view, options.heuristics);
   return True;
}

void examination_judge(Examination* examination, LossRecords* records)
{
   UInt resolution = options.leak_resolution;
   loss_records_update(records, &examination->search,
      resolution == RESOLUTION_HIGH        ? MAX_STACK_DEPTH
         : resolution == RESOLUTION_MEDIUM ? 4
                                           : 2);
   if (examination->has_final_sites)
      suppressing_judge(examination->symbols, records);
   loss_records_add_up(records);
}

static void find_holders(Examination* examination)
{
   Origins* origins = &examination->origins;
   if (!examination->has_final_sites)
      origins->node_by_block = host_map(examination->search.n_ids * sizeof(UShort));
   examination->view.verdicts = &examination->search;
   examination->holders =
      image_holders_analyse(&examination->view, &examination->search, &examination->records, origins);
   examination->view.verdicts = NULL;
   examination->has_holders = True;
}

void examination_name_sites(Examination* examination)
{
   if (!examination->has_names)
      image_symbols_resolve_sites(&examination->subject->ledger->sites);
   examination->has_names = True;
}

Bool examination_search(Examination* examination)
{
   if (options.leak_check == LEAK_CHECK_NO || !examination_mark(examination))
      return False;
   examination_name_sites(examination);
   LossRecords* records = &examination->records;
   examination_judge(examination, records);
   if (options.holders > 0)
      find_holders(examination);
   if (!examination->has_final_sites) {
      loss_records_empty(records);
      examination_list_blocks(examination);
      examination_judge(examination, records);
   }
   vector_for_each (table, &examination->subject->ledger->tables) {
      leak_search_add_table(&examination->search, *table);
      examination_judge(examination, loss_records_of_table(records, *table));
   }
   return examination->has_verdicts = True;
}

void examination_close(Examination* examination)
{
   Origins* origins = &examination->origins;
   if (origins->node_by_block)
      host_unmap(origins->node_by_block, examination->search.n_ids * sizeof(UShort));
   word_map_free(&origins->class_by_word);
   holders_free(&examination->holders);
   loss_records_free(&examination->records);
   leak_search_free(&examination->search);
   image_view_close(&examination->view);
   blocks_free(&examination->blocks, examination->subject);
   image_symbols_rest();
   host_free(examination);
}
