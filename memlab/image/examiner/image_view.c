// SPDX-License-Identifier: GPL-2.0-or-later
// The core's view of an image. A block's id is its index in the list.

#include "image/examiner/image_view.h"

#include "common/options/options.h"
#include "image/runtime/runtime.h"
#include "image/symbols/frame_names.h"

enum { WORD = sizeof(Addr) };

typedef struct {
   const ImageView* self;
   SpanVisitor visit;
   void* context;
} Scan;

// A keeper's register is named by a place in this array.
static const HChar register_names[MAX_REGISTERS];

UInt image_view_register_number(const Keeper* keeper)
{
   return keeper->register_name - register_names;
}

ALWAYS_INLINE Extent extent_of(const ImageView* self, BlockId id)
{
   return block_list_at(&self->blocks->list, id);
}

ALWAYS_INLINE BlockId count_at_or_below(const ImageView* self, Addr address)
{
   BlockId count = address_index_count_before(&self->index, address);
   while (count < self->view.n_ids && extent_of(self, count).start <= address)
      count++;
   return count;
}

// glibc links its free chunks by their headers, each of which overlaps the last word of the block before.
// Such links stay in the memory that it gives out, and would make every block that is never cleared seem to
// share its old neighbours. They count only if nothing points at the block's start.
static Bool is_old_link(const ImageView* self, const Block* block, Addr address)
{
   return self->verdicts && self->view.has_rounded_sizes && address % (2 * WORD) == 0 &&
      address != block->start && leak_search_kind(self->verdicts, block->id) == LEAK_REACHABLE &&
      leak_search_heuristic(self->verdicts, block->id) == HEURISTIC_NONE;
}

// In a list whose nodes lie in no order, each step misses the cache three times in a row. Most nodes start
// with their link, so the misses for the next node can overlap with those for this one.
ALWAYS_INLINE void run_ahead_in_list(const ImageView* self, Addr address)
{
   const Region* region = self->latest_region;
   if (!region || address - region->start >= region->end - region->start ||
      !(region_page(self->image, region, address) & PAGE_AT_HAND))
      return;
   Addr next = *(const UWord*)(region->bytes + (WORD_BELOW(address) - region->start));
   if (next - region->start < region->end - region->start && next - address + 4096 > 8192) {
      __builtin_prefetch(region->bytes + (next - region->start));
      __builtin_prefetch(address_index_step(&self->index, next));
   }
}

static Bool find_block(const View* view, Addr address, Block* block)
{
   const ImageView* self = (const ImageView*)view;
   BlockId count = address_index_count_before(&self->index, address);
   run_ahead_in_list(self, address);
   Extent found = count < view->n_ids ? extent_of(self, count) : (Extent){0};
   if (LIKELY(found.start == address && address)) {
      *block = (Block){count, found.start, found.size};
      return True;
   }
   count = count_at_or_below(self, address);
   if (count == 0)
      return False;
   found = extent_of(self, count - 1);
   block->id = count - 1;
   block->start = found.start;
   block->size = found.size;
   if (UNLIKELY(address + WORD == block->start + block->size) && is_old_link(self, block, address))
      return False;
   return address - found.start < found.size || address == found.start;
}

ALWAYS_INLINE const Region* region_at(const ImageView* self, Addr address)
{
   const Region* region = self->latest_region;
   if (UNLIKELY(!region || address - region->start >= region->end - region->start))
      region = ((ImageView*)self)->latest_region = image_region_at(self->image, address);
   return region;
}

static Bool get_block(const View* view, BlockId id, Block* block)
{
   const ImageView* self = (const ImageView*)view;
   Extent found = extent_of(self, id);
   UInt site = block_list_site(&self->blocks->list, id, found.size);
   *block = (Block){id, found.start, found.size, view->ledger->sites.items[site]};
   const Region* region = region_at(self, block->start);
   Addr last = block->start + MAX_OF(block->size, 1) - 1;
   if (LIKELY(block->size < self->plain_limit && region && last < region->end && block->start % WORD == 0 &&
          (region_page(self->image, region, block->start) & region_page(self->image, region, last) &
             PAGE_AT_HAND)))
      block->words = (const UWord*)(region->bytes + (block->start - region->start));
   return True;
}

