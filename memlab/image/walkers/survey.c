// SPDX-License-Identifier: GPL-2.0-or-later
// Collects what the walkers find.

#include "image/walkers/survey.h"

void survey_begin_allocator(Survey* survey, const HChar* name)
{
   HChar* names = survey->walk->allocator;
   SizeT length = strlen(names);
   if (!strstr(names, name))
      text_format(
         names + length, sizeof survey->walk->allocator - length, "%s%s", length ? " and " : "", name);
   survey->first_block = survey->walk->live.blocks.count;
}

UInt survey_add_arena(Survey* survey, const HChar* allocator, UInt number)
{
   vector_push(&survey->walk->arenas, (ArenaUse){allocator, number});
   return survey->walk->arenas.count - 1;
}

void survey_add_memory(Survey* survey, Range range)
{
   ranges_add(&survey->walk->live.allocator_memory, range.start, range.end);
}

void survey_add_free(Survey* survey, UInt arena, Range range)
{
   if (arena >= survey->walk->arenas.count || range.start >= range.end)
      return;
   ArenaUse* use = &survey->walk->arenas.items[arena];
   use->free_bytes += range.end - range.start;
   use->resident_free_bytes += bytes_with_flag(&survey->reader, range, PAGE_RESIDENT);
}

void survey_add_unread(Survey* survey, Range range, UnreadCause cause)
{
   if (range.start >= range.end)
      return;
   survey->walk->unread_bytes[cause] += range.end - range.start;
   ranges_add(&survey->unread, range.start, range.end);
}

SizeT survey_find(Survey* survey, Addr address)
{
   const LiveBlock* blocks = survey->walk->live.blocks.items;
   SizeT low = survey->first_block;
   SizeT high = survey->walk->live.blocks.count;
   while (low < high) {
      SizeT middle = low + (high - low) / 2;
      if (blocks[middle].start < address)
         low = middle + 1;
      else
         high = middle;
   }
   return low;
}

LiveBlock* survey_block_at(Survey* survey, Addr start)
{
   SizeT place = survey_find(survey, start);
   LiveBlock* blocks = survey->walk->live.blocks.items;
   return place < survey->walk->live.blocks.count && blocks[place].start == start ? &blocks[place] : NULL;
}

void survey_doubt(Survey* survey, LiveBlock* block, UnreadCause cause)
{
   if (!is_live(block))
      return;
   block->site = DOUBTED;
   survey_add_unread(survey, (Range){block->start, block->start + (SizeT)block->size}, cause);
}

Range survey_thread_variables(const Survey* survey, const ImageThread* thread, const LoadedObject* last)
{
   SizeT size = 2 * WORD; // on ARM, a header comes first
   vector_for_each (object, &survey->objects)
      if (!last->rank || (object->rank && object->rank <= last->rank))
         size += WORD_ABOVE(object->tls_size);
   Addr pointer = WORD_BELOW(thread->thread_pointer);
   if (pointer < size || pointer + size < pointer)
      return (Range){0};
   return survey->image->cpu == CPU_AMD64 ? (Range){pointer - size, pointer}
                                          : (Range){pointer, pointer + size};
}

Bool survey_refuse(Survey* survey, const HChar* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   text_format_list(survey->walk->refusal, sizeof survey->walk->refusal, format, arguments);
   va_end(arguments);
   return False;
}

static Int compare_blocks(const void* a, const void* b)
{
   return COMPARE(((const LiveBlock*)a)->start, ((const LiveBlock*)b)->start);
}

static void keep_live_blocks(HeapWalk* walk)
{
   SizeT count = 0;
   Addr end = 0;
   vector_for_each (block, &walk->live.blocks) {
      if (!is_live(block))
         continue;
      // Only damage lets two allocators claim the same bytes.
      if (block->start < end) {
         walk->unread_bytes[UNREAD_DAMAGED] += block->size;
         continue;
      }
      if (block->site != IN_NO_ARENA) {
         walk->arenas.items[block->site].live_bytes += block->size;
         walk->arenas.items[block->site].live_blocks++;
      }
      end = block->start + (SizeT)block->size;
      walk->live.blocks.items[count++] = (LiveBlock){block->start, block->size, NO_SITE};
   }
   walk->live.blocks.count = count;
}

void survey_finish(Survey* survey)
{
   LiveBlocks* live = &survey->walk->live;
   if (survey->first_block > 0)
      vector_sort(&live->blocks, compare_blocks);
   keep_live_blocks(survey->walk);
   live->has_rounded_sizes = True;
   ranges_subtract(&live->allocator_memory, &survey->unread);
}
