// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of Valgrind that its installed headers do not declare. configure checks that each links, and
// tests/internals checks what each does.

#pragma once

#include "platform/cpu.h"

#include "libvex.h"
#include "pub_tool_aspacemgr.h"
#include "pub_tool_debuginfo.h"

// Valgrind turns on inlined frames for its own tools only, by name.
extern Bool VG_(clo_read_inline_info);

// Readers of XML output insist on the name "memcheck".
extern const HChar* VG_(clo_toolname);

// Valgrind's options that memlab's own interception and unwinding must honour.
extern const HChar* VG_(clo_soname_synonyms);
extern Int VG_(clo_merge_recursive_frames);
extern Int VG_(clo_sanity_level);

// Symbol tables with their aliases, to find allocator entry points.
typedef struct {
   Addr main;
} SymbolAddresses;
Int VG_(DebugInfo_syms_howmany)(const DebugInfo* object);
void VG_(DebugInfo_syms_getidx)(const DebugInfo* object, Int index, SymbolAddresses* addresses, UInt* size,
   const HChar** name, const HChar*** aliases, Bool* is_text, Bool* is_ifunc, Bool* is_global);

// The result lasts until the next call.
void VG_(demangle)(Bool undoes_cxx, Bool undoes_z, const HChar* symbol, const HChar** result);

// To hook a function that has already run. The public version works only inside a client request.
void VG_(discard_translations)(Addr start, ULong length, const HChar* who);

// Where a function starts.
Bool VG_(get_inst_offset_in_function)(DiEpoch epoch, Addr ip, PtrdiffT* offset);

// One step of Valgrind's unwinder, and the whole of it from any frame.
Bool VG_(use_CF_info)(UnwindRegs* regs, Addr lowest, Addr highest);
UInt VG_(get_StackTrace_wrk)(
   ThreadId tid, Addr* ips, UInt max_ips, Addr* sps, Addr* fps, const UnwindStart* start, Addr highest);

// The public client allocator keeps its headers where the program can overwrite them, so we map our own.
typedef struct {
   enum { MAP_AT_HINT = 1, MAP_ANYWHERE = 2 } placement;
   Addr start;
   Addr length;
} MapRequest;
Addr VG_(am_get_advisory)(const MapRequest* request, Bool for_client, Bool* ok);
SysRes VG_(am_mmap_anon_fixed_client)(Addr start, SizeT length, UInt protection);
SysRes VG_(am_munmap_client)(Bool* had_code, Addr start, SizeT length);
SysRes VG_(am_mmap_anon_float_valgrind)(SizeT length);

// For the system calls that have no wrapper, such as madvise and mincore.
SysRes VG_(do_syscall)(UWord number, RegWord, RegWord, RegWord, RegWord, RegWord, RegWord, RegWord, RegWord);

// Valgrind lets the break grow by only 8 MB. The program's own malloc needs a new one, with room.
extern Addr VG_(brk_base);
extern Addr VG_(brk_limit);
Bool VG_(am_create_reservation)(Addr start, SizeT length, ShrinkMode mode, SSizeT extra);

// These two are only wrapped.
Bool VG_(gdbserver_report_signal)(vki_siginfo_t* info, ThreadId tid);
void VG_(disp_run_translations)(HWord* outcome, volatile void* state, Addr code);

// Both halves of a link-time wrapper, with the function's own type.
#define DECLARE_WRAPPER(function) __typeof__(function) __real_##function, __wrap_##function

// The two below come from wrapping one of Valgrind's functions at link time: see internals.c.

// Keeps VEX from continuing a translated block into any address for which `starts_block` is true.
// Each call adds a test. It is asked only about addresses that hold code.
typedef Bool (*AddressTest)(Addr address);
void internals_stop_chasing_at(AddressTest starts_block);

// The signal that Valgrind saw last. A tool is not told which one ended the program.
Int internals_last_signal(void);

// Has these called before and after each translation. They may change its arguments and its result.
typedef void (*BeforeTranslation)(VexTranslateArgs* args);
typedef void (*AfterTranslation)(const VexTranslateArgs* args, VexTranslateResult* result);
void internals_around_translations(BeforeTranslation before, AfterTranslation after);
