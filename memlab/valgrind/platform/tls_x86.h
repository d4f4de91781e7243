// SPDX-License-Identifier: GPL-2.0-or-later
// Thread-local storage on 32-bit x86. Include platform/tls.h instead; tls_amd64.h explains each name.

#pragma once

enum { CPU_THREAD_DESCRIPTOR_SIZE = 1216 };

static const CpuRegister cpu_kept_registers[] = {{"ebx", 3}, {"ebp", 5}, {"esi", 6}, {"edi", 7}};

// The base of the segment that GS selects.
static inline Addr cpu_thread_pointer(ThreadId tid)
{
   GuestState state;
   VG_(get_shadow_regs_area)(tid, (UChar*)&state, 0, 0, sizeof state);
   if (!state.guest_GDT)
      return 0;
   const VexGuestX86SegDescr* segment =
      (const VexGuestX86SegDescr*)(Addr)state.guest_GDT + (state.guest_GS >> 3);
   return (Addr)segment->LdtEnt.Bits.BaseHi << 24 | segment->LdtEnt.Bits.BaseMid << 16 |
      segment->LdtEnt.Bits.BaseLow;
}

static inline Range cpu_local_storage(Addr thread_pointer, SizeT size_of_variables)
{
   return (Range){thread_pointer - size_of_variables, thread_pointer + CPU_THREAD_DESCRIPTOR_SIZE};
}

static inline Addr cpu_executable_storage(Addr thread_pointer, SizeT size, SizeT alignment)
{
   return thread_pointer - size;
}
