// SPDX-License-Identifier: GPL-2.0-or-later
// The allocator that serves the program: size classes, slabs and large blocks.

#include "heap/allocator.h"

#include "heap/records.h"
#include "platform/system.h"

enum {
   SLAB_SIZE = 64 << 10,
   MIN_SLOTS = 8,
   BITS = 64,
   EVERY_STEP_UP_TO = 512, // beyond it, classes are an eighth of a doubling apart
   MAX_CLASSES = 96,
   MAX_DENSE_SLOT = 1024,
   SLABS_BETWEEN_TRIMS = 16,
};

Allocator allocator;

static SizeClass classes[MAX_CLASSES];
static UInt n_classes;
static AllocatorUsage usage; // its slot_bytes include the slots that are ready to be taken

static SizeT next_slot_size(SizeT size)
{
   return size + (size < EVERY_STEP_UP_TO ? SLOT_STEP : (1UL << (31 - __builtin_clz(size))) / 8);
}

void allocator_start(SizeT gap, Bool clears)
{
   allocator.gap = gap;
   allocator.small_size = MAX_SLOT_SIZE - gap;
   allocator.clears = clears;
   // With a gap of one word, a slot is as big as glibc's chunk. An overrun that is harmless with glibc is
   // then harmless here too.
   SizeT steps = 0;
   for (SizeT size = gap ? 4 * sizeof(Addr) : SLOT_STEP; size <= MAX_SLOT_SIZE; size = next_slot_size(size)) {
      tl_assert(n_classes < MAX_CLASSES);
      classes[n_classes].slot_size = size;
      for (; steps * SLOT_STEP <= size; steps++)
         allocator.class_for_steps[steps] = &classes[n_classes];
      n_classes++;
   }
}

static SizeT record_bytes(UInt n_slots)
{
   return sizeof(Slab) + n_slots * (sizeof(SlotRecord) + allocator.note_size) +
      (n_slots + BITS - 1) / BITS * sizeof(ULong);
}

static Bool is_free(const Slab* slab, UInt index)
{
   return index < slab->n_slots && (slab->free_bits[index / BITS] >> index % BITS & 1);
}

static Bool discard_free_pages(Slab* slab)
{
   Bool had_any = False;
   for (UInt first = 0, end; first < slab->n_slots; first = end + 1) {
      for (end = first; is_free(slab, end);)
         end++;
      had_any |= system_discard_whole_pages(slab_slot(slab, first).start, (end - first) * slab->slot_size);
   }
   return had_any;
}

Bool allocator_trim(void)
{
   Bool had_any = regions_trim();
   for (UInt i = 0; i < n_classes; i++) {
      for (Run* run = classes[i].with_free_slots; run; run = run->next) {
         Slab* slab = (Slab*)run;
         if (!slab->is_trimmed || slab->n_free != slab->n_free_at_visit)
            had_any |= discard_free_pages(slab);
         slab->is_trimmed = True;
         slab->n_free_at_visit = slab->n_free;
      }
   }
   return had_any;
}

static void count_mappings(void)
{
   usage.n_mapped = usage.mapped_bytes = 0;
   range_map_for_each (region, regions_all()) {
      const Slab* slab = (const Slab*)regions_run_at(region->start + (region->end - region->start) / 2);
      if (slab && slab->run.kind == RUN_LARGE && slab->run.is_mapping && slab->slots[0].state == SLOT_LIVE) {
         usage.n_mapped++;
         usage.mapped_bytes += VG_PGROUNDUP(slab->slot_size);
      }
   }
   usage.max_n_mapped = MAX_OF(usage.max_n_mapped, usage.n_mapped);
   usage.max_mapped_bytes = MAX_OF(usage.max_mapped_bytes, usage.mapped_bytes);
}

static void count_run(const Run* run)
{
   if (run->is_mapping) {
      count_mappings();
      return;
   }
   usage.run_bytes += run->length;
   usage.max_run_bytes = MAX_OF(usage.max_run_bytes, usage.run_bytes);
}

