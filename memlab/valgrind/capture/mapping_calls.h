// SPDX-License-Identifier: GPL-2.0-or-later
// What a system call did to the program's address space, and who asked for it.

#pragma once

#include "heap/accounts.h"
#include "core/support/word_map.h"
#include "platform/cpu.h"

#include "pub_tool_vkiscnums.h"

#ifdef __NR_mmap2
enum { MMAP_NUMBER = __NR_mmap2 };
#else
enum { MMAP_NUMBER = __NR_mmap };
#endif

typedef enum {
   PAGES_MAPPED,
   PAGES_UNMAPPED,
   PAGES_MOVED,     // or resized where they are
   PAGES_DISCARDED, // still mapped, but no longer in memory
} PageAction;

typedef struct {
   PageAction action;
   Addr start, end; // whole pages, except for the break
   Addr old_start, old_end;
   Bool is_break;
   Bool is_file;
   Bool is_fixed;
   Bool is_stack;
   Bool is_shared;
   Bool is_populated;
} MappingChange;

// False if the call changed nothing. It must see every call once, to follow the break and System V segments.
Bool mapping_calls_decode(UInt number, const UWord* arguments, SysRes result, MappingChange* change);

// The same without those two, for any number of users.
Bool mapping_calls_decode_pages(UInt number, const UWord* arguments, SysRes result, MappingChange* change);

typedef struct {
   UnwindRegs frame; // the caller of the C library's function, such as mmap or sbrk
   Addr wrapper;     // an address in that function, or 0 if the program made the system call itself
} MappingCaller;

// For a thread that is in a system call.
MappingCaller mapping_calls_caller(ThreadId tid);

// A kind of mapping, as reports name it. A zeroed `by_wrapper` is empty.
typedef struct {
   Callee callee;
   WordMap by_wrapper;
} MappingKind;

// The site of the system call that the thread has just made.
Site* mapping_calls_site(ThreadId tid, Heap* heap, MappingKind* kind);