static BlockId expect_address(const View* view, Addr address)
{
   const ImageView* self = (const ImageView*)view;
   BlockId id = address_index_count_before(&self->index, address);
   block_list_expect(&self->blocks->list, id);
   return id;
}

static void expect_block(const View* view, BlockId id)
{
   const ImageView* self = (const ImageView*)view;
   Extent block = extent_of(self, id);
   const Region* region = region_at(self, block.start);
   if (region) {
      __builtin_prefetch(region->bytes + (block.start - region->start));
      __builtin_prefetch(region->bytes + (block.start - region->start) + MIN_OF(block.size - 1, 64));
   }
}

static void scan_in_region(const Scan* scan, const Region* region, Addr start, Addr end)
{
   const Image* image = scan->self->image;
   while (region->pages && start < end) {
      Bool is_at_hand = region_page(image, region, start) & PAGE_AT_HAND;
      Addr next = start;
      do
         next = MIN_OF((next | (image->page_size - 1)) + 1, end);
      while (next < end && (region_page(image, region, next) & PAGE_AT_HAND) == is_at_hand);
      if (is_at_hand)
         scan->visit(start, (const UWord*)(region->bytes + (start - region->start)), (next - start) / WORD,
            scan->context);
      start = next;
   }
}

static void scan_at_hand(Addr start, Addr end, void* context)
{
   const Scan* scan = context;
   start = WORD_ABOVE(start);
   end = WORD_BELOW(end);
   for (const Region* region; start < end && (region = region_at(scan->self, start)); start = region->end)
      scan_in_region(scan, region, start, MIN_OF(end, region->end));
}

static void scan_unless_dead(Addr start, Addr end, void* scan)
{
   ranges_visit_gaps(&((const Scan*)scan)->self->dead, start, end, scan_at_hand, scan);
}

static void scan_range(const View* view, Addr start, Addr end, SpanVisitor visit, void* context)
{
   scan_unless_dead(start, end, &(Scan){(const ImageView*)view, visit, context});
}

static void scan_block(const View* view, const Block* block, SpanVisitor visit, void* context)
{
   const Blocks* blocks = ((const ImageView*)view)->blocks;
   Addr end = block->start + block->size;
   if (blocks->may_use_spare_bytes && block->id < view->n_ids) {
      end += most_rounding(block->size);
      if (block->id + 1 < view->n_ids)
         end = MIN_OF(end, block_list_at(&blocks->list, block->id + 1).start);
   }
   scan_range(view, block->start, end, visit, context);
}

static Bool read_word(const View* view, Addr address, UWord* value)
{
   const ImageView* self = (const ImageView*)view;
   const Region* region = address % WORD == 0 ? region_at(self, address) : NULL;
   if (!region || !(region_page(self->image, region, address) & PAGE_AT_HAND))
      return False;
   *value = *(const UWord*)(region->bytes + (address - region->start));
   return True;
}

static Bool is_of_file(const Region* region)
{
   return region->path && region->path[0] == '/';
}

static Bool find_mapping(const View* view, Addr address, Mapping* mapping)
{
   const Region* region = image_region_at(((const ImageView*)view)->image, address);
   const ImageObject* object = image_object_at(image_symbols_objects(), address);
   Bool is_code = (region && region->is_executable) ||
      (object && address >= object->facts.code_start && address < object->facts.code_end);
   if (region)
      *mapping = (Mapping){region->end - 1, is_of_file(region), region->is_readable, is_code, is_code};
   return region != NULL;
}

static Bool is_on_stack(const View* view, Addr address)
{
   return ranges_have(&((const ImageView*)view)->stacks.all, address);
}

static void scan_around_blocks(Addr start, Addr end, void* context)
{
   const ImageView* self = ((const Scan*)context)->self;
   for (BlockId id = MAX_OF(count_at_or_below(self, start), 1) - 1; id < self->view.n_ids; id++) {
      Extent block = extent_of(self, id);
      if (block.start >= end)
         break;
      if (start < block.start)
         scan_unless_dead(start, block.start, context);
      start = MAX_OF(start, block.start + block.size);
   }
   if (start < end)
      scan_unless_dead(start, end, context);
}

