// SPDX-License-Identifier: GPL-2.0-or-later
// Works on the marks of a range, a cell at a time.
//
// A "byte set" has a bit for each byte of a cell. An age has four bits and stands for four bytes, so a word
// of ages turns into a byte set in a few steps.

#include "use/marks.h"

#include "capture/stacks.h"
#include "platform/page_map.h"

typedef UInt ByteSet;

enum {
   TOUCHES_PER_CELL = CELL_BYTES / TOUCH_BYTES,
   ALL_TOUCHES = (1 << TOUCHES_PER_CELL) - 1,
   BOTH_HALVES = 3,
   // From this length on, a system call that spares the work on unused pages costs less than that work.
   LONG_RANGE = 256 << 10,
};

#define OWN_READS ((Cell) ~(ByteSet)0 << CELL_READ_SHIFT)
#define OWN_TOUCHES ((Cell)ALL_TOUCHES << CELL_TOUCHED_SHIFT)
#define SPILLED_READS (((1ULL << (MAX_MARK_BYTES - 1)) - 1) << (CELL_READ_SHIFT + CELL_BYTES))
#define SPILLED_TOUCHES (0xFULL << (CELL_TOUCHED_SHIFT + TOUCHES_PER_CELL))
#define BIRTHS ((Cell)BOTH_HALVES << CELL_BORN_SHIFT)
#define EACH_AGE 0x11111111U

static ByteSet bytes_of_touches[ALL_TOUCHES + 1];
static Bool has_ages; // a period has ended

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
         step = MIN_OF(VG_ROUNDDN(length, CELL_BYTES), CHUNK_BYTES - start % CHUNK_BYTES);
         if (*cells_chunk_entry(start))
            for (Cell *cell = cell_at(start), *end = cell + step / CELL_BYTES; cell < end; cell++)
               *cell |= whole;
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

