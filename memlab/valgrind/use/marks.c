// SPDX-License-Identifier: GPL-2.0-or-later
// Works on the marks of a range, a cell at a time.
//
// An age has four bits and stands for four bytes, so a word of ages turns into a ByteSet in a few steps.

#include "use/marks.h"

#include "capture/stacks.h"
#include "use/packing.h"
#include "use/visits.h"

enum {
   ALL_TOUCHES = (1 << TOUCHES_PER_CELL) - 1,
   BOTH_HALVES = 3,
   SHORTEST_RELEASE = 32 << 10,
   BYTES_PER_PACKING = 1 << 20, // long work on marks lets the packing keep up so often
};

#define OWN_READS ((Cell) ~(ByteSet)0 << CELL_READ_SHIFT)
#define OWN_TOUCHES ((Cell)ALL_TOUCHES << CELL_TOUCHED_SHIFT)
#define BIRTHS ((Cell)BOTH_HALVES << CELL_BORN_SHIFT)
#define EACH_AGE 0x11111111U

static ByteSet bytes_of_touches[ALL_TOUCHES + 1];

void marks_start(void)
{
   for (UInt touches = 0; touches <= ALL_TOUCHES; touches++)
      for (UInt i = 0; i < TOUCHES_PER_CELL; i++)
         bytes_of_touches[touches] |= (touches >> i & 1) * 0xFU << i * TOUCH_BYTES;
}

void marks_set_long(MarkKind kind, Addr start, SizeT length)
{
   enum { SHORTEST_BY_CELLS = 4 * CELL_BYTES };
   const Cell whole = OWN_TOUCHES | (kind == MARK_READ ? OWN_READS : 0);
   while (UNLIKELY(length >= SHORTEST_BY_CELLS)) {
      SizeT step = MAX_MARK_BYTES - start % MAX_MARK_BYTES;
      if (start % CELL_BYTES != 0) {
         marks_set_short(kind, start, step);
      } else {
         step = MIN_OF(VG_ROUNDDN(length, CELL_BYTES), BYTES_PER_PACKING - start % BYTES_PER_PACKING);
         if (*cells_chunk_entry(start))
            for (Cell *cell = cell_at(start), *end = cell + step / CELL_BYTES; cell < end; cell++)
               *cell |= whole;
         if (step == BYTES_PER_PACKING)
            packing_keep_up();
      }
      start += step;
      length -= step;
   }
   for (; length > MAX_MARK_BYTES; start += MAX_MARK_BYTES, length -= MAX_MARK_BYTES)
      marks_set_short(kind, start, MAX_MARK_BYTES);
   marks_set_short(kind, start, length);
}

ALWAYS_INLINE ByteSet touched_now(Cell cell)
{
   return bytes_of_touches[cell >> CELL_TOUCHED_SHIFT & ALL_TOUCHES];
}

// The marks for being touched that stand for any of these bytes.
ALWAYS_INLINE Cell touches_of(ByteSet bytes)
{
   bytes |= bytes >> 1;
   bytes = (bytes | bytes >> 2) & EACH_AGE;
   bytes = (bytes | bytes >> 3) & 0x03030303;
   bytes = (bytes | bytes >> 6) & 0x000F000F;
   return (Cell)((bytes | bytes >> 12) & ALL_TOUCHES) << CELL_TOUCHED_SHIFT;
}

ALWAYS_INLINE Cell stack_marks_of(ByteSet bytes)
{
   return (Cell)(((UShort)bytes != 0) | (bytes >> HALF_BYTES != 0) << 1) << CELL_STACK_SHIFT;
}

ALWAYS_INLINE ByteSet aged_at_least(UInt ages, UInt least)
{
   UInt to_carry = (NEVER_STALE - least) * 0x01010101U;
   UInt even = ((ages & 0x0F0F0F0F) + to_carry) >> 4 & 0x01010101;
   UInt odd = ((ages >> 4 & 0x0F0F0F0F) + to_carry) & 0x10101010;
   return (even | odd) * 0xF;
}

