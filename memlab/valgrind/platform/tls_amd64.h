// SPDX-License-Identifier: GPL-2.0-or-later
// Thread-local storage on amd64. Include platform/tls.h instead.

#pragma once

// The size of glibc's descriptor of a thread, which has the values of pthread_setspecific.
enum { CPU_THREAD_DESCRIPTOR_SIZE = 2368 };

static const CpuRegister cpu_kept_registers[] = {
   {"rbx", 3}, {"rbp", 6}, {"r12", 12}, {"r13", 13}, {"r14", 14}, {"r15", 15}};

static inline Addr cpu_thread_pointer(ThreadId tid)
{
   Addr pointer;
   VG_(get_shadow_regs_area)(tid, (UChar*)&pointer, 0, offsetof(GuestState, guest_FS_CONST), sizeof pointer);
   return pointer;
}

// The variables lie below the thread pointer, and the descriptor above it.
static inline Range cpu_local_storage(Addr thread_pointer, SizeT size_of_variables)
{
   return (Range){thread_pointer - size_of_variables, thread_pointer + CPU_THREAD_DESCRIPTOR_SIZE};
}

// Where the executable's own variables start. `size` is a multiple of `alignment`.
static inline Addr cpu_executable_storage(Addr thread_pointer, SizeT size, SizeT alignment)
{
   return thread_pointer - size;
}
