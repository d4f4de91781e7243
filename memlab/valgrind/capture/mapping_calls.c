// SPDX-License-Identifier: GPL-2.0-or-later
// Decodes the system calls that map, move and release pages.

#include "capture/mapping_calls.h"

#include "capture/site_lookup.h"
#include "platform/internals.h"

// These hold on every CPU that memlab supports.
enum { MAP_TO_GROW_DOWN = 0x100, MAP_AND_LOCK = 0x2000, MAP_AND_POPULATE = 0x8000, MAP_AT_ONCE = 0x10000 };
enum { MAP_FOR_STACK = 0x20000, MAP_IF_FREE = 0x100000 };
enum { ADVICE_DONT_NEED = 4, ADVICE_REMOVE = 9, ADVICE_DONT_NEED_LOCKED = 24, ADVICE_INSTALL_GUARD = 102 };
enum { REMAP_TO_ADDRESS = 2 };

static Addr last_break;
static WordMap shared_lengths; // of the attached System V segments, by address

static MappingChange on_pages(PageAction action, Addr start, SizeT length)
{
   return (MappingChange){action, VG_PGROUNDDN(start), VG_PGROUNDUP(start + length)};
}

static MappingChange decode_break(Addr now)
{
   Addr before = MAX_OF(last_break, VG_(brk_base));
   last_break = now;
   return (MappingChange){now > before ? PAGES_MAPPED : PAGES_UNMAPPED, MIN_OF(before, now),
      MAX_OF(before, now), .is_break = True};
}

static Bool discards_pages(UWord advice)
{
   return advice == ADVICE_DONT_NEED || advice == ADVICE_REMOVE || advice == ADVICE_DONT_NEED_LOCKED ||
      advice == ADVICE_INSTALL_GUARD;
}

// madvise does its work on what is mapped, even if it then fails for a hole in the range.
static Bool had_no_effect(UInt number, SysRes result)
{
   return sr_isError(result) && !(number == __NR_madvise && sr_Err(result) == VKI_ENOMEM);
}

Bool mapping_calls_decode_pages(UInt number, const UWord* arguments, SysRes result, MappingChange* change)
{
   if (had_no_effect(number, result))
      return False;
   switch (number) {
   case MMAP_NUMBER:
      *change = on_pages(PAGES_MAPPED, sr_Res(result), arguments[1]);
      change->is_file = !(arguments[3] & VKI_MAP_ANONYMOUS);
      change->is_fixed = (arguments[3] & (VKI_MAP_FIXED | MAP_IF_FREE)) != 0;
      change->is_stack = (arguments[3] & (MAP_FOR_STACK | MAP_TO_GROW_DOWN)) != 0;
      change->is_shared = (arguments[3] & VKI_MAP_SHARED) != 0;
      change->is_populated = (arguments[3] & MAP_AND_LOCK) ||
         (arguments[3] & (MAP_AND_POPULATE | MAP_AT_ONCE)) == MAP_AND_POPULATE;
      break;
   case __NR_munmap:
      *change = on_pages(PAGES_UNMAPPED, arguments[0], arguments[1]);
      break;
   case __NR_mremap:
      *change = on_pages(PAGES_MOVED, sr_Res(result), arguments[2]);
      change->old_start = arguments[0];
      change->old_end = VG_PGROUNDUP(arguments[0] + arguments[1]);
      change->is_file = VG_(am_find_nsegment)(change->start)->kind != SkAnonC;
      change->is_fixed = (arguments[3] & REMAP_TO_ADDRESS) != 0;
      break;
   case __NR_madvise:
      if (!discards_pages(arguments[2]))
         return False;
      *change = on_pages(PAGES_DISCARDED, arguments[0], arguments[1]);
      break;
   default:
      return False;
   }
   return change->start < change->end;
}

Bool mapping_calls_decode(UInt number, const UWord* arguments, SysRes result, MappingChange* change)
{
   if (had_no_effect(number, result))
      return False;
   switch (number) {
#ifdef __NR_shmat
   case __NR_shmat:
      *word_map_slot(&shared_lengths, sr_Res(result)) =
         VG_(am_find_nsegment)(sr_Res(result))->end + 1 - sr_Res(result);
      return False;
   case __NR_shmdt:
      *change = on_pages(PAGES_UNMAPPED, arguments[0], word_map_get(&shared_lengths, arguments[0]));
      word_map_remove(&shared_lengths, arguments[0]);
      break;
#endif
   case __NR_brk:
      *change = decode_break(sr_Res(result));
      break;
   default:
      return mapping_calls_decode_pages(number, arguments, result, change);
   }
   return change->start < change->end;
}

static Bool has_wrappers_name(Addr ip)
{
   static const HChar* const names[] = {"mmap", "mmap64", "mremap", "brk", "sbrk", "syscall"};
   const HChar* name;
   if (!VG_(get_fnname)(VG_(current_DiEpoch)(), ip, &name))
      return False;
   name += VG_(strspn)(name, "_");
   for (UInt i = 0; i < COUNT_OF(names); i++)
      if (VG_STREQ(name, names[i]))
         return True;
   return False;
}

// A look-up of the name would cost more than the system call.
static Bool is_wrapper(Addr ip)
{
   enum { YES = 1, NO };
   static WordMap answers;
   UWord* answer = word_map_slot(&answers, ip);
   if (!*answer)
      *answer = has_wrappers_name(ip) ? YES : NO;
   return *answer == YES;
}

MappingCaller mapping_calls_caller(ThreadId tid)
{
   enum { MAX_WRAPPERS = 3 };
   MappingCaller caller = {thread_frame(tid)};
   // The thread has stopped after the instruction, which may be the last of its line.
   caller.frame.ip--;
   Addr low;
   Addr high;
   unwind_stack_bounds(caller.frame.sp, &low, &high);
   for (UInt i = 0; i < MAX_WRAPPERS && is_wrapper(caller.frame.ip); i++) {
      UnwindRegs outer = caller.frame;
      if (!VG_(use_CF_info)(&outer, low, high))
         break;
      outer.ip--;
      caller = (MappingCaller){outer, caller.frame.ip};
   }
   return caller;
}

// Like malloc, the C library's function heads a stack in the log and is left out of it in the profile.
static const Callee* callee_of(MappingKind* kind, Addr wrapper)
{
   if (!wrapper)
      return &kind->callee;
   Callee** callee = (Callee**)word_map_slot(&kind->by_wrapper, wrapper);
   if (!*callee) {
      *callee = VG_(malloc)("memlab.callee", sizeof(Callee));
      **callee = kind->callee;
      (*callee)->frames[0] = wrapper;
   }
   return *callee;
}

Site* mapping_calls_site(ThreadId tid, Heap* heap, MappingKind* kind)
{
   MappingCaller caller = mapping_calls_caller(tid);
   return site_of_stack_checked(heap, callee_of(kind, caller.wrapper), caller.frame);
}