// A mark for being touched stays if it stands for bytes before the range too. So does a mark for a birth, as
// only that of a live block's start is ever read.
ALWAYS_INLINE void clear_cell(Chunk* chunk, const Pack* pack, SizeT index, ByteSet bytes, void* context)
{
   Cell touches = touches_of(bytes & EACH_AGE);
   // Writing a zero over a zero could make the kernel supply a page.
   if (chunk->cells[index])
      chunk->cells[index] &= ~((Cell)bytes << CELL_READ_SHIFT | touches | stack_marks_of(bytes));
   if (cells_have_ages && chunk->touch_ages[index])
      chunk->touch_ages[index] &= ~touched_now(touches);
}

// The marks of a region that lies wholly in the range are no longer wanted.
static void remove_packs(Addr start, SizeT length, Bool unpacks_others)
{
   for (SizeT step; length > 0; start += step, length -= step) {
      step = MIN_OF(length, REGION_BYTES - start % REGION_BYTES);
      if (region_at(start)->pack && step == REGION_BYTES)
         packs_drop(start);
      else if (region_at(start)->pack && unpacks_others)
         packs_unpack(start);
   }
}

static NEVER_INLINE void clear_long(Addr start, SizeT length)
{
   remove_packs(start, length, True);
   visit_range(start, length, IGNORE_PACKS, clear_cell, NULL);
}

void marks_clear(Addr start, SizeT length)
{
   if (is_plain(start, length))
      visit_span(start, start + length - 1, NULL, clear_cell, NULL);
   else
      clear_long(start, length);
}

void marks_release(Addr start, SizeT length)
{
   if (length < SHORTEST_RELEASE)
      return;
   remove_packs(start, length, False);
   // The cells at both ends may be shared with other blocks.
   Addr end = VG_ROUNDDN(start + length, CELL_BYTES) - CELL_BYTES;
   for (Addr at = VG_ROUNDUP(start, CELL_BYTES), stop; at < end; at = stop) {
      stop = at + MIN_OF(end - at, CHUNK_BYTES - at % CHUNK_BYTES);
      Chunk* chunk = cells_chunk_at(at);
      SizeT index = cells_index_of(at);
      SizeT count = (stop - at) / CELL_BYTES;
      // Ages must not outlast their page of cells, or marks_clear would not see them.
      if (cells_have_ages) {
         system_discard((Addr)&chunk->touch_ages[index], count * sizeof(UInt));
         system_discard_whole_pages((Addr)&chunk->birth_ages[index], count);
      }
      system_discard_whole_pages((Addr)&chunk->cells[index], count * sizeof(Cell));
   }
}

ALWAYS_INLINE Cell birth_mark(Addr start)
{
   return 1ULL << (CELL_BORN_SHIFT + start % CELL_BYTES / HALF_BYTES);
}

void marks_note_birth(Addr start)
{
   *cell_at(start) |= birth_mark(start);
}

// Both ranges lie within one cell.
ALWAYS_INLINE void copy_piece(Addr to, Addr from, SizeT length)
{
   UInt to_place = to % CELL_BYTES;
   UInt from_place = from % CELL_BYTES;
   ByteSet bytes = bytes_between(to, to + length - 1);
   Marks source = marks_at(from);
   ByteSet read = (ByteSet)(source.cell >> CELL_READ_SHIFT) >> from_place << to_place & bytes;
   ByteSet touched = touched_now(source.cell) >> from_place << to_place & bytes;
   UInt ages = source.touch_ages >> VG_ROUNDDN(from_place, TOUCH_BYTES) << VG_ROUNDDN(to_place, TOUCH_BYTES);

   Chunk* chunk = cells_chunk_at(to);
   SizeT index = cells_index_of(to);
   if (UNLIKELY(region_at(to)->pack))
      packs_unpack(to);
   clear_cell(chunk, NULL, index, bytes, NULL);
   // The store is made for ages too, as those are looked for only where the page of cells is in use.
   if (read | touched | ages)
      *(volatile Cell*)&chunk->cells[index] |= (Cell)read << CELL_READ_SHIFT | touches_of(touched);
   if (ages)
      chunk->touch_ages[index] |= ages & touched_now(touches_of(bytes));
}

