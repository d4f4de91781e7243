// SPDX-License-Identifier: GPL-2.0-or-later
// Tells of the memory that the program maps for itself, as a garbage collector does, and that malloc's
// figures therefore lack.
//
// Only the system calls are followed. The kernel is asked which pages are in memory for each profile, and now
// and then just before the program gives pages back, which is how the peak is found.

#include "capture/mapping_calls.h"
#include "core/writers/json.h"
#include "output/reports.h"
#include "platform/internals.h"
#include "platform/kernel.h"
#include "residency/mapping_census.h"
#include "scanning/scanning.h"
#include "setup/feature.h"
#include "setup/options.h"
#include "symbols/contexts.h"
#include "symbols/symbols.h"
#include "watch/track.h"

#include "pub_tool_aspacemgr.h"

// The mappings are reported only if their peak reaches this size, and also this fraction of malloc's peak.
enum { NOTABLE_BYTES = 4 << 20, NOTABLE_PART_OF_HEAP = 4 };

// A census is repeated only if the peak may have grown by this part. That bounds both its cost and its error.
enum { PEAK_STEP_PART = 16 };

// While censuses find no new peak, it takes twice as many faults each time to cause the next, up to a limit.
enum { MAX_DOUBLINGS = 8 };

enum { STACKS_IN_LOG = 3, SMALLEST_PART_IN_LOG = 50 };

static Heap heap; // only for its sites: no report lists it
static MappingKind by_mmap = {{"mmap"}}, by_mremap = {{"mremap"}}, by_break = {{"brk"}};
static RangeMap mappings; // to their Site
static ULong mapped_bytes;
static Addr program_break;

static MappingCensus now, peak;
static struct vki_rusage usage_at_census;
static UInt n_doublings;
static ULong released_unchecked; // since the kernel was last asked for its counts

static struct vki_rusage kernel_usage(void)
{
   struct vki_rusage usage = {0};
   KERNEL(getrusage, VKI_RUSAGE_SELF, &usage);
   return usage;
}

static void take_census(void)
{
   vector_free(&now.sites);
   now = mapping_census_take(&mappings);
   usage_at_census = kernel_usage();
   Bool has_grown = now.resident > peak.resident + peak.resident / PEAK_STEP_PART / 2;
   n_doublings = has_grown ? 0 : MIN_OF(n_doublings + 1, MAX_DOUBLINGS);
   if (now.resident < peak.resident)
      return;
   peak.resident = now.resident;
   peak.sites.count = 0;
   vector_for_each (share, &now.sites)
      vector_push(&peak.sites, *share);
}

static Bool may_be_at_new_peak(SizeT released)
{
   ULong step = MAX_OF(peak.resident, NOTABLE_BYTES) / PEAK_STEP_PART;
   ULong wanted = MAX_OF(peak.resident + step, NOTABLE_BYTES);
   released_unchecked += released;
   if (mapped_bytes < wanted || released_unchecked < step / 4)
      return False;
   released_unchecked = 0;
   // A huge page takes only one fault, but it shows in the process's highest RSS.
   struct vki_rusage usage = kernel_usage();
   ULong faulted = (ULong)(usage.ru_minflt - usage_at_census.ru_minflt) * VKI_PAGE_SIZE;
   return now.resident + (faulted >> n_doublings) >= wanted ||
      (ULong)(usage.ru_maxrss - usage_at_census.ru_maxrss) * 1024 >= step;
}

// The most that the call can take out of memory.
static SizeT bytes_released(UInt number, const UWord* arguments)
{
   if (number == __NR_brk)
      return arguments[0] && arguments[0] < program_break ? program_break - arguments[0] : 0;
   Bool releases = number == __NR_munmap || number == __NR_madvise ||
      (number == __NR_mremap && arguments[2] < arguments[1]) ||
      (number == MMAP_NUMBER && (arguments[3] & VKI_MAP_FIXED));
   return releases && range_map_overlaps(&mappings, arguments[0], arguments[0] + arguments[1]) ? arguments[1]
                                                                                               : 0;
}

static void before_syscall(ThreadId tid, UInt number, const UWord* arguments)
{
   SizeT released = bytes_released(number, arguments);
   if (released > 0 && may_be_at_new_peak(released))
      take_census();
}

static void subtract(const Range* piece, void* context)
{
   mapped_bytes -= piece->end - piece->start;
}

static void forget(Addr start, Addr end)
{
   if (start < end)
      range_map_cut(&mappings, start, end, subtract, NULL);
}

static void add(ThreadId tid, MappingKind* kind, Addr start, Addr end)
{
   if (start >= end || range_map_overlaps(&program_allocator.pages, start, end))
      return;
   range_map_set(&mappings, start, end, (UWord)mapping_calls_site(tid, &heap, kind));
   mapped_bytes += end - start;
}

