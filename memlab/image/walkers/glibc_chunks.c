// SPDX-License-Identifier: GPL-2.0-or-later
// Goes from chunk to chunk through an area, and finds its way on after a header that makes no sense.

#include "image/walkers/glibc.h"

enum {
   CONVINCING_RUN = 8,
   // A block may have old headers in it, which lead on to the real ones. After a bad header, chunks are not
   // believed for this far, which is the size from which malloc prefers to map a block.
   DOUBTED_BYTES = 128 << 10,
   // After a run this long has failed, the search for a stretch goes on from its end.
   LONG_RUN = 64,
};

typedef enum {
   CHUNK_IN_USE,
   CHUNK_FREE,
   CHUNK_ODD, // its size may be right, but its flags or the copy of its size are not
   CHUNK_TOP,
   CHUNK_FENCE, // malloc's mark for the end of a stretch
   CHUNK_BAD,
} ChunkKind;

typedef struct {
   ChunkKind kind;
   Addr end;
} Chunk;

typedef struct {
   Reader* reader;
   Addr top; // 0 if it is not in this area
   Addr end;
   SizeT page_size;
   UWord arena_flag;
} Track;

static Track track_of(Glibc* glibc, const Arena* arena, Range range)
{
   Bool has_top = range_has(range, arena->top) && arena->top % CHUNK_ALIGNMENT == 0;
   return (Track){glibc->reader, has_top ? arena->top : 0, range.end, glibc->survey->image->page_size,
      arena == glibc->arenas.items ? 0 : IN_THREAD_ARENA};
}

// In a heap, the last header has the size 0, and a stub of the old top comes before it. In the main arena,
// two or three chunks that are only a header lead up to the end of a page.
static NEVER_INLINE Chunk read_fence(const Track* track, Addr at, SizeT size)
{
   if (track->arena_flag) {
      Bool is_last = size <= SMALLEST_CHUNK && at + size == track->end - HEADER &&
         chunk_size(word_at(track->reader, track->end - WORD)) == 0;
      return (Chunk){is_last ? CHUNK_FENCE : CHUNK_BAD, track->end};
   }
   Addr end = round_up(at + 1, track->page_size);
   Bool is_fence = end <= track->end && end - at >= 2 * HEADER && end - at <= 3 * HEADER;
   for (Addr post = at; is_fence && post < end; post += HEADER)
      is_fence = chunk_size(word_at(track->reader, post + WORD)) == HEADER;
   return (Chunk){is_fence ? CHUNK_FENCE : CHUNK_BAD, end};
}

ALWAYS_INLINE Chunk read_chunk(const Track* track, Addr at)
{
   if (UNLIKELY(at == track->top))
      return (Chunk){CHUNK_TOP, track->end};
   UWord head = word_at(track->reader, at + WORD);
   SizeT size = chunk_size(head);
   SizeT room = (at < track->top ? track->top : track->end - HEADER) - at;
   if (UNLIKELY(size < SMALLEST_CHUNK))
      return read_fence(track, at, size);
   UWord next_head;
   if (UNLIKELY(size > room || head & (CHUNK_ALIGNMENT - 1) & ~(PREVIOUS_IN_USE | track->arena_flag) ||
          !read_word(track->reader, at + size + WORD, &next_head)))
      return (Chunk){CHUNK_BAD};
   if (!(next_head & PREVIOUS_IN_USE)) {
      Bool is_sound = (head & PREVIOUS_IN_USE) && word_at(track->reader, at + size) == size;
      return (Chunk){is_sound ? CHUNK_FREE : CHUNK_ODD, at + size};
   }
   if (LIKELY((head & IN_THREAD_ARENA) == track->arena_flag))
      return (Chunk){CHUNK_IN_USE, at + size};
   Chunk fence = read_fence(track, at, size);
   return fence.kind == CHUNK_FENCE ? fence : (Chunk){CHUNK_ODD, at + size};
}

typedef struct {
   Chunk last;     // the one that ended the run
   Addr last_good; // where the one before it starts
   SizeT length;
} Run;

static Run follow(const Track* track, Addr at, SizeT max_length)
{
   Run run = {.last_good = at};
   for (; (run.last = read_chunk(track, at)).kind <= CHUNK_FREE && run.length < max_length; run.length++) {
      run.last_good = at;
      at = run.last.end;
   }
   return run;
}

