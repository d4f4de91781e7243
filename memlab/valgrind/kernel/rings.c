// SPDX-License-Identifier: GPL-2.0-or-later
// Reads an io_uring's two queues whenever the program enters the kernel for it, and at each search.
//
// The queues are in the program's memory, so the search sees the entries that wait in them. A request's entry
// is soon written over, though, and that of a finished request stays.

#include "kernel/rings.h"

#include "capture/mapping_calls.h"
#include "core/support/word_map.h"
#include "kernel/descriptors.h"

// From the kernel's linux/io_uring.h.
enum {
   SETUP_LONG_SUBMISSIONS = 1 << 10,
   SETUP_LONG_COMPLETIONS = 1 << 11,
   SETUP_NO_INDEX_ARRAY = 1 << 16,
   SETUP_KNOWN_FLAGS = (1 << 14) - 1 + SETUP_NO_INDEX_ARRAY,
   ENTER_REGISTERED_RING = 1 << 4,
   SKIP_COMPLETION = 1 << 6,
   MORE_COMPLETIONS = 1 << 1,
   OFFSET_OF_COMPLETIONS = 0x8000000,
   OFFSET_OF_ENTRIES = 0x10000000,
   SUBMISSION_SIZE = 64,
};

typedef struct {
   UChar operation, flags;
   UShort priority;
   Int fd;
   ULong offset, buffer;
   UInt length, operation_flags;
   ULong data;
} Submission;

typedef struct {
   ULong data;
   Int result;
   UInt flags;
} Completion;

typedef struct {
   UWord count; // of the running requests with this data
   UWord buffer;
} Running;

typedef struct Ring {
   struct vki_io_uring_params layout;
   Addr submissions, completions, entries; // its three mappings. The first two may be one
   UInt next_submission, next_completion;  // the first that memlab has not seen
   WordMap submitted;                      // the data that each entry last had in the queue, by its address
   WordMap running;                        // by data
} Ring;

static VECTOR(Ring*) rings;

static UInt read_index(Addr queue, UInt offset)
{
   UInt index = 0;
   if (queue)
      system_copy_if_readable(queue + offset, &index, sizeof index);
   return index;
}

static Addr submission_at(const Ring* ring, UInt position)
{
   UInt mask = ring->layout.sq_entries - 1;
   UInt index = position & mask;
   if (!(ring->layout.flags & SETUP_NO_INDEX_ARRAY))
      index = read_index(ring->submissions, ring->layout.sq_off.array + index * sizeof(UInt)) & mask;
   return ring->entries +
      (SizeT)index * SUBMISSION_SIZE * (ring->layout.flags & SETUP_LONG_SUBMISSIONS ? 2 : 1);
}

static Addr completion_at(const Ring* ring, UInt position)
{
   SizeT size = sizeof(Completion) * (ring->layout.flags & SETUP_LONG_COMPLETIONS ? 2 : 1);
   return ring->completions + ring->layout.cq_off.cqes + (position & (ring->layout.cq_entries - 1)) * size;
}

// The queue is a ring, so only its last `n_entries` entries have not been written over.
static UInt first_still_there(UInt next, UInt tail, UInt n_entries)
{
   return tail - next > n_entries ? tail - n_entries : next;
}

static void note_submissions(Ring* ring)
{
   UInt tail = read_index(ring->submissions, ring->layout.sq_off.tail);
   for (UInt at = first_still_there(ring->next_submission, tail, ring->layout.sq_entries); at != tail; at++) {
      Submission entry;
      Addr address = submission_at(ring, at);
      if (!system_copy_if_readable(address, &entry, sizeof entry) || !(UWord)entry.data ||
         (entry.flags & SKIP_COMPLETION))
         continue;
      *word_map_slot(&ring->submitted, address) = (UWord)entry.data;
      Running** running = (Running**)word_map_slot(&ring->running, (UWord)entry.data);
      if (!*running)
         *running = VG_(calloc)("memlab.ring", 1, sizeof(Running));
      **running = (Running){(*running)->count + 1, (UWord)entry.buffer};
   }
   ring->next_submission = tail;
}

static void note_completions(Ring* ring)
{
   UInt tail = read_index(ring->completions, ring->layout.cq_off.tail);
   for (UInt at = first_still_there(ring->next_completion, tail, ring->layout.cq_entries); at != tail; at++) {
      Completion entry;
      if (!system_copy_if_readable(completion_at(ring, at), &entry, sizeof entry) ||
         (entry.flags & MORE_COMPLETIONS))
         continue;
      Running* running = (UWord)entry.data ? (Running*)word_map_get(&ring->running, (UWord)entry.data) : NULL;
      if (running && --running->count == 0) {
         VG_(free)(running);
         word_map_remove(&ring->running, (UWord)entry.data);
      }
   }
   ring->next_completion = tail;
}

static Bool is_mapped(const Ring* ring)
{
   return ring->submissions && ring->completions && ring->entries;
}