// The loader maps a library's zeroed variables right after its data.
static Bool is_static_data(const MappingChange* change)
{
   const NSegment* before = change->is_fixed ? VG_(am_find_nsegment)(change->start - 1) : NULL;
   return before && before->kind == SkFileC && before->hasW && !range_map_find(&mappings, change->start);
}

static void follow_break(ThreadId tid, Addr new_break)
{
   Addr old_break = MAX_OF(program_break, VG_(brk_base));
   program_break = new_break;
   forget(VG_PGROUNDUP(new_break), VG_PGROUNDUP(old_break));
   add(tid, &by_break, VG_PGROUNDUP(old_break), VG_PGROUNDUP(new_break));
}

static void after_syscall(ThreadId tid, UInt number, const UWord* arguments, SysRes result)
{
   MappingChange change;
   if (number == __NR_brk)
      follow_break(tid, sr_Res(result));
   if (!mapping_calls_decode_pages(number, arguments, result, &change))
      return;
   Bool is_own = False;
   if (change.action == PAGES_MOVED) {
      is_own = range_map_find(&mappings, change.old_start) != NULL;
      forget(change.old_start, change.old_end);
   } else if (change.action == PAGES_MAPPED) {
      is_own = !change.is_file && !change.is_stack && !is_static_data(&change);
   } else if (change.action != PAGES_UNMAPPED) {
      return;
   }
   forget(change.start, change.end);
   if (is_own)
      add(tid, change.action == PAGES_MOVED ? &by_mremap : &by_mmap, change.start, change.end);
}

static void in_forked_child(ThreadId tid)
{
   peak.resident = peak.sites.count = n_doublings = 0;
   usage_at_census = (struct vki_rusage){0};
}

static void before_profile(const ProfileContents* contents)
{
   if (MAX_OF(mapped_bytes, peak.resident) >= NOTABLE_BYTES)
      take_census();
}

static Bool is_notable(void)
{
   return peak.resident >= MAX_OF(NOTABLE_BYTES, ledger.main_heap.peak.live.bytes / NOTABLE_PART_OF_HEAP);
}

static void write_census(Json* json, const HChar* key, const MappingCensus* census)
{
   FrameIds frames = {0};
   json_open(json, key, '{');
   json_number(json, "resident", census->resident);
   json_open(json, "stacks", '[');
   vector_for_each (share, &census->sites) {
      json_open(json, NULL, '{');
      json_flag(json, "truncated", stack_for_profile(&all_symbols, share->site, &frames));
      json_open(json, "frames", '[');
      vector_for_each (id, &frames)
         json_number(json, NULL, *id);
      json_close(json, ']');
      json_string(json, "allocator", share->site->callee->name);
      json_number(json, "mapped", share->mapped);
      json_number(json, "resident", share->resident);
      json_close(json, '}');
   }
   json_close(json, ']');
   json_close(json, '}');
   vector_free(&frames);
}

static void write_profile_fields(Json* json, const ProfileContents* contents)
{
   if (!is_notable())
      return;
   json_open(json, "own_mappings", '{');
   write_census(json, "now", &now);
   write_census(json, "peak", &peak);
   json_close(json, '}');
}

static void finish(const ProfileContents* contents)
{
   if (!is_notable() || !options_allow_remarks())
      return;
   VG_(umsg)("ANONYMOUS MAPPINGS, which the heap summary does not include:\n");
   VG_(umsg)("   in memory at exit: %'llu bytes\n", now.resident);
   VG_(umsg)("       at their peak: %'llu bytes\n\n", peak.resident);
   for (SizeT i = 0; i < MIN_OF(peak.sites.count, STACKS_IN_LOG); i++) {
      const MappedBySite* share = &peak.sites.items[i];
      if (i > 0 && share->resident < peak.resident / SMALLEST_PART_IN_LOG)
         break;
      VG_(umsg)("%'llu bytes were in memory at the peak, of %'llu mapped\n", share->resident, share->mapped);
      VG_(pp_ExeContext)(site_context(share->site));
      VG_(umsg)("\n");
   }
   VG_(umsg)("To profile the mappings and check them for leaks, rerun with: --track=mmap\n\n");
}

// With either of these options, the mappings are a heap in the reports already.
static Bool start(void)
{
   return !track_includes(TRACK_MMAP) && !options.pages_as_heap;
}

const Feature own_mappings_feature = {
   .start = start,
   .before_syscall = before_syscall,
   .after_syscall = after_syscall,
   .in_forked_child = in_forked_child,
   .before_profile = before_profile,
   .write_profile_fields = write_profile_fields,
   .finish = finish,
};