static Range find_stretch(const Track* track, const Image* image, Range starts, SizeT stride)
{
   Addr at = starts.start;
   starts.end = MIN_OF(starts.end, track->end - HEADER);
   for (Span span; next_span(image, &starts, &span);) {
      for (at = round_up(MAX_OF(at, span.start), stride); at < span.end; at += stride) {
         if ((word_at(track->reader, at + WORD) & CHUNK_FLAGS) != PREVIOUS_IN_USE)
            continue;
         Run run = follow(track, at, ~(SizeT)0);
         if (run.last.kind == CHUNK_TOP || (run.last.kind == CHUNK_FENCE && run.length > 0))
            return (Range){at, run.last.end};
         if (run.length > LONG_RUN)
            at = run.last_good & -stride;
      }
   }
   return (Range){0};
}

Range glibc_find_stretch(Glibc* glibc, Range starts, SizeT stride, Addr limit)
{
   if (starts.start >= limit)
      return (Range){0};
   Track track = track_of(glibc, glibc->arenas.items, (Range){starts.start, limit});
   Range found = find_stretch(&track, glibc->survey->image, starts, stride);
   if (track.top && range_has(found, track.top)) {
      SizeT size = chunk_size(word_at(glibc->reader, track.top + WORD)) & -(SizeT)CHUNK_ALIGNMENT;
      found.end = track.top + MIN_OF(MAX_OF(size, SMALLEST_CHUNK), limit - track.top);
   }
   return found;
}

// The first address after `bad` from which a run of chunks begins, or else the top or the end.
static Addr find_way_on(const Track* track, const Image* image, Addr bad)
{
   Addr limit = bad < track->top ? track->top : track->end;
   Range rest = {bad + CHUNK_ALIGNMENT, MIN_OF(limit, track->end - HEADER)};
   for (Span span; next_span(image, &rest, &span);) {
      for (Addr at = span.start; at < span.end; at += CHUNK_ALIGNMENT) {
         ChunkKind kind = follow(track, at, CONVINCING_RUN).last.kind;
         if (kind != CHUNK_BAD && kind != CHUNK_ODD)
            return at;
      }
   }
   return limit;
}

// A free chunk that its neighbours in a bin point to is certainly real.
static Bool is_in_a_bin(Reader* reader, Addr chunk)
{
   return word_at(reader, word_at(reader, chunk + HEADER) + HEADER + WORD) == chunk &&
      word_at(reader, word_at(reader, chunk + HEADER + WORD) + HEADER) == chunk;
}

typedef struct {
   Glibc* glibc;
   const Arena* arena;
   Track track;
   Addr stretch; // where the memory that is the arena's began
   Range last_free;
   Addr last_bad;      // the last header that made no sense, or 0
   Addr doubted_until; // see DOUBTED_BYTES
   UnreadCause cause;  // of that
} AreaWalk;

// From a chunk's size up to the next one's: the first word belongs to the block before.
static void add_unread(AreaWalk* walk, Addr start, Addr end)
{
   survey_add_unread(
      walk->glibc->survey, (Range){start + WORD, MIN_OF(end + WORD, walk->track.end)}, walk->cause);
}

static void doubt_blocks_since(AreaWalk* walk, Addr start)
{
   Survey* survey = walk->glibc->survey;
   for (SizeT i = survey->walk->live.blocks.count; i-- > survey->first_block;) {
      LiveBlock* block = &survey->walk->live.blocks.items[i];
      if (block->start + (SizeT)block->size <= start)
         break;
      survey_doubt(survey, block, walk->cause);
   }
}

// To split a free chunk, malloc shortens it first. What lies where the rest will start is not yet a header,
// and may have led the walk through old ones before it failed at `at`.
static Addr start_of_doubt(const AreaWalk* walk, Addr at)
{
   Range before = {at - MIN_OF(at - walk->stretch, DOUBTED_BYTES), at};
   Addr held = held_word_in(&walk->glibc->held, before);
   return held ? held : at;
}

static Addr pass_bad_chunk(AreaWalk* walk, Addr at)
{
   Addr next = find_way_on(&walk->track, walk->glibc->survey->image, at);
   Range skipped = {at, MIN_OF(next + HEADER, walk->track.end)};
   Bool is_missing = bytes_with_flag(walk->track.reader, skipped, PAGE_MISSING) > 0;
   walk->cause = is_missing ? UNREAD_MISSING : glibc_cause(walk->glibc, walk->arena);
   // The bad header was all that said whether the chunk before is in use.
   doubt_blocks_since(walk, start_of_doubt(walk, at));
   add_unread(walk, walk->last_free.end == at ? walk->last_free.start : at, next);
   walk->last_bad = at;
   walk->doubted_until = next + DOUBTED_BYTES;
   return next;
}

