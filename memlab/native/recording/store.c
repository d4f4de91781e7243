// SPDX-License-Identifier: GPL-2.0-or-later
// The memory of the tables.
//
// The program has no descriptor of the file, so each new segment is made by growing a small mapping of its
// first pages. A store to a page for which the disk has no room would raise SIGBUS. So the kernel writes to
// each page first, which gives an error instead, and the tables then go on in private memory.

#include "native/recording/store.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/system/calls.h"
#include "image/runtime/runtime.h"

enum {
   MAX_SEGMENTS = 2047,
   STEP_BYTES = 64 << 10, // a multiple of any page size
   LEAST_PAGE_BYTES = 4096,
   READ_AHEAD_BYTES = 2048,
};

static struct {
   UChar* segments[MAX_SEGMENTS];
   UInt n_segments;
   SizeT used, taken;
   SizeT backed;        // the disk has room for the tables up to here
   UChar* next_in_file; // maps the first step of the next segment; NULL if new records are private
   Bool is_in_file;
} store;

static UChar* map_at(void* address, SizeT bytes, Int flags, Int fd, SizeT offset)
{
   flags |= address ? MAP_FIXED : 0;
#ifdef __NR_mmap2
   long result = SYSTEM_CALL(mmap2, address, bytes, PROT_READ | PROT_WRITE, flags, fd, offset / 4096);
#else
   long result = SYSTEM_CALL(mmap, address, bytes, PROT_READ | PROT_WRITE, flags, fd, offset);
#endif
   return system_call_failed(result) ? NULL : (UChar*)result;
}

