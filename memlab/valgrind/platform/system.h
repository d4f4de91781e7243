// SPDX-License-Identifier: GPL-2.0-or-later
// Memory and process services of the kernel, as the program's address space sees them.

#pragma once

#include "platform/host.h"

#include "pub_tool_vki.h"

// Without it a 32-bit process cannot write past 2 GiB. Valgrind's VKI_O_LARGEFILE is wrong for ARM.
#if defined(VGA_arm)
enum { SYSTEM_LARGE_FILE = 0400000 };
#else
enum { SYSTEM_LARGE_FILE = sizeof(Addr) == 4 ? VKI_O_LARGEFILE : 0 };
#endif

// Maps zeroed memory for the program, at `hint` if that is free. Gives 0 if there is none.
Addr system_map(Addr hint, SizeT length);
void system_unmap(Addr start, SizeT length);

// Puts fresh read-write pages in place of whatever the program made of these.
void system_remap(Addr start, SizeT length);

// Gives the pages inside the range back to the kernel. False if there are none, or if they are locked.
Bool system_discard_whole_pages(Addr start, SizeT length);

// The same, and all of the range reads as zero afterwards.
void system_discard(Addr start, SizeT length);

// Only a wish, which the kernel may ignore.
void system_prefer_huge_pages(Addr start, SizeT length);

// Sets bit 0 of one byte for each page that is in memory.
Bool system_residency(Addr start, SizeT length, UChar* pages);

// Asks the kernel, which knows of guard regions, protection keys and the end of a mapped file.
Bool system_page_is_readable(Addr address);

// Calls `visit` for each part of the range that the program could read without a fault.
void system_for_each_readable(Addr start, Addr end, RangeVisitor visit, void* context);

// Ends the visit if it faults.
void system_visit_until_fault(Addr start, Addr end, RangeVisitor visit, void* context);

// These two go by Valgrind's list of mappings.
Bool system_is_readable(Addr start, SizeT length);
Bool system_is_writable(Addr start, SizeT length);

// For the argument of a system call, which may be a bad address.
Bool system_copy_if_readable(Addr address, void* copy, SizeT size);

Bool system_signal_is_pending(Int signal);

const HChar* system_error_text(UWord error);

const HChar* system_host_name(void);