// A slab with a few live blocks cannot serve other sizes. When the heap grows, such a slab gives its free
// pages back to the kernel, unless it has changed since the last look. Dense slabs do not, as that would
// break up their huge pages.
static void trim_idle_slabs(void)
{
   static UInt slabs_to_wait;
   if (slabs_to_wait-- > 0)
      return;
   UInt n_visited = 0;
   for (const SizeClass* size_class = &classes[n_classes - 1]; size_class->slot_size > MAX_DENSE_SLOT;
        size_class--) {
      for (Run* run = size_class->with_free_slots; run; run = run->next, n_visited++) {
         Slab* slab = (Slab*)run;
         Bool is_idle = slab->n_free == slab->n_free_at_visit;
         if (is_idle && !slab->is_trimmed)
            discard_free_pages(slab);
         slab->is_trimmed = is_idle;
         slab->n_free_at_visit = slab->n_free;
      }
   }
   slabs_to_wait = MAX_OF(SLABS_BETWEEN_TRIMS, n_visited / 16);
}

static Slab* new_slab(SizeClass* size_class)
{
   SizeT length = MAX_OF(SLAB_SIZE, VG_ROUNDUP(MIN_SLOTS * (SizeT)size_class->slot_size, GRANULE));
   UInt n_slots = length / size_class->slot_size;
   UInt n_words = (n_slots + BITS - 1) / BITS;
   SizeT bytes = record_bytes(n_slots);
   Slab* slab = records_take(bytes);
   cpu_fill((Addr)slab, 0, bytes);
   if (!regions_take(&slab->run, RUN_SLAB, length, size_class->slot_size <= MAX_DENSE_SLOT)) {
      VG_(free)(slab);
      return NULL;
   }
   if (slab->run.is_zero)
      trim_idle_slabs();
   count_run(&slab->run);
   slab->first_slot = slab->run.start;
   slab->slot_size = size_class->slot_size;
   slab->reciprocal = (1ULL << RECIPROCAL_SHIFT) / slab->slot_size + 1;
   slab->n_slots = slab->n_free = n_slots;
   slab->n_ever_used = slab->run.is_zero ? 0 : n_slots;
   slab->run.is_zero = False;
   slab->size_class = size_class;
   slab->free_bits = (ULong*)&slab->slots[n_slots];
   slab->notes = &slab->free_bits[n_words];
   for (UInt word = 0; word < n_words; word++)
      slab->free_bits[word] = ~0ULL;
   if (n_slots % BITS)
      slab->free_bits[n_words - 1] = (1ULL << n_slots % BITS) - 1;
   return slab;
}