ALWAYS_INLINE void leave_cell(Chunk* chunk, const Pack* pack, SizeT index, ByteSet bytes, void* context)
{
}

static NEVER_INLINE void settle_spills(Addr start, SizeT length)
{
   visit_range(start, length, IGNORE_PACKS, leave_cell, NULL);
}

void marks_copy(Addr to, Addr from, SizeT length)
{
   settle_spills(from, length);
   settle_spills(to, length);
   Bool goes_down = to - from < length;
   for (SizeT done = 0, step; done < length; done += step) {
      SizeT left = length - done;
      step = goes_down ? 1 + MIN_OF((to + left - 1) % CELL_BYTES, (from + left - 1) % CELL_BYTES)
                       : CELL_BYTES - MAX_OF((to + done) % CELL_BYTES, (from + done) % CELL_BYTES);
      step = MIN_OF(step, left);
      SizeT at = goes_down ? left - step : done;
      copy_piece(to + at, from + at, step);
      if (UNLIKELY((done + step) % BYTES_PER_PACKING < step))
         packing_keep_up();
   }
}

typedef struct {
   UInt stale_age;
   SizeT read, touched;
   SizeT stale; // among those touched
   Cell stack_marks;
} Tally;

ALWAYS_INLINE void count_cell(Chunk* chunk, const Pack* pack, SizeT index, ByteSet bytes, void* context)
{
   Tally* tally = context;
   Marks marks = marks_of(chunk, pack, index);
   Cell cell = marks.cell;
   ByteSet touched = touched_now(cell);
   if (cells_have_ages) {
      UInt ages = marks.touch_ages;
      if (tally->stale_age != NEVER_STALE)
         tally->stale += count_of(aged_at_least(ages, tally->stale_age) & ~touched & bytes);
      touched |= aged_at_least(ages, 1);
   }
   ByteSet read = (ByteSet)(cell >> CELL_READ_SHIFT);
   tally->read += count_of(read & bytes);
   tally->touched += count_of((touched | read) & bytes);
   tally->stack_marks |= UNLIKELY(cell >> CELL_STACK_SHIFT) ? cell & stack_marks_of(bytes) : 0;
}

static NEVER_INLINE Tally count_long(Addr start, SizeT length, UInt stale_age)
{
   Tally tally = {stale_age};
   visit_range(start, length, HEED_PACKS, count_cell, &tally);
   return tally;
}

static Bool was_born_before(Addr start, UInt stale_age)
{
   if (stale_age == NEVER_STALE)
      return False;
   Marks marks = marks_at(start);
   return !(marks.cell & birth_mark(start)) &&
      (marks.birth_ages >> start % CELL_BYTES / HALF_BYTES * 4 & 0xF) >= stale_age;
}

Unused marks_judge(Addr start, SizeT length, UInt stale_age)
{
   Tally tally = {stale_age};
   if (is_plain(start, length))
      visit_span(start, start + length - 1, NULL, count_cell, &tally);
   else
      tally = count_long(start, length, stale_age);
   // Accesses by the stack pointer leave no marks, so nothing is known about a block that holds a stack.
   if (tally.stack_marks && length >= STACKS_MIN_SIZE)
      return (Unused){0};
   SizeT untouched = length - tally.touched;
   return (Unused){
      length - tally.read, untouched, tally.stale + (was_born_before(start, stale_age) ? untouched : 0)};
}

typedef struct {
   UInt stale_age;
   Addr start; // of the chunk
   Addr* words;
   UInt count, capacity;
} WordList;

