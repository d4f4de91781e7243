// SPDX-License-Identifier: GPL-2.0-or-later
// Tells the allocator's memory from the program's by who mapped it.

#include "observation/allocator_memory.h"

#include "capture/unwind.h"
#include "interception/interception.h"
#include "interception/tcmalloc.h"
#include "platform/internals.h"
#include "scanning/scanning.h"

// How far below a system call the allocator's entry point may be.
enum { ALLOCATOR_DEPTH = 24 };

// glibc's arena has a pair of links for each bin, after its fast bins, its top chunk and its last remainder.
enum { GLIBC_BINS = 127, GLIBC_FAST_BINS = 11 };

static RangeMap entry_point_code;
static RangeMap vendor_code;
static WordMap searched_files; // by inode

static void forget_code(Addr start, Addr end)
{
   range_map_cut(&entry_point_code, start, end, NULL, NULL);
   range_map_cut(&vendor_code, start, end, NULL, NULL);
}

void allocator_memory_start(void)
{
   program_allocator.is_running = True;
   objects_subscribe(NULL, forget_code);
}

void allocator_memory_note_function(const FunctionSymbol* symbol, Bool is_in_vendor_library)
{
   range_map_add(&entry_point_code, symbol->start, symbol->start + symbol->size);
   const NSegment* code = VG_(am_find_nsegment)(symbol->start);
   if (is_in_vendor_library && code)
      range_map_add(&vendor_code, code->start, code->end + 1);
}

// An allocator also maps memory at start-up, in threads of its own, and for a thread's first free.
static Bool is_allocators_code(UnwindRegs caller)
{
   const HChar* name;
   if (range_map_find(&vendor_code, caller.ip))
      return True;
   const Walk* walk = unwind_walk(caller, ALLOCATOR_DEPTH);
   for (UInt i = 0; i < walk->n_ips; i++)
      if (range_map_find(&entry_point_code, walk->ips[i]))
         return True;
   return interception.has_vendor_allocator &&
      VG_(get_fnname)(VG_(current_DiEpoch)(), caller.ip, &name) &&
         (VG_(strstr)(name, "pages_map") ||
            VG_(strstr)(name, "unix_mmap") || VG_(strstr)(name, "SysAllocator::Alloc"));
}

// An empty bin's two links point at where its own chunk header would be.
static Bool are_empty_bins(const Addr* words)
{
   for (const Addr* bin = words; bin < words + 2 * (SizeT)GLIBC_BINS; bin += 2)
      if (bin[0] != (Addr)(bin - 2) || bin[1] != bin[0])
         return False;
   return True;
}

static void find_glibc_arena(Addr start, Addr end, void* context)
{
   const Addr* first = (const Addr*)start + 2;
   for (const Addr* bins = first; bins + 2 * (SizeT)GLIBC_BINS <= (const Addr*)end; bins++) {
      if (!are_empty_bins(bins))
         continue;
      const Addr* arena = bins - 2;
      while (arena > first && bins - 2 - arena < GLIBC_FAST_BINS && arena[-1] == 0)
         arena--;
      range_map_add(&program_allocator.state, (Addr)arena, (Addr)(bins + 2 * (SizeT)GLIBC_BINS));
      return;
   }
}

// glibc's main arena is static data that points at free chunks, whose headers overlap the blocks before them.
// It has no public name, but its bins are all empty when it first asks for memory, which is easy to spot.
static void look_for_state(Addr ip)
{
   const NSegment* code = VG_(am_find_nsegment)(ip);
   if (!code || code->kind != SkFileC || word_map_get(&searched_files, (UWord)code->ino | 1))
      return;
   *word_map_slot(&searched_files, (UWord)code->ino | 1) = True;
   for (const NSegment* next = code; next && next->kind != SkFree;
      next = VG_(am_find_nsegment)(next->end + 1)) {
      if (next->kind == SkFileC && next->ino == code->ino && next->hasW) {
         system_for_each_readable(next->start, next->end + 1, find_glibc_arena, NULL);
         return;
      }
      if (next->end + 1 == 0)
         return;
   }
}

Bool allocator_memory_apply(ThreadId tid, const MappingChange* change, Bool is_in_call)
{
   RangeMap* pages = &program_allocator.pages;
   Bool is_allocators = False;
   if (change->action == PAGES_MOVED) {
      is_allocators = range_map_find(pages, change->old_start) != NULL;
      range_map_cut(pages, change->old_start, change->old_end, NULL, NULL);
   } else if (change->action == PAGES_MAPPED && !change->is_file && !change->is_stack) {
      UnwindRegs caller = mapping_calls_caller(tid).frame;
      // Mapping over its own pages is one way for an allocator to release them.
      is_allocators = is_in_call || is_allocators_code(caller) || range_map_find(pages, change->start);
      if (is_allocators) {
         look_for_state(caller.ip);
         tcmalloc_look_for_cache(&program_allocator.state);
      }
   } else if (change->action != PAGES_MAPPED && change->action != PAGES_UNMAPPED) {
      return False;
   }
   if (is_allocators)
      range_map_add(pages, change->start, change->end);
   else
      range_map_cut(pages, change->start, change->end, NULL, NULL);

   // Valgrind only clears what the break leaves behind, where the kernel would take it back.
   if (change->is_break && change->action == PAGES_UNMAPPED)
      system_discard(VG_PGROUNDUP(change->start), VG_PGROUNDUP(change->end) - VG_PGROUNDUP(change->start));
   return is_allocators;
}
