// SPDX-License-Identifier: GPL-2.0-or-later
// Thread-local storage on arm64 and ARM. Include platform/tls.h instead; tls_amd64.h explains each name.

#pragma once

#if defined(VGA_arm64)
enum { CPU_THREAD_DESCRIPTOR_SIZE = 1856, CPU_OFFSET_THREAD = offsetof(GuestState, guest_TPIDR_EL0) };
static const CpuRegister cpu_kept_registers[] = {{"x19", 19}, {"x20", 20}, {"x21", 21}, {"x22", 22},
   {"x23", 23}, {"x24", 24}, {"x25", 25}, {"x26", 26}, {"x27", 27}, {"x28", 28}, {"x29", 29}};
#else
enum { CPU_THREAD_DESCRIPTOR_SIZE = 1280, CPU_OFFSET_THREAD = offsetof(GuestState, guest_TPIDRURO) };
static const CpuRegister cpu_kept_registers[] = {
   {"r4", 4}, {"r5", 5}, {"r6", 6}, {"r7", 7}, {"r8", 8}, {"r9", 9}, {"r10", 10}, {"r11", 11}};
#endif

enum { CPU_THREAD_HEADER_SIZE = 2 * sizeof(Addr) };

static inline Addr cpu_thread_pointer(ThreadId tid)
{
   Addr pointer;
   VG_(get_shadow_regs_area)(tid, (UChar*)&pointer, 0, CPU_OFFSET_THREAD, sizeof pointer);
   return pointer;
}

// The descriptor lies below the thread pointer. Above it are a header and then the variables.
static inline Range cpu_local_storage(Addr thread_pointer, SizeT size_of_variables)
{
   return (Range){thread_pointer - CPU_THREAD_DESCRIPTOR_SIZE,
      thread_pointer + CPU_THREAD_HEADER_SIZE + size_of_variables};
}

static inline Addr cpu_executable_storage(Addr thread_pointer, SizeT size, SizeT alignment)
{
   return thread_pointer + MAX_OF(CPU_THREAD_HEADER_SIZE, alignment);
}
