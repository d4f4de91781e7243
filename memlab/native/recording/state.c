// SPDX-License-Identifier: GPL-2.0-or-later
// The switches, the lock, the private memory and the clock of a recording.

#include "native/recording/state.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <time.h>

#include "common/system/calls.h"
#include "image/runtime/runtime.h"

enum { UNLOCKED, LOCKED, CONTENDED };
enum { PIECE_BYTES = 1 << 20, SPINS = 200 };

typedef struct Piece {
   struct Piece* next;
   SizeT bytes;
} ON_OWN_LINE Piece;

Gate gate;
RecorderState recorder ON_OWN_LINE;

static struct {
   Mutex mutex;
   Piece* pieces;
   UChar *unused, *unused_end;
} ON_OWN_LINE own;

static ULong started_us;

void gate_protect(void)
{
   SYSTEM_CALL(madvise, &gate, sizeof gate, MADV_WIPEONFORK);
}

void gate_set(Bool is_on)
{
   Bool is_plain = is_on && recorder.is_profiling && !recorder.sample_bytes && !recorder.has_scopes &&
      !recorder.logs_events;
   __atomic_store_n(&gate.plain_key, is_plain ? ~recorder.generation : 0, __ATOMIC_SEQ_CST);
   __atomic_store_n(&gate.is_on, is_on, __ATOMIC_SEQ_CST);
}

static Bool mutex_try(Mutex* mutex)
{
   Int expected = UNLOCKED;
   return __atomic_compare_exchange_n(
      &mutex->state, &expected, LOCKED, False, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

void mutex_lock(Mutex* mutex)
{
   for (UInt i = 0; i < SPINS; i++)
      if (__atomic_load_n(&mutex->state, __ATOMIC_RELAXED) == UNLOCKED && mutex_try(mutex))
         return;
   while (__atomic_exchange_n(&mutex->state, CONTENDED, __ATOMIC_ACQUIRE) != UNLOCKED)
      SYSTEM_CALL(futex, &mutex->state, FUTEX_WAIT_PRIVATE, CONTENDED);
}

void mutex_unlock(Mutex* mutex)
{
   if (__atomic_exchange_n(&mutex->state, UNLOCKED, __ATOMIC_RELEASE) == CONTENDED)
      SYSTEM_CALL(futex, &mutex->state, FUTEX_WAKE_PRIVATE, 1);
}

Bool recording_try_lock(void)
{
   return mutex_try(&own.mutex);
}

void recording_lock(void)
{
   mutex_lock(&own.mutex);
}

void recording_unlock(void)
{
   mutex_unlock(&own.mutex);
}

Addr recording_enter(void)
{
   Addr outer = this_thread.hook_sp;
   if (!outer)
      __atomic_store_n(&this_thread.hook_sp, (Addr)__builtin_frame_address(0), __ATOMIC_RELAXED);
   return outer;
}

Addr recording_enter_and_lock(void)
{
   Addr outer = recording_enter();
   recording_lock();
   return outer;
}

void recording_unlock_and_leave(Addr outer_hook)
{
   recording_unlock();
   if (!outer_hook)
      recorder.leave_hook();
}

void recording_lacks_memory(void)
{
   recorder.gap = "memlab ran out of memory, and could not record some blocks";
}

static UChar* map_piece(SizeT bytes)
{
   Piece* piece = runtime_try_map(sizeof(Piece) + bytes);
   if (!piece) {
      recording_lacks_memory();
      return NULL;
   }
   // Most of our tables are sparse, and a huge page would make them resident.
   SYSTEM_CALL(madvise, piece, sizeof(Piece) + bytes, MADV_NOHUGEPAGE);
   *piece = (Piece){own.pieces, sizeof(Piece) + bytes};
   own.pieces = piece;
   return (UChar*)(piece + 1);
}

void* private_take(SizeT bytes)
{
   bytes = (bytes + LINE_BYTES - 1) & -(SizeT)LINE_BYTES;
   if (bytes > PIECE_BYTES / 8)
      return map_piece(bytes);
   if ((SizeT)(own.unused_end - own.unused) < bytes) {
      UChar* piece = map_piece(PIECE_BYTES - sizeof(Piece));
      if (!piece)
         return NULL;
      own.unused = piece;
      own.unused_end = piece + PIECE_BYTES - sizeof(Piece);
   }
   own.unused += bytes;
   return own.unused - bytes;
}

void private_free_all(void)
{
   for (Piece *piece = own.pieces, *next; piece; piece = next) {
      next = piece->next;
      host_unmap(piece, piece->bytes);
   }
   own.pieces = NULL;
   own.unused = own.unused_end = NULL;
}

Bool memory_is_at_hand(SizeT bytes)
{
   bytes += (SizeT)2 * PIECE_BYTES;
   void* trial = runtime_try_map(bytes);
   if (trial)
      host_unmap(trial, bytes);
   return trial != NULL;
}

void** site_index_slot(SiteIndex* index, UInt site)
{
   void*** page = &index->pages[site >> INDEX_PAGE_BITS];
   if (!*page)
      __atomic_store_n(page, private_take(sizeof(void*) << INDEX_PAGE_BITS), __ATOMIC_RELEASE);
   return *page ? &(*page)[site % (1 << INDEX_PAGE_BITS)] : NULL;
}

// Libc reads this clock with no system call, takes no lock for it, and leaves errno alone.
ULong clock_us(void)
{
   struct timespec now;
   clock_gettime(CLOCK_MONOTONIC, &now);
   return (ULong)now.tv_sec * 1000000 + (UInt)now.tv_nsec / 1000 - started_us;
}

void clock_start(void)
{
   started_us += clock_us();
}