// Not every CPU has an instruction for it, and the compiler's function is slower.
ALWAYS_INLINE UInt count_of(ByteSet bytes)
{
   bytes -= bytes >> 1 & 0x55555555;
   bytes = (bytes & 0x33333333) + (bytes >> 2 & 0x33333333);
   return ((bytes + (bytes >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
}

ALWAYS_INLINE ByteSet bytes_between(Addr start, Addr last)
{
   return ~(ByteSet)0 << start % CELL_BYTES & ~(ByteSet)0 >> (CELL_BYTES - 1 - last % CELL_BYTES);
}

// A spill for reading always comes with one for touching.
ALWAYS_INLINE void take_spill(Cell* cell, Cell* previous)
{
   if (LIKELY(!(*previous & SPILLED_TOUCHES)))
      return;
   *cell |= (*previous & SPILLED_READS) >> CELL_BYTES | (*previous & SPILLED_TOUCHES) >> TOUCHES_PER_CELL;
   *previous &= ~(SPILLED_READS | SPILLED_TOUCHES);
}

// `bytes` are those of the cell that lie in the range.
typedef void (*CellVisitor)(Chunk* chunk, SizeT index, ByteSet bytes, void* context);

enum { BLANK_RUN = 8 };

// Whether so many cells from this one on have neither marks nor ages.
ALWAYS_INLINE Bool is_blank_run(const Chunk* chunk, SizeT index)
{
   Cell any = 0;
#pragma GCC unroll 8
   for (SizeT i = 0; i < BLANK_RUN; i++)
      any |= chunk->cells[index + i];
   if (any || !has_ages)
      return !any;
#pragma GCC unroll 8
   for (SizeT i = 0; i < BLANK_RUN; i++)
      any |= chunk->touch_ages[index + i] | chunk->birth_ages[index + i];
   return !any;
}

// For a range within one chunk. It may leave out cells that have neither marks nor ages.
ALWAYS_INLINE void visit_span(Addr start, Addr last, CellVisitor visit, void* context)
{
   Chunk* chunk = cells_chunk_at(start);
   SizeT index = cells_index_of(start);
   if (LIKELY(index > 0))
      take_spill(&chunk->cells[index], &chunk->cells[index - 1]);
   else if (*cells_chunk_entry(start - 1))
      take_spill(&chunk->cells[0], cell_at(start - 1));
   ByteSet bytes = ~(ByteSet)0 << start % CELL_BYTES;
   for (SizeT last_index = cells_index_of(last); index < last_index; bytes = ~(ByteSet)0) {
      if (index + BLANK_RUN <= last_index && !chunk->cells[index] && is_blank_run(chunk, index)) {
         index += BLANK_RUN;
      } else {
         visit(chunk, index, bytes, context);
         take_spill(&chunk->cells[index + 1], &chunk->cells[index]);
         index++;
      }
   }
   visit(chunk, index, bytes & bytes_between(0, last), context);
}

// The same, but it leaves out the pages of cells that the kernel has never had to supply. Reading those
// would take far longer than the program took to allocate the block.
ALWAYS_INLINE void visit_used_pages(Addr start, Addr last, CellVisitor visit, void* context)
{
   static PageState states[PAGE_MAP_WINDOW];
   const SizeT stride = VKI_PAGE_SIZE / sizeof(Cell) * CELL_BYTES;
   Addr base = VG_ROUNDDN(start, stride);
   SizeT n_pages = (last - base) / stride + 1;
   Bool is_known = last - start >= LONG_RANGE - 1 && page_map_states((Addr)cell_at(base), n_pages, states);
   Bool may_have_spill = True;
   for (SizeT page = 0; page < n_pages; page++, base += stride) {
      Bool is_used = !is_known || states[page] != PAGE_ABSENT;
      if (is_used || (may_have_spill && (page == 0 || *cell_at(base - 1) & SPILLED_TOUCHES)))
         visit_span(MAX_OF(start, base), MIN_OF(last, base + stride - 1), visit, context);
      may_have_spill = is_used;
   }
}

ALWAYS_INLINE void visit_range(Addr start, SizeT length, CellVisitor visit, void* context)
{
   for (SizeT step; length > 0; start += step, length -= step) {
      step = MIN_OF(length, CHUNK_BYTES - start % CHUNK_BYTES);
      // As many pages of cells as the kernel is asked about at a time.
      step = MIN_OF(step, (SizeT)(PAGE_MAP_WINDOW - 1) * 4096 / sizeof(Cell) * CELL_BYTES);
      visit_used_pages(start, start + step - 1, visit, context);
   }
}

ALWAYS_INLINE Bool is_short(Addr start, SizeT length)
{
   return LIKELY(length - 1 < LONG_RANGE - 1 && (start ^ (start + length - 1)) < CHUNK_BYTES);
}

// A mark for being touched stays if it stands for bytes before the range too. So does a mark for a birth, as
// only that of a live block's start is ever read.
ALWAYS_INLINE void clear_cell(Chunk* chunk, SizeT index, ByteSet bytes, void* context)
{
   Cell touches = touches_of(bytes & EACH_AGE);
   // Writing a zero over a zero could make the kernel supply a page.
   if (chunk->cells[index])
      chunk->cells[index] &= ~((Cell)bytes << CELL_READ_SHIFT | touches | stack_marks_of(bytes));
   if (has_ages && chunk->touch_ages[index])
      chunk->touch_ages[index] &= ~touched_now(touches);
}

static NEVER_INLINE void clear_long(Addr start, SizeT length)
{
   visit_range(start, length, clear_cell, NULL);
}

void marks_clear(Addr start, SizeT length)
{
   if (is_short(start, length))
      visit_span(start, start + length - 1, clear_cell, NULL);
   else
      clear_long(start, length);
}

void marks_release(Addr start, SizeT length)
{
   if (length < LONG_RANGE)
      return;
   // The cells at both ends may be shared with other blocks.
   Addr end = VG_ROUNDDN(start + length, CELL_BYTES) - CELL_BYTES;
   for (Addr at = VG_ROUNDUP(start, CELL_BYTES), stop; at < end; at = stop) {
      stop = at + MIN_OF(end - at, CHUNK_BYTES - at % CHUNK_BYTES);
      Chunk* chunk = cells_chunk_at(at);
      SizeT index = cells_index_of(at);
      SizeT count = (stop - at) / CELL_BYTES;
      // Ages must not outlast their page of cells, or marks_clear would not see them.
      if (has_ages) {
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
   Cell source = *cell_at(from);
   ByteSet read = (ByteSet)(source >> CELL_READ_SHIFT) >> from_place << to_place & bytes;
   ByteSet touched = touched_now(source) >> from_place << to_place & bytes;
   UInt ages = has_ages ? cells_chunk_at(from)->touch_ages[cells_index_of(from)] : 0;
   ages = ages >> VG_ROUNDDN(from_place, TOUCH_BYTES) << VG_ROUNDDN(to_place, TOUCH_BYTES);

   Chunk* chunk = cells_chunk_at(to);
   SizeT index = cells_index_of(to);
   clear_cell(chunk, index, bytes, NULL);
   // The store is made for ages too, as those are looked for only where the page of cells is in use.
   if (read | touched | ages)
      *(volatile Cell*)&chunk->cells[index] |= (Cell)read << CELL_READ_SHIFT | touches_of(touched);
   if (ages)
      chunk->touch_ages[index] |= ages & touched_now(touches_of(bytes));
}

ALWAYS_INLINE void leave_cell(Chunk* chunk, SizeT index, ByteSet bytes, void* context)
{
}

static NEVER_INLINE void settle_spills(Addr start, SizeT length)
{
   visit_range(start, length, leave_cell, NULL);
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
   }
}

typedef struct {
   UInt stale_age;
   SizeT read, touched;
   SizeT stale; // among those touched
   Cell stack_marks;
} Tally;

ALWAYS_INLINE void count_cell(Chunk* chunk, SizeT index, ByteSet bytes, void* context)
{
   Tally* tally = context;
   Cell cell = chunk->cells[index];
   ByteSet touched = touched_now(cell);
   if (has_ages) {
      UInt ages = chunk->touch_ages[index];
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
   visit_range(start, length, count_cell, &tally);
   return tally;
}

static Bool was_born_before(Addr start, UInt stale_age)
{
   if (stale_age == NEVER_STALE || *cell_at(start) & birth_mark(start))
      return False;
   UInt ages = cells_chunk_at(start)->birth_ages[cells_index_of(start)];
   return (ages >> start % CELL_BYTES / HALF_BYTES * 4 & 0xF) >= stale_age;
}

Unused marks_judge(Addr start, SizeT length, UInt stale_age)
{
   Tally tally = {stale_age};
   if (is_short(start, length))
      visit_span(start, start + length - 1, count_cell, &tally);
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

ALWAYS_INLINE void list_cell(Chunk* chunk, SizeT index, ByteSet bytes, void* context)
{
   WordList* list = context;
   UInt ages = has_ages ? chunk->touch_ages[index] : 0;
   ByteSet used =
      touched_now(chunk->cells[index]) | (aged_at_least(ages, 1) & ~aged_at_least(ages, list->stale_age));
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
      visit_range(start, step, list_cell, &list);
   }
   return list.count;
}

// `fresh` has all four bits of each age that starts again.
ALWAYS_INLINE UInt grow_ages(UInt ages, UInt fresh)
{
   UInt growing = aged_at_least(ages, 1) & ~aged_at_least(ages, MAX_AGE);
   return ((ages + (growing & EACH_AGE)) & ~fresh) | (fresh & EACH_AGE);
}

// It writes only what changes, so that unused pages stay so, and a forked child shares the old ones.
ALWAYS_INLINE void age_cell(Chunk* chunk, SizeT index, ByteSet bytes, void* context)
{
   Cell cell = chunk->cells[index];
   UInt touches = grow_ages(chunk->touch_ages[index], touched_now(cell));
   UInt births = grow_ages(chunk->birth_ages[index], bytes_of_touches[cell >> CELL_BORN_SHIFT & BOTH_HALVES]);
   if (touches != chunk->touch_ages[index])
      chunk->touch_ages[index] = touches;
   if (births != chunk->birth_ages[index])
      chunk->birth_ages[index] = (UChar)births;
   if (cell & (OWN_TOUCHES | BIRTHS))
      chunk->cells[index] = cell & ~(OWN_TOUCHES | BIRTHS);
}

void marks_age(void)
{
   has_ages = True;
   vector_for_each (start, &cells_chunks)
      visit_range(*start, CHUNK_BYTES, age_cell, NULL);
}