static UInt count_bits(ULong bits)
{
   bits -= bits >> 1 & 0x5555555555555555ULL;
   bits = (bits & 0x3333333333333333ULL) + (bits >> 2 & 0x3333333333333333ULL);
   return ((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56;
}

// A slab is used again only once this many slots are free, so that new blocks lie close together.
static UInt worthwhile_slots(const Slab* slab)
{
   return slab->n_slots / 8 + 1;
}

Bool allocator_refill(SizeClass* size_class)
{
   Slab* slab = size_class->current;
   if (!slab || slab->n_free == 0) {
      slab = (Slab*)size_class->with_free_slots;
      if (slab)
         run_list_remove(&size_class->with_free_slots, &slab->run);
      else
         slab = new_slab(size_class);
      size_class->current = slab;
      if (!slab)
         return False;
      slab->n_free_at_visit = 0;
   }
   // Lowest first, which keeps the never-used slots in one stretch at the end.
   UInt word = 0;
   while (!slab->free_bits[word])
      word++;
   size_class->ready_bits = slab->free_bits[word];
   size_class->ready_base = word * BITS;
   slab->free_bits[word] = 0;
   UInt n_ready = count_bits(size_class->ready_bits);
   slab->n_free -= n_ready;
   usage.slot_bytes += n_ready * slab->slot_size;
   return True;
}

AllocatorUsage allocator_usage(void)
{
   count_mappings();
   AllocatorUsage now = usage;
   for (UInt i = 0; i < n_classes; i++)
      now.slot_bytes -= count_bits(classes[i].ready_bits) * (SizeT)classes[i].slot_size;
   return now;
}

// A small block with a big alignment has a run too. Holding it back must count for more than its size.
static void set_large_size(Slab* slab, SizeT size)
{
   SizeT slot_size = MAX_OF(size, MAX_SLOT_SIZE);
   usage.slot_bytes += slab->run.is_mapping ? 0 : slot_size - slab->slot_size;
   slab->slot_size = slot_size;
   slab->slots[0].slack = slab->slot_size - size;
}

static Addr take_large(SizeT size, SizeT room, SizeT alignment, UInt site)
{
   const SizeT limit = ~(SizeT)0 / 2;
   SizeT padding = alignment > GRANULE ? alignment - GRANULE : 0;
   if (size > limit || padding > limit / 2)
      return 0;
   Slab* slab = VG_(calloc)("memlab.large", 1, sizeof(Slab) + sizeof(SlotRecord) + allocator.note_size);
   if (!regions_take(&slab->run, RUN_LARGE,
          VG_ROUNDUP(MAX_OF(size, 1) + room + allocator.gap + padding, GRANULE), False)) {
      VG_(free)(slab);
      return 0;
   }
   slab->first_slot = VG_ROUNDUP(slab->run.start, alignment);
   slab->n_slots = 1;
   slab->notes = &slab->slots[1];
   slab->slots[0] = (SlotRecord){site, 0, SLOT_LIVE};
   set_large_size(slab, size);
   count_run(&slab->run);
   if (!slab->run.is_zero && allocator.clears)
      cpu_fill(slab->first_slot, 0, size);
   slab->run.is_zero = False;
   return slab->first_slot;
}

Addr allocator_take_aligned(SizeT size, SizeT alignment, UInt site)
{
   if (size <= allocator.small_size && alignment <= GRANULE) {
      SizeClass* size_class = allocator.class_for_steps[(size + allocator.gap + SLOT_STEP - 1) / SLOT_STEP];
      // Slabs start on a granule, and the last class is a multiple of one.
      while (size_class->slot_size % alignment != 0)
         size_class++;
      return allocator_take_from_class(size_class, size, site);
   }
   return take_large(size, 0, alignment, site);
}

Addr allocator_take_roomy(SizeT size, UInt site)
{
   Addr start = take_large(size, size / 4, SLOT_STEP, site);
   return start ? start : take_large(size, 0, SLOT_STEP, site);
}

Bool allocator_resize_in_place(const Slot* slot, SizeT size)
{
   Slab* slab = slot->slab;
   Bool is_large = slab->run.kind == RUN_LARGE;
   SizeT capacity = is_large ? slab->run.start + slab->run.length - slot->start : slab->slot_size;
   SizeT old_size = slot_block_size(slot);
   if (size > capacity - allocator.gap)
      return False;
   if (size > old_size && allocator.clears)
      cpu_fill(slot->start + old_size, 0, size - old_size);
   if (is_large)
      set_large_size(slab, size);
   else
      slot->record->slack = slab->slot_size - size;
   return True;
}

void allocator_discard_pages(Slab* slab)
{
   system_discard(slab->run.start, slab->run.length);
   slab->run.is_zero = True;
}

static void delete_slab(Slab* slab)
{
   // The program may have written to it since it was freed.
   if (slab->run.is_zero && !slab->run.is_mapping)
      allocator_discard_pages(slab);
   usage.run_bytes -= slab->run.is_mapping ? 0 : slab->run.length;
   regions_give_back(&slab->run);
   if (slab->size_class)
      records_give_back(slab, record_bytes(slab->n_slots));
   else
      VG_(free)(slab);
}

void allocator_release(Addr start)
{
   Slab* slab = (Slab*)regions_run_at(start);
   SizeClass* size_class = slab->size_class;
   usage.slot_bytes -= slab->run.is_mapping ? 0 : slab->slot_size;
   if (!size_class) {
      delete_slab(slab);
      return;
   }
   UInt index = (start - slab->first_slot) * slab->reciprocal >> RECIPROCAL_SHIFT;
   slab->free_bits[index / BITS] |= 1ULL << index % BITS;
   slab->n_free++;
   if (slab == size_class->current)
      return;
   if (slab->n_free == worthwhile_slots(slab)) {
      run_list_push(&size_class->with_free_slots, &slab->run);
   } else if (slab->n_free == slab->n_slots) {
      run_list_remove(&size_class->with_free_slots, &slab->run);
      delete_slab(slab);
   }
}

Slab* allocator_next_slab(const Slab* previous)
{
   return (Slab*)regions_next_run(previous ? previous->run.start + previous->run.length : 0);
}
