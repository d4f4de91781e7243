// SPDX-License-Identifier: GPL-2.0-or-later
// A call's arguments tell which pages it may bring in, and the kernel is then asked which it did.

#include "residency/kernel_touches.h"

#include "capture/kernel_accesses.h"
#include "residency/faults.h"

#include "pub_tool_aspacehl.h"
#include "pub_tool_aspacemgr.h"
#include "pub_tool_threadstate.h"

// These hold on every CPU that memlab supports.
enum { ADVICE_DONT_FORK = 10, ADVICE_DO_FORK = 11, ADVICE_WIPE_ON_FORK = 18, ADVICE_KEEP_ON_FORK = 19 };
enum { ADVICE_PAGE_OUT = 21, ADVICE_POPULATE_READ = 22, ADVICE_POPULATE_WRITE = 23 };
enum { LOCK_CURRENT = 1, LOCK_FUTURE = 2, LOCK_ALL_ON_FAULT = 4, LOCK_ON_FAULT = 1 };

typedef VECTOR(Range) Ranges;

static Ranges* offered; // by thread: the buffers of its present call that have untouched pages
static RangeMap kept_from_children;
static Bool locks_new_mappings;

// A call may fail, read only a part, or like a write to /dev/null read nothing.
static void on_offered_to_kernel(ThreadId tid, Addr start, SizeT length)
{
   if (!VG_(am_is_valid_for_client)(start, length, VKI_PROT_READ))
      return;
   Addr page = VG_PGROUNDDN(start);
   while (page < start + length && faults_state_of(page) != PAGE_ABSENT)
      page += VKI_PAGE_SIZE;
   if (page < start + length)
      vector_push(&offered[tid], (Range){page, start + length});
}

void kernel_touches_start(void)
{
   offered = VG_(calloc)("memlab.offered", VG_N_THREADS, sizeof(Ranges));
   kernel_accesses_subscribe(&(KernelListener){.offered = on_offered_to_kernel});
}

static void take_advice(ThreadId tid, Addr start, Addr end, UWord advice)
{
   if (advice == ADVICE_POPULATE_READ || advice == ADVICE_POPULATE_WRITE)
      faults_touch_resident(tid, start, end, advice == ADVICE_POPULATE_READ ? PAGE_READ_ONLY : PAGE_WRITABLE);
   else if (advice == ADVICE_PAGE_OUT)
      faults_release_evicted(start, end);
   else if (advice == ADVICE_DONT_FORK || advice == ADVICE_WIPE_ON_FORK)
      range_map_add(&kept_from_children, start, end);
   else if (advice == ADVICE_DO_FORK || advice == ADVICE_KEEP_ON_FORK)
      range_map_cut(&kept_from_children, start, end, NULL, NULL);
}

static void lock_all(ThreadId tid, UWord flags)
{
   locks_new_mappings = (flags & (LOCK_FUTURE | LOCK_ALL_ON_FAULT)) == LOCK_FUTURE;
   if ((flags & (LOCK_CURRENT | LOCK_ALL_ON_FAULT)) != LOCK_CURRENT)
      return;
   Int count;
   Addr* starts = VG_(get_segment_starts)(SkFileC | SkAnonC | SkShmC, &count);
   for (Int i = 0; i < count; i++)
      faults_touch_resident(tid, starts[i], VG_(am_find_nsegment)(starts[i])->end + 1, PAGE_WRITABLE);
   VG_(free)(starts);
}

// Valgrind carries out vfork as a fork, but natively it copies no pages.
static Bool copies_memory(UInt number, const UWord* arguments)
{
#ifdef __NR_fork
   if (number == __NR_fork)
      return True;
#endif
   return number == __NR_clone && !(arguments[0] & VKI_CLONE_VM);
}

static void after_fork(Bool is_child)
{
   faults_after_fork(is_child);
   if (!is_child)
      return;
   locks_new_mappings = False;
   range_map_for_each (range, &kept_from_children)
      faults_release(range->start, range->end);
}

static Bool locks_pages(UInt number, const UWord* arguments)
{
#ifdef __NR_mlock2
   if (number == __NR_mlock2)
      return !(arguments[2] & LOCK_ON_FAULT);
#endif
   return number == __NR_mlock;
}

// The kernel fills a locked mapping as it is made, and as it grows.
static void follow_mapping(ThreadId tid, const MappingChange* change)
{
   if (change->action == PAGES_MAPPED || change->action == PAGES_UNMAPPED)
      range_map_cut(&kept_from_children, change->start, change->end, NULL, NULL);
   if (change->action == PAGES_MAPPED && locks_new_mappings)
      faults_touch_resident(tid, change->start, change->end, PAGE_WRITABLE);
   if (change->action == PAGES_MOVED && !change->is_file)
      faults_touch_resident(
         tid, change->start + (change->old_end - change->old_start), change->end, PAGE_WRITABLE);
}

void kernel_touches_after_syscall(ThreadId tid, UInt number, const UWord* arguments, SysRes result)
{
   vector_for_each (buffer, &offered[tid])
      faults_touch_resident(tid, buffer->start, buffer->end, PAGE_READ_ONLY);
   offered[tid].count = 0;
   if (sr_isError(result))
      return;
   MappingChange change;
   if (mapping_calls_decode_pages(number, arguments, result, &change))
      follow_mapping(tid, &change);
   else if (number == __NR_madvise && arguments[1] > 0)
      take_advice(tid, arguments[0], VG_PGROUNDUP(arguments[0] + arguments[1]), arguments[2]);
   else if (locks_pages(number, arguments))
      faults_touch_resident(tid, arguments[0], arguments[0] + arguments[1], PAGE_WRITABLE);
   else if (number == __NR_mlockall || number == __NR_munlockall)
      lock_all(tid, number == __NR_mlockall ? arguments[0] : 0);
   else if (copies_memory(number, arguments))
      after_fork(sr_Res(result) == 0);
}