// As in memcheck, memory that the program has protected is no root. But the loader protects parts of its own
// data and the C library's after it has put pointers there.
static Bool is_root(const Region* region, const ImageObject* object)
{
   return region->is_writable ||
      (object && region->end > object->data.start && region->start < object->data.end);
}

// From version 2.35, the loader lists what dlopen has loaded in a chain of blocks that it aligns itself. Each
// link leads to the previous link, followed by the start of its own block.
static void scan_in_loader(Addr start, const UWord* words, SizeT count, void* context)
{
   enum { MAX_LINKS = 64 };
   const Scan* scan = context;
   const View* view = &scan->self->view;
   for (SizeT i = 0; i < count; i++) {
      scan->visit(start + i * WORD, &words[i], 1, scan->context);
      Block block;
      UWord link = words[i];
      for (UWord n = 0, own; n < MAX_LINKS && view_find(view, link, &block) &&
           read_word(view, link + WORD, &own) && own == block.start && read_word(view, link, &link);
           n++)
         scan->visit(start + i * WORD, &own, 1, scan->context);
   }
}

static void scan_roots(const View* view, SpanVisitor visit, void* context)
{
   const ImageView* self = (const ImageView*)view;
   Scan scan = {self, visit, context};
   vector_for_each (region, &self->image->regions) {
      const ImageObject* object = image_object_at(image_symbols_objects(), region->start);
      Bool is_loader = object && text_starts_with(object->name, "ld-");
      if (region->pages && is_root(region, object))
         ranges_visit_gaps(&self->not_roots, region->start, region->end, scan_around_blocks,
            is_loader ? &(Scan){self, scan_in_loader, &scan} : &scan);
   }
}

// On amd64, no vector register survives a call, so in a system call they hold only stale values.
static Bool is_in_system_call(const Image* image, const ImageThread* thread)
{
   UChar code[4];
   return image->cpu == CPU_AMD64 && image_read(image, thread->ip - 2, code, sizeof code) &&
      (memcmp(code, "\x0F\x05", 2) == 0 || memcmp(code + 2, "\x0F\x05", 2) == 0);
}

static void scan_registers(const View* view, KeptVisitor visit, void* context)
{
   const Image* image = ((const ImageView*)view)->image;
   vector_for_each (thread, &image->threads) {
      Bool is_caller = thread->tid == ((const ImageView*)view)->caller;
      for (UInt i = 0; i < MAX_REGISTERS; i++)
         if (!is_caller || (i < 32 && SET_HAS(kept_registers_of(image), i)))
            visit(&(Keeper){HEURISTIC_NONE, NULL, thread->number, &register_names[i]}, thread->registers[i],
               context);
      Keeper other = {HEURISTIC_NONE, NULL, thread->number};
      visit(&other, thread->thread_pointer, context);
      if (!is_in_system_call(image, thread))
         vector_for_each (word, &thread->vectors)
            visit(&other, *word, context);
   }
}

typedef struct {
   KeptVisitor visit;
   void* context;
} KeptScan;

static void visit_left_behind(Addr start, const UWord* words, SizeT count, void* context)
{
   const KeptScan* scan = context;
   for (SizeT i = 0; i < count; i++)
      scan->visit(&(Keeper){HEURISTIC_FORKED}, words[i], scan->context);
}

static void scan_held(const View* view, KeptVisitor visit, void* context)
{
   const ImageView* self = (const ImageView*)view;
   if (SET_HAS(options.heuristics, HEURISTIC_KERNEL))
      vector_for_each (held, &self->held)
         visit(&(Keeper){HEURISTIC_KERNEL, held->what, held->thread}, held->value, context);
   if (SET_HAS(options.heuristics, HEURISTIC_FORKED))
      vector_for_each (stack, &self->stacks.left_behind)
         scan_range(view, stack->start, stack->end, visit_left_behind, &(KeptScan){visit, context});
}

static void count_missing(Addr start, Addr end, void* context)
{
   ImageView* self = context;
   const Image* image = self->image;
   const Region* region = region_at(self, start);
   for (Addr next; start < end; start = next) {
      next = MIN_OF((start | (image->page_size - 1)) + 1, end);
      self->missing_bytes += region_page(image, region, start) & PAGE_MISSING ? next - start : 0;
   }
}