static Bool make_private(UChar* address, SizeT bytes)
{
   return map_at(address, bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != NULL;
}

static UChar* at_offset(SizeT offset)
{
   return store.segments[offset / SEGMENT_BYTES] + offset % SEGMENT_BYTES;
}

static void set_next_in_file(UChar* next)
{
   if (store.next_in_file)
      runtime_disclaim(store.next_in_file);
   if (next)
      runtime_claim(next, STEP_BYTES);
   store.next_in_file = next;
}

static void stop_growing_file(void)
{
   if (store.next_in_file)
      SYSTEM_CALL(munmap, store.next_in_file, STEP_BYTES);
   set_next_in_file(NULL);
}

static void cut_file(void)
{
   recorder.header->is_cut = True;
   stop_growing_file();
}

static UChar* map_segment(void)
{
   if (store.next_in_file) {
      long grown =
         SYSTEM_CALL(mremap, store.next_in_file, STEP_BYTES, SEGMENT_BYTES + STEP_BYTES, MREMAP_MAYMOVE);
      if (!system_call_failed(grown)) {
         set_next_in_file((UChar*)grown + SEGMENT_BYTES);
         runtime_claim((UChar*)grown, SEGMENT_BYTES);
         return (UChar*)grown;
      }
      cut_file();
   }
   return runtime_try_map(SEGMENT_BYTES);
}

static Bool add_segment(void)
{
   UChar* segment = store.n_segments < MAX_SEGMENTS ? map_segment() : NULL;
   if (!segment)
      return False;
   store.backed = (SizeT)store.n_segments * SEGMENT_BYTES;
   store.segments[store.n_segments++] = segment;
   return True;
}

static Bool disk_has_room(UChar* step)
{
   for (UChar* page = step; page < step + STEP_BYTES; page += LEAST_PAGE_BYTES) {
      if (SYSTEM_CALL(rt_sigprocmask, SIG_BLOCK, NULL, page, sizeof(ULong)) != 0)
         return False;
      *(ULong*)page = 0;
   }
   return True;
}

static Bool back_up_to(SizeT end)
{
   for (; store.next_in_file && store.backed < end; store.backed += STEP_BYTES) {
      if (disk_has_room(at_offset(store.backed)))
         continue;
      if (!make_private(at_offset(store.backed), SEGMENT_BYTES - store.backed % SEGMENT_BYTES))
         return False;
      cut_file();
   }
   return True;
}

void* store_take(Record record, SizeT bytes)
{
   record.n_lines = (bytes + LINE_BYTES - 1) / LINE_BYTES;
   bytes = (SizeT)record.n_lines * LINE_BYTES;
   SizeT mapped = (SizeT)store.n_segments * SEGMENT_BYTES;
   SizeT start = store.used + bytes <= mapped ? store.used : mapped;
   // No record is as long as a step, so the end that a segment leaves unused has room on the disk too.
   if ((start == mapped && !add_segment()) || !back_up_to(start + bytes)) {
      recording_lacks_memory();
      return NULL;
   }
   store.taken = start + bytes;
   Record* place = (Record*)at_offset(start);
   *place = record;
   return place;
}

void store_commit(void)
{
   __atomic_store_n(&store.used, store.taken, __ATOMIC_RELEASE);
   if (!recorder.header->is_cut)
      __atomic_store_n(&recorder.header->used, store.taken, __ATOMIC_RELEASE);
}

Bool store_start(void)
{
   if (!add_segment())
      return False;
   recorder.header = (TablesHeader*)store.segments[0];
   memcpy(recorder.header->magic, TABLES_MAGIC, sizeof TABLES_MAGIC);
   recorder.header->word_bytes = sizeof(Addr);
   store.taken = FIRST_RECORD;
   store_commit();
   return True;
}

void store_free(void)
{
   stop_growing_file();
   while (store.n_segments > 0)
      host_unmap(store.segments[--store.n_segments], SEGMENT_BYTES);
   store.used = 0;
   store.is_in_file = False;
   recorder.header = NULL;
}

SizeT store_used(void)
{
   return __atomic_load_n(&store.used, __ATOMIC_ACQUIRE);
}

static SizeT filled_part(UInt segment, SizeT used)
{
   SizeT start = (SizeT)segment * SEGMENT_BYTES;
   return MIN_OF(used - start, SEGMENT_BYTES);
}

Record* store_next(SizeT* after)
{
   for (SizeT at = MAX_OF(*after, FIRST_RECORD); at < store_used();) {
      Record* record = (Record*)at_offset(at);
      if (record->kind != RECORD_NONE) {
         __builtin_prefetch((const UChar*)record + READ_AHEAD_BYTES);
         *after = at + (SizeT)record->n_lines * LINE_BYTES;
         return record;
      }
      at += SEGMENT_BYTES - at % SEGMENT_BYTES;
   }
   return NULL;
}

void store_copy(void* into, SizeT used)
{
   for (UInt i = 0; (SizeT)i * SEGMENT_BYTES < used; i++)
      memcpy((UChar*)into + (SizeT)i * SEGMENT_BYTES, store.segments[i], filled_part(i, used));
   ((TablesHeader*)into)->used = used;
   ((TablesHeader*)into)->is_cut = False;
}

// Going past the limit would raise SIGXFSZ.
static SizeT largest_file(void)
{
   struct rlimit limit = {0};
   getrlimit(RLIMIT_FSIZE, &limit);
   return MIN_OF(limit.rlim_cur, (SizeT)MAX_SEGMENTS * SEGMENT_BYTES) & -(SizeT)STEP_BYTES;
}

static Bool write_file(Int fd, SizeT bytes)
{
   if (largest_file() < bytes || SYSTEM_CALL(ftruncate, fd, largest_file()) != 0 ||
      SYSTEM_CALL(lseek, fd, 0, SEEK_SET) != 0)
      return False;
   for (SizeT at = 0; at < bytes; at += STEP_BYTES)
      if (SYSTEM_CALL(write, fd, at_offset(at), STEP_BYTES) != STEP_BYTES)
         return False;
   return True;
}

Bool store_move_to_file(Int fd)
{
   SizeT backed = (store.used + STEP_BYTES - 1) & -(SizeT)STEP_BYTES;
   if (store.is_in_file || !write_file(fd, backed))
      return False;
   UChar* next = map_at(NULL, STEP_BYTES, MAP_SHARED, fd, (SizeT)store.n_segments * SEGMENT_BYTES);
   if (!next)
      return False;
   set_next_in_file(next);
   store.backed = backed;
   store.is_in_file = True;
   for (UInt i = 0; i < store.n_segments; i++) {
      UChar* mapped = map_at(store.segments[i], SEGMENT_BYTES, MAP_SHARED, fd, (SizeT)i * SEGMENT_BYTES);
      if (!mapped) {
         cut_file();
         break;
      }
   }
   return True;
}

Bool store_is_in_file(void)
{
   return store.is_in_file;
}

Bool store_leave_file(const UChar* copy, SizeT used)
{
   stop_growing_file();
   store.is_in_file = False;
   for (UInt i = 0; i < store.n_segments; i++) {
      if (!make_private(store.segments[i], SEGMENT_BYTES))
         return False;
      if ((SizeT)i * SEGMENT_BYTES < used)
         memcpy(store.segments[i], copy + (SizeT)i * SEGMENT_BYTES, filled_part(i, used));
   }
   return True;
}
