// SPDX-License-Identifier: GPL-2.0-or-later
// The copies of new stack frames.

#include "capture/stale_slots.h"

#include "capture/stacks.h"
#include "capture/threads.h"
#include "capture/unwind.h"
#include "heap/accounts.h"
#include "core/support/word_map.h"
#include "heap/allocator.h"
#include "platform/system.h"

#include "pub_tool_machine.h"

// The top of a frame is always copied. For the rest, a function may copy one byte for each instruction that
// the program runs, which costs about 2% of the time, and may get ahead of that by `CREDIT` bytes.
enum { ALWAYS_COPIED = 1024, CREDIT = 16 << 20, N_ACCOUNTS = 251 };

UWord stale_table[COUNT_OF(stale_table)] __attribute__((aligned(64)));

// By a hash of the code address: the time at which its copying so far is paid for.
static ULong paid_at[N_ACCOUNTS];

static Bool can_afford(Addr ip, SizeT bytes)
{
   ULong* account = &paid_at[ip % N_ACCOUNTS];
   if (*account > ledger.clock.instructions + CREDIT)
      return False;
   *account = MAX_OF(*account, ledger.clock.instructions) + bytes;
   return True;
}

// How much of the range comes before the table wraps around.
static SizeT length_to_wrap(Addr start, Addr end)
{
   return MIN_OF(end - start, STALE_TABLE_SIZE - start % STALE_TABLE_SIZE);
}

static void copy_range(Addr start, Addr end)
{
   for (SizeT length; start < end; start += length) {
      length = length_to_wrap(start, end);
      cpu_copy((Addr)stale_slots_copy_of(start), start, length);
   }
}

// Most of a huge frame has never been used. Writing its zeros would make the table's pages resident.
static void copy_used_pages(Addr start, Addr end)
{
   enum { PAGES_AT_ONCE = 256 };
   UChar is_resident[PAGES_AT_ONCE];
   for (Addr chunk = VG_PGROUNDDN(start); chunk < end; chunk += PAGES_AT_ONCE * VKI_PAGE_SIZE) {
      SizeT length = MIN_OF(VG_PGROUNDUP(end) - chunk, PAGES_AT_ONCE * VKI_PAGE_SIZE);
      if (!system_residency(chunk, length, is_resident))
         return;
      for (Addr page = chunk; page < chunk + length; page += VKI_PAGE_SIZE)
         if (is_resident[(page - chunk) / VKI_PAGE_SIZE] & 1)
            copy_range(MAX_OF(page, start), MIN_OF(page + VKI_PAGE_SIZE, end));
   }
}

void stale_slots_note_frame(Addr start, Addr end, Addr ip)
{
   enum { HUGE_FRAME = 32 << 10 };
   start = VG_ROUNDUP(start, sizeof(UWord));
   end = VG_ROUNDDN(end, sizeof(UWord));
   if (end - start > STALE_STACK_SIZE) // a switch to another stack
      return;
   Addr low;
   Addr high;
   unwind_stack_bounds(end - 1, &low, &high);
   if (start < low) { // the stack may have grown since its bounds were last looked up
      unwind_forget_bounds();
      unwind_stack_bounds(end - 1, &low, &high);
   }
   start = MAX_OF(start, low);
   if (!high || start >= end)
      return;
   if (end - start > ALWAYS_COPIED && !can_afford(ip, end - start))
      start = end - ALWAYS_COPIED;
   if (end - start > HUGE_FRAME)
      copy_used_pages(start, end);
   else
      copy_range(start, end);
}

void stale_slots_erase(Addr start, SizeT length)
{
   Addr end = start + MIN_OF(length, STALE_STACK_SIZE);
   for (Addr slot = VG_ROUNDUP(start, sizeof(UWord)); slot + sizeof(UWord) <= end; slot += sizeof(UWord))
      if (*stale_slots_copy_of(slot))
         *stale_slots_copy_of(slot) = 0;
}

// Valgrind reports a signal frame as written, though it leaves parts of it alone.
void stale_slots_note_kernel_write(CorePart part, ThreadId tid, Addr start, SizeT length)
{
   if (part == Vg_CoreSysCall && length >= sizeof(UWord) &&
      (start - VG_(get_SP)(tid) + VG_STACK_REDZONE_SZB < STALE_STACK_SIZE || stacks_is_on_any_stack(start)))
      stale_slots_erase(start, length);
}

// The last signal may have saved the same pointer in the same slot.
void stale_slots_note_signal_frame(ThreadId tid, Addr start, Addr end)
{
   enum { FILTER_SIZE = 1024 };
   UWord registers[sizeof(GuestState) / sizeof(UWord)];
   Bool may_be_in_register[FILTER_SIZE] = {False};
   VG_(get_shadow_regs_area)(tid, (UChar*)registers, 0, 0, sizeof registers);
   if (thread_of(tid)->is_in_syscall) // no vector register outlasts a call
      cpu_fill((Addr)registers + CPU_OFFSET_VECTORS, 0, CPU_VECTORS_SIZE);
   for (UInt i = 0; i < COUNT_OF(registers); i++)
      may_be_in_register[hash_word(registers[i]) % FILTER_SIZE] = True;

   stale_slots_note_frame(start, end, 0);
   for (Addr slot = VG_ROUNDUP(start, sizeof(UWord)); slot < end; slot += sizeof(UWord)) {
      UWord* copy = stale_slots_copy_of(slot);
      if (*copy && may_be_in_register[hash_word(*copy) % FILTER_SIZE])
         for (UInt i = 0; i < COUNT_OF(registers) && *copy; i++)
            *copy = *copy == registers[i] ? 0 : *copy;
   }
}

Bool stale_slots_is_stale(const UWord* slot)
{
   enum { SHORT_BITS = 16 };
   UWord copy = *stale_slots_copy_of((Addr)slot);
   UWord changed = *slot ^ copy;
   if (!copy || !changed)
      return copy != 0;
   // A flag or the end of a string was written over one end of a stale pointer.
   Slot block;
   if (changed >> SHORT_BITS == 0)
      return !allocator_block_at(*slot, &block) && regions_run_at(copy);
   return sizeof(UWord) == 8 && changed << SHORT_BITS == 0;
}