static void catch_up(Ring* ring)
{
   if (is_mapped(ring)) {
      note_submissions(ring);
      note_completions(ring);
   }
}

// A registered ring goes by a number that is no descriptor.
static void on_enter(const UWord* arguments)
{
   vector_for_each (ring, &rings)
      if ((arguments[3] & ENTER_REGISTERED_RING) || *ring == descriptors_ring(arguments[0]))
         catch_up(*ring);
}

void rings_before_syscall(UInt number, const UWord* arguments)
{
   if (number == __NR_io_uring_enter)
      on_enter(arguments);
}

static void set_up(UInt fd, Addr parameters)
{
   Ring ring = {{0}};
   if (!system_copy_if_readable(parameters, &ring.layout, sizeof ring.layout) ||
      (ring.layout.flags & ~SETUP_KNOWN_FLAGS))
      return;
   Ring* kept = VG_(malloc)("memlab.ring", sizeof ring);
   *kept = ring;
   descriptors_set_ring(fd, kept);
   vector_push(&rings, kept);
}

static void note_mapping(Ring* ring, ULong offset, Addr start)
{
   if (offset == 0)
      ring->submissions = start;
   if (offset == OFFSET_OF_COMPLETIONS || (offset == 0 && !ring->completions))
      ring->completions = start;
   if (offset == OFFSET_OF_ENTRIES)
      ring->entries = start;
}

static void note_unmapping(Addr start, SizeT length)
{
   vector_for_each (item, &rings) {
      Ring* ring = *item;
      if (ring->submissions - start < length || ring->completions - start < length ||
         ring->entries - start < length)
         ring->submissions = ring->completions = ring->entries = 0;
   }
}

void rings_after_syscall(UInt number, const UWord* arguments, UWord result)
{
   enum { MMAP_OFFSET_UNIT = sizeof(Addr) == 4 ? 4096 : 1 };
   if (number == __NR_io_uring_setup)
      set_up(result, arguments[1]);
   else if (number == __NR_io_uring_enter)
      on_enter(arguments);
   else if (number == __NR_munmap)
      note_unmapping(arguments[0], arguments[1]);
   else if (number == MMAP_NUMBER && !(arguments[3] & VKI_MAP_ANONYMOUS) && descriptors_ring(arguments[4]))
      note_mapping(descriptors_ring(arguments[4]), (ULong)arguments[5] * MMAP_OFFSET_UNIT, result);
}

void rings_end(Ring* ring)
{
   for (SizeT i = 0; i < ring->running.capacity; i++)
      if (ring->running.entries[i].key)
         VG_(free)((void*)ring->running.entries[i].value);
   word_map_free(&ring->running);
   word_map_free(&ring->submitted);
   for (SizeT i = rings.count; i-- > 0;)
      if (rings.items[i] == ring)
         rings.items[i] = rings.items[--rings.count];
   VG_(free)(ring);
}

void rings_for_each_held(HeldVisitor visit)
{
   static const Keeper keeper = {HEURISTIC_KERNEL, "io_uring requests"};
   vector_for_each (item, &rings) {
      Ring* ring = *item;
      for (SizeT i = 0; i < ring->running.capacity; i++) {
         const WordMapEntry* entry = &ring->running.entries[i];
         if (entry->key) {
            visit(&keeper, entry->key);
            visit(&keeper, ((const Running*)entry->value)->buffer);
         }
      }
      if (!is_mapped(ring))
         continue;
      // The program has yet to take these, and a request may finish in the middle of the search.
      UInt head = read_index(ring->completions, ring->layout.cq_off.head);
      UInt tail = read_index(ring->completions, ring->layout.cq_off.tail);
      Completion waiting;
      for (UInt at = first_still_there(head, tail, ring->layout.cq_entries); at != tail; at++)
         if (system_copy_if_readable(completion_at(ring, at), &waiting, sizeof waiting))
            visit(&keeper, (UWord)waiting.data);
   }
}

// An entry that has been submitted is spent, and must not hold a block. An entry that the program has filled
// in but not yet queued still counts.
static void collect_spent_entries(const Ring* ring, RangeMap* spent)
{
   for (SizeT i = 0; i < ring->submitted.capacity; i++) {
      const WordMapEntry* known = &ring->submitted.entries[i];
      Submission entry;
      if (known->key && system_copy_if_readable(known->key, &entry, sizeof entry) &&
         (UWord)entry.data == known->value)
         range_map_add(spent, known->key, known->key + SUBMISSION_SIZE);
   }
}

void rings_collect_spent(RangeMap* spent)
{
   vector_for_each (item, &rings) {
      Ring* ring = *item;
      if (!is_mapped(ring))
         continue;
      catch_up(ring);
      range_map_add(spent, completion_at(ring, 0),
         completion_at(ring, ring->layout.cq_entries - 1) + sizeof(Completion));
      collect_spent_entries(ring, spent);
   }
}
