// SPDX-License-Identifier: GPL-2.0-or-later
// Memory and process services of the kernel, as the program's address space sees them.

#include "platform/system.h"

#include "common/system/descriptors.h"
#include "platform/internals.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcsetjmp.h"
#include "pub_tool_libcsignal.h"
#include "pub_tool_signals.h"
#include "pub_tool_vkiscnums.h"

enum { ADVICE_DONT_NEED = 4, ADVICE_HUGE_PAGES = 14, READ_WRITE = VKI_PROT_READ | VKI_PROT_WRITE };

static SysRes system_call(UWord number, UWord first, UWord second, UWord third)
{
   return VG_(do_syscall)(number, first, second, third, 0, 0, 0, 0, 0);
}

void* host_map(SizeT bytes)
{
   SysRes mapped = VG_(am_mmap_anon_float_valgrind)(VG_PGROUNDUP(bytes + 1));
   if (sr_isError(mapped)) {
      VG_(fmsg)("memlab is out of memory: it could not get %'lu bytes for its own tables\n", bytes);
      VG_(exit)(1);
   }
   return (void*)sr_Res(mapped);
}

void host_unmap(void* memory, SizeT bytes)
{
   if (memory)
      VG_(am_munmap_valgrind)((Addr)memory, VG_PGROUNDUP(bytes + 1));
}

Addr system_map(Addr hint, SizeT length)
{
   Bool found;
   Addr start =
      VG_(am_get_advisory)(&(MapRequest){hint ? MAP_AT_HINT : MAP_ANYWHERE, hint, length}, True, &found);
   if (!found || sr_isError(VG_(am_mmap_anon_fixed_client)(start, length, READ_WRITE)))
      return 0;
   return start;
}

void system_unmap(Addr start, SizeT length)
{
   Bool had_code;
   VG_(am_munmap_client)(&had_code, start, length);
}

void system_remap(Addr start, SizeT length)
{
   VG_(am_mmap_anon_fixed_client)(start, length, READ_WRITE);
}

Bool system_discard_whole_pages(Addr start, SizeT length)
{
   Addr first = VG_PGROUNDUP(start);
   Addr last = VG_PGROUNDDN(start + length);
   return first < last && !sr_isError(system_call(__NR_madvise, first, last - first, ADVICE_DONT_NEED));
}

void system_discard(Addr start, SizeT length)
{
   if (!system_discard_whole_pages(start, length)) {
      cpu_fill(start, 0, length);
      return;
   }
   cpu_fill(start, 0, VG_PGROUNDUP(start) - start);
   cpu_fill(VG_PGROUNDDN(start + length), 0, (start + length) % VKI_PAGE_SIZE);
}

void system_prefer_huge_pages(Addr start, SizeT length)
{
   system_call(__NR_madvise, VG_PGROUNDUP(start), VG_PGROUNDDN(length), ADVICE_HUGE_PAGES);
}

Bool system_residency(Addr start, SizeT length, UChar* pages)
{
   return !sr_isError(system_call(__NR_mincore, start, length, (UWord)pages));
}

typedef struct {
   VG_MINIMAL_JMP_BUF(place);
} Escape;

static Escape* after_fault;

static void on_fault(Int signal, Addr address)
{
   if (signal != VKI_SIGSEGV && signal != VKI_SIGBUS)
      return;
   // Jumping out of a handler leaves its signal blocked.
   vki_sigset_t blocked;
   VG_(sigprocmask)(VKI_SIG_SETMASK, NULL, &blocked);
   VG_(sigdelset)(&blocked, signal);
   VG_(sigprocmask)(VKI_SIG_SETMASK, &blocked, NULL);
   VG_MINIMAL_LONGJMP(after_fault->place);
}

static NEVER_INLINE void visit_or_escape(Addr start, Addr end, RangeVisitor visit, void* context)
{
   if (VG_MINIMAL_SETJMP(after_fault->place) == 0)
      visit(start, end, context);
}

void system_visit_until_fault(Addr start, Addr end, RangeVisitor visit, void* context)
{
   Escape escape;
   Escape* outer = after_fault;
   after_fault = &escape;
   fault_catcher_t previous = VG_(set_fault_catcher)(on_fault);
   visit_or_escape(start, end, visit, context);
   VG_(set_fault_catcher)(previous);
   after_fault = outer;
}

// Valgrind cannot catch a fault in a helper, from where a search may run. So the kernel reads the page: this
// call fetches a signal mask first, and only then refuses the operation.
Bool system_page_is_readable(Addr address)
{
   enum { NO_OPERATION = 99 };
   Addr mask = VG_PGROUNDDN(address) + sizeof(vki_sigset_t); // NULL would mean that there is none
   return sr_Err(VG_(do_syscall)(__NR_rt_sigprocmask, NO_OPERATION, mask, 0, sizeof(vki_sigset_t), 0, 0, 0,
                    0)) != VKI_EFAULT;
}

void system_for_each_readable(Addr start, Addr end, RangeVisitor visit, void* context)
{
   Addr run = start;
   for (Addr at = start; at < end;) {
      Addr next = at + MIN_OF(end - at, VKI_PAGE_SIZE - at % VKI_PAGE_SIZE);
      if (!system_is_readable(at, 1) || !system_page_is_readable(at)) {
         if (run < at)
            visit(run, at, context);
         run = next;
      }
      at = next;
   }
   if (run < end)
      visit(run, end, context);
}

Bool system_is_readable(Addr start, SizeT length)
{
   return start + length >= start && VG_(am_is_valid_for_client)(start, length, VKI_PROT_READ);
}

Bool system_copy_if_readable(Addr address, void* copy, SizeT size)
{
   if (!system_is_readable(address, size))
      return False;
   VG_(memcpy)(copy, (const void*)address, size);
   return True;
}

Bool system_is_writable(Addr start, SizeT length)
{
   return start + length >= start && VG_(am_is_valid_for_client)(start, length, READ_WRITE);
}

Bool system_signal_is_pending(Int signal)
{
   vki_sigset_t pending = {{0}};
   system_call(__NR_rt_sigpending, (UWord)&pending, sizeof pending, 0);
   return pending.sig[(signal - 1) / _VKI_NSIG_BPW] >> (signal - 1) % _VKI_NSIG_BPW & 1;
}

const HChar* system_error_text(UWord error)
{
   return kernel_error_text(error);
}

const HChar* system_host_name(void)
{
   static struct vki_new_utsname names;
   system_call(__NR_uname, (UWord)&names, 0, 0);
   return names.nodename;
}