static void find_what_is_no_root(ImageView* self, const Subject* subject)
{
   if (subject->is_own_process)
      runtime_visit_own_memory(ranges_collect, &self->ours);
   vector_for_each (object, image_symbols_objects())
      if (text_equals(object->name, RECORDER_NAME))
         ranges_add(
            &self->ours, object->start, (object->end + self->image->page_size - 1) & -self->image->page_size);
   ranges_settle(&self->ours);

   ranges_add_all(&self->not_roots, &self->ours);
   ranges_add_all(&self->not_roots, &self->blocks->live.allocator_memory);
   ranges_settle(&self->not_roots);
   thread_stacks_find(&self->stacks, subject, self->view.symbols, &self->not_roots);
   ranges_add_all(&self->not_roots, &self->stacks.left_behind);
   ranges_settle(&self->not_roots);

   ranges_add_all(&self->dead, &self->stacks.dead);
   ranges_add_all(&self->dead, &self->blocks->dead);
   vector_for_each (range, &options.ignored_ranges)
      ranges_add(&self->dead, range->first, MAX_OF(range->last, range->last + 1));
   ranges_settle(&self->dead);
}

static void find_missing(ImageView* self, const Subject* subject)
{
   Ranges unneeded = {0};
   ranges_add_all(&unneeded, &self->ours);
   ranges_add_all(&unneeded, &self->dead);
   ranges_settle(&unneeded);
   vector_for_each (region, &self->image->regions)
      if (region->pages && region->is_writable)
         ranges_visit_gaps(&unneeded, region->start, region->end, count_missing, self);
   vector_free(&unneeded);
   self->gap = self->blocks->is_walked ? NULL : subject->gap;
   if (!self->gap && SET_HAS(options.heuristics, HEURISTIC_KERNEL))
      self->gap = kernel_held_gap(&self->held, self->image);
   self->gap = self->gap ? self->gap : subject->doubt;
   self->view.lacks_memory = self->missing_bytes > 0 || self->gap;
   // Their registers are gone, and the child may have given their stacks to threads of its own.
   self->view.lacks_threads =
      subject->process->forked_from[0] && subject->ledger->thread_names.count > self->image->threads.count;
}

static void list_held(HeldPointers* held, const Subject* subject)
{
   vector_for_each (pointer, &subject->held)
      vector_push(held, *pointer);
   if (subject->descriptors) {
      Epolls epolls = kernel_held_find_epolls(subject->descriptors);
      kernel_held_read(held, subject->descriptors, &epolls);
      vector_free(&epolls);
   }
   vector_for_each (thread, &subject->image->threads)
      vector_push(held, (HeldPointer){"the signal stack", thread->signal_stack, thread->number});
}

void image_view_open(ImageView* self, const Subject* subject, Symbols* symbols, const Blocks* blocks)
{
   const Image* image = subject->image;
   *self = (ImageView){{subject->ledger, symbols, blocks->live.has_rounded_sizes, .n_ids = blocks->list.count,
                          .find_block = find_block, .get_block = get_block, .expect_address = expect_address,
                          .expect_block = expect_block, .scan_block = scan_block, .scan_range = scan_range,
                          .read_word = read_word, .find_mapping = find_mapping, .is_on_stack = is_on_stack,
                          .scan_roots = scan_roots, .scan_registers = scan_registers, .scan_held = scan_held},
      image, blocks, subject->caller};
   self->plain_limit = options.ignored_ranges.count > 0 || blocks->may_use_spare_bytes ? 0 : image->page_size;
   self->view.lowest = blocks->list.count ? extent_of(self, 0).start : 0;
   for (BlockId id = 0; id < blocks->list.count; id++) {
      Extent block = extent_of(self, id);
      address_index_add(&self->index, block.start);
      self->view.extent = block.start + MAX_OF(block.size, 1) - self->view.lowest;
   }
   address_index_finish(&self->index);
   find_what_is_no_root(self, subject);

   list_held(&self->held, subject);
   find_missing(self, subject);
}

void image_view_close(ImageView* self)
{
   address_index_free(&self->index);
   thread_stacks_free(&self->stacks);
   vector_free(&self->held);
   vector_free(&self->ours);
   vector_free(&self->not_roots);
   vector_free(&self->dead);
}