ALWAYS_INLINE void list_cell(Chunk* chunk, const Pack* pack, SizeT index, ByteSet bytes, void* context)
{
   WordList* list = context;
   Marks marks = marks_of(chunk, pack, index);
   UInt ages = marks.touch_ages;
   ByteSet used = touched_now(marks.cell) | (aged_at_least(ages, 1) & ~aged_at_least(ages, list->stale_age));
   for (used &= bytes; used && list->count < list->capacity;) {
      UInt place = VG_ROUNDDN(__builtin_ctz(used), sizeof(Addr));
      list->words[list->count++] = list->start + index * CELL_BYTES + place;
      used &= ~(((1U << sizeof(Addr)) - 1) << place);
   }
}

UInt marks_list_used_words(Addr start, SizeT length, UInt stale_age, Addr* words, UInt capacity)
{
   WordList list = {.stale_age = stale_age, .words = words, .capacity = capacity};
   for (SizeT step; length > 0; start += step, length -= step) {
      step = MIN_OF(length, CHUNK_BYTES - start % CHUNK_BYTES);
      list.start = VG_ROUNDDN(start, CHUNK_BYTES);
      visit_range(start, step, HEED_PACKS, list_cell, &list);
   }
   return list.count;
}

// `fresh` has all four bits of each age that starts again.
ALWAYS_INLINE UInt grow_ages(UInt ages, UInt fresh)
{
   UInt growing = aged_at_least(ages, 1) & ~aged_at_least(ages, MAX_AGE);
   return ((ages + (growing & EACH_AGE)) & ~fresh) | (fresh & EACH_AGE);
}

ALWAYS_INLINE Marks one_period_later(Marks marks)
{
   return (Marks){marks.cell & ~(OWN_TOUCHES | BIRTHS), grow_ages(marks.touch_ages, touched_now(marks.cell)),
      (UChar)grow_ages(marks.birth_ages, bytes_of_touches[marks.cell >> CELL_BORN_SHIFT & BOTH_HALVES])};
}

// It writes only what changes, so that unused pages stay so, and a forked child shares the old ones.
ALWAYS_INLINE void age_cell(Chunk* chunk, const Pack* pack, SizeT index, ByteSet bytes, void* context)
{
   Marks old = {chunk->cells[index], chunk->touch_ages[index], chunk->birth_ages[index]};
   Marks marks = one_period_later(old);
   if (marks.touch_ages != old.touch_ages)
      chunk->touch_ages[index] = marks.touch_ages;
   if (marks.birth_ages != old.birth_ages)
      chunk->birth_ages[index] = marks.birth_ages;
   if (marks.cell != old.cell)
      chunk->cells[index] = marks.cell;
}

ALWAYS_INLINE void note_new_marks(Chunk* chunk, const Pack* pack, SizeT index, ByteSet bytes, void* by_region)
{
   ((Cell*)by_region)[index * CELL_BYTES / REGION_BYTES] |= chunk->cells[index];
}

// A packed region grows older in its pack, which must first take in the marks of its cells.
static void age_packs(Addr start)
{
   Region* regions = cells_chunk_at(start)->regions;
   Cell new_marks[REGIONS_PER_CHUNK] = {0};
   for (SizeT first = 0, end; first < REGIONS_PER_CHUNK; first = end + 1) {
      for (end = first; end < REGIONS_PER_CHUNK && regions[end].pack;)
         end++;
      visit_range(
         start + first * REGION_BYTES, (end - first) * REGION_BYTES, IGNORE_PACKS, note_new_marks, new_marks);
   }
   for (SizeT i = 0; i < REGIONS_PER_CHUNK; i++, start += REGION_BYTES) {
      if (new_marks[i] && !packs_pack(start))
         packs_unpack(start);
      for (UInt kind = 0; regions[i].pack && kind < regions[i].pack->n_kinds; kind++)
         regions[i].pack->kinds[kind] = one_period_later(regions[i].pack->kinds[kind]);
   }
}

void marks_age(void)
{
   cells_have_ages = True;
   vector_for_each (start, &cells_chunks) {
      age_packs(*start);
      visit_range(*start, CHUNK_BYTES, IGNORE_PACKS, age_cell, NULL);
   }
}
