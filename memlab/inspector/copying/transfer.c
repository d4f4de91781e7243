// SPDX-License-Identifier: GPL-2.0-or-later
// Moves the bytes. process_vm_readv is the faster way, but it pins pages, and the kernel then gives the
// process a copy of its own of each page that it shares with a forked relative. Those pages go through the
// `mem` file.

#include "inspector/copying/transfer.h"

#include <pthread.h>
#include <sched.h>
#include <sys/uio.h>
#include <unistd.h>

#include "inspector/copying/mirrors.h"
#include "inspector/copying/room.h"

enum { PIECE_BYTES = 256 << 10, PIECES_AT_ONCE = 16, BYTES_FOR_A_WORKER = 16 << 20, MOST_WORKERS = 8 };

typedef struct {
   const Target* target;
   Int memory;
   const Survey* survey;
   VECTOR(Run) pieces;
   SizeT next_piece;
   pthread_mutex_t lock; // of `unread`
   Ranges unread;
} Transfer;

static void read_from_file(Transfer* transfer, const Run* piece)
{
   UChar* bytes = run_bytes(transfer->survey, piece);
   for (Addr at = piece->start; at < piece->end;) {
      ssize_t got = pread(transfer->memory, bytes + (at - piece->start), piece->end - at, (off_t)at);
      if (got <= 0) {
         got = (ssize_t)transfer->target->page_size;
         pthread_mutex_lock(&transfer->lock);
         vector_push(&transfer->unread, (Range){at, at + got});
         pthread_mutex_unlock(&transfer->lock);
      }
      at += got;
   }
}

static void read_pieces(Transfer* transfer, const Run* pieces, SizeT count)
{
   struct iovec here[PIECES_AT_ONCE] = {0};
   struct iovec there[PIECES_AT_ONCE] = {0};
   SizeT n_own = 0;
   SizeT own_bytes = 0;
   for (const Run* piece = pieces; piece < pieces + count; piece++) {
      if (piece->kind != PAGE_OWN)
         continue;
      here[n_own] = (struct iovec){run_bytes(transfer->survey, piece), piece->end - piece->start};
      there[n_own++] = (struct iovec){(void*)piece->start, piece->end - piece->start};
      own_bytes += piece->end - piece->start;
   }
   Bool has_own =
      process_vm_readv(transfer->target->task, here, n_own, there, n_own, 0) == (ssize_t)own_bytes;
   for (const Run* piece = pieces; piece < pieces + count; piece++)
      if (piece->kind != PAGE_OWN || !has_own)
         read_from_file(transfer, piece);
}

static void* work(void* context)
{
   Transfer* transfer = context;
   SizeT count = transfer->pieces.count;
   for (SizeT first;
        (first = __atomic_fetch_add(&transfer->next_piece, PIECES_AT_ONCE, __ATOMIC_RELAXED)) < count;)
      read_pieces(transfer, transfer->pieces.items + first, MIN_OF(count - first, PIECES_AT_ONCE));
   return NULL;
}

static SizeT count_workers(const Survey* survey)
{
   cpu_set_t allowed;
   SizeT n_cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : MOST_WORKERS;
   return MIN_OF(MIN_OF(n_cpus, MOST_WORKERS), survey->bytes_in_pause / BYTES_FOR_A_WORKER + 1);
}

Ranges transfer_paused(const Target* target, Int memory, const Survey* survey)
{
   Transfer transfer = {target, memory, survey, .lock = PTHREAD_MUTEX_INITIALIZER};
   vector_for_each (run, &survey->runs) {
      for (Run piece = *run; run->time == COPY_IN_PAUSE && piece.start < run->end; piece.start = piece.end) {
         piece.end = MIN_OF(run->end, piece.start + PIECE_BYTES);
         vector_push(&transfer.pieces, piece);
      }
   }
   pthread_t helpers[MOST_WORKERS];
   SizeT n_helpers = 0;
   for (SizeT i = count_workers(survey); i > 1; i--)
      n_helpers += pthread_create(&helpers[n_helpers], NULL, work, &transfer) == 0;
   work(&transfer);
   while (n_helpers > 0)
      pthread_join(helpers[--n_helpers], NULL);
   vector_free(&transfer.pieces);
   return transfer.unread;
}

static Bool is_inside(const Ranges* ranges, Addr address)
{
   SizeT low = 0;
   for (SizeT high = ranges->count; low < high;) {
      SizeT middle = low + (high - low) / 2;
      if (address >= ranges->items[middle].end)
         low = middle + 1;
      else
         high = middle;
   }
   return low < ranges->count && address >= ranges->items[low].start;
}

static Bool points_into(const Ranges* ranges, const UWord* words, SizeT count)
{
   Addr lowest = ranges->items[0].start;
   SizeT extent = ranges->items[ranges->count - 1].end - lowest;
   for (SizeT i = 0; i < count; i++)
      if (words[i] - lowest < extent && is_inside(ranges, words[i]))
         return True;
   return False;
}

static Ranges where_blocks_can_be(const Survey* survey)
{
   Ranges ranges = {0};
   vector_for_each (mapping, &survey->mappings) {
      const Region* region = &mapping->region;
      if (region->is_writable && !region->is_shared && !mapping->is_of_object)
         vector_push(&ranges, (Range){region->start, region->end});
   }
   return ranges;
}

void transfer_shared(const Target* target, Int memory, Survey* survey)
{
   SizeT page_size = target->page_size;
   Ranges heaps = where_blocks_can_be(survey);
   ULong allowance = room_left() / 4;
   UChar* buffer = host_alloc(PIECE_BYTES);
   vector_for_each (run, &survey->runs) {
      Region* region = &survey->mappings.items[run->mapping].region;
      for (Addr at = run->start; run->time == COPY_AFTERWARDS && heaps.count && at < run->end;
           at += PIECE_BYTES) {
         ssize_t got = pread(memory, buffer, MIN_OF(run->end - at, PIECE_BYTES), (off_t)at);
         for (SizeT offset = 0; (ssize_t)offset < got; offset += page_size) {
            if (!points_into(&heaps, (const UWord*)(buffer + offset), page_size / sizeof(UWord)))
               continue;
            Bool fits = allowance >= page_size;
            if (fits) {
               memcpy(run_bytes(survey, run) + (at - run->start) + offset, buffer + offset, page_size);
               allowance -= page_size;
            }
            region_mark_pages(
               region, page_size, at + offset, at + offset + page_size, fits ? PAGE_AT_HAND : PAGE_MISSING);
         }
      }
   }
   host_free(buffer);
   vector_free(&heaps);
}