static void pass_odd_chunk(AreaWalk* walk, Addr at, Addr end)
{
   walk->cause = glibc_cause(walk->glibc, walk->arena);
   // This may be the end of a free chunk whose header is bad or is being split. Then the chunks since were
   // old headers in it.
   Addr start = end - word_at(walk->track.reader, end);
   Bool is_explained = start == walk->last_bad || held_word_in(&walk->glibc->held, (Range){start, start + 1});
   if (!is_explained || start < walk->stretch)
      start = start_of_doubt(walk, at);
   if (start < at)
      doubt_blocks_since(walk, start);
   if (start == walk->last_bad)
      walk->last_bad = 0;
   add_unread(walk, at, end);
}

// Somebody else has called sbrk. That memory is not the arena's, and holds roots.
static Addr pass_foreign_memory(AreaWalk* walk, Addr at)
{
   Survey* survey = walk->glibc->survey;
   Range next = find_stretch(&walk->track, survey->image, (Range){at, walk->track.end}, CHUNK_ALIGNMENT);
   if (!next.end)
      return pass_bad_chunk(walk, at - HEADER);
   survey_add_memory(survey, (Range){walk->stretch, at});
   return walk->stretch = next.start;
}

// The next chunk from `start` on that a thread has put into a bin, but whose header it has not yet written.
static Addr next_unfinished_chunk(const AreaWalk* walk, Addr start)
{
   Range rest = {start, walk->track.end - HEADER};
   for (Addr held; (held = held_word_in(&walk->glibc->held, rest)); rest.start = held + 1)
      if (held % CHUNK_ALIGNMENT == 0 && is_in_a_bin(walk->track.reader, held) &&
         read_chunk(&walk->track, held).kind == CHUNK_IN_USE)
         return held;
   return walk->track.end;
}

static Addr pass_chunk(AreaWalk* walk, Addr at, Chunk chunk)
{
   Survey* survey = walk->glibc->survey;
   if (chunk.kind == CHUNK_BAD)
      return pass_bad_chunk(walk, at);
   if (chunk.kind == CHUNK_FENCE)
      return chunk.end < walk->track.end ? pass_foreign_memory(walk, chunk.end) : chunk.end;
   if (chunk.kind == CHUNK_FREE && at < walk->doubted_until && is_in_a_bin(walk->track.reader, at))
      walk->doubted_until = 0;
   if (chunk.kind == CHUNK_ODD)
      pass_odd_chunk(walk, at, chunk.end);
   else if (chunk.kind != CHUNK_TOP && at < walk->doubted_until)
      add_unread(walk, at, chunk.end);
   else
      survey_add_free(survey, walk->arena->place, walk->last_free = (Range){at, chunk.end});
   return chunk.end;
}

void glibc_walk_area(Glibc* glibc, const Area* area)
{
   Survey* survey = glibc->survey;
   if (!area->arena) {
      Addr block = area->first_chunk + HEADER;
      survey_add_block(survey, block, area->end_of_chunks - block, IN_NO_ARENA);
      survey_add_memory(survey, area->range);
      return;
   }
   const Track track = track_of(glibc, area->arena, (Range){area->first_chunk, area->end_of_chunks});
   AreaWalk walk = {glibc, area->arena, track, area->range.start};
   Addr unfinished = 0;
   for (Addr at = area->first_chunk; at < track.end;) {
      if (UNLIKELY(at > unfinished))
         unfinished = next_unfinished_chunk(&walk, at);
      Chunk chunk = at == unfinished ? (Chunk){CHUNK_BAD} : read_chunk(&track, at);
      if (LIKELY(chunk.kind == CHUNK_IN_USE && at >= walk.doubted_until)) {
         survey_add_block(survey, at + HEADER, chunk.end - at - WORD, area->arena->place);
         at = chunk.end;
      } else {
         at = pass_chunk(&walk, at, chunk);
      }
   }
   survey_add_memory(survey, (Range){walk.stretch, area->range.end});
}
