// SPDX-License-Identifier: GPL-2.0-or-later
// Link-time wrappers that put the files in backend/ between VEX and Valgrind.

#include "backend/backend.h"

#if defined(VGA_amd64)

#include "backend/dead_stores.h"
#include "backend/jumps.h"
#include "backend/narrowing.h"
#include "core/support/vector.h"
#include "platform/internals.h"
#include "setup/options.h"

#include "libvex.h"
#include "pub_tool_tooliface.h"

// The assembler's ten arguments are only passed on, so their types, which differ by version, do not matter.
Int __real_emit_AMD64Instr(UWord, UWord, UWord, UWord, UWord, UWord, UWord, UWord, UWord, UWord);
Int __wrap_emit_AMD64Instr(
   UWord a, UWord b, UWord c, UWord d, UWord e, UWord f, UWord g, UWord h, UWord i, UWord j);
IRSB* cprop_BB(IRSB* block);
void do_deadcode_BB(IRSB* block);
DECLARE_WRAPPER(cprop_BB);
DECLARE_WRAPPER(do_deadcode_BB);
DECLARE_WRAPPER(LibVEX_Chain);
DECLARE_WRAPPER(LibVEX_UnChain);
DECLARE_WRAPPER(LibVEX_evCheckSzB);
DECLARE_WRAPPER(vgPlain_memset);

// A rewritten block can be linked only to other rewritten blocks. So the first translation decides whether
// all are rewritten, or none.
static enum { UNDECIDED, REWRITING, LEAVING_ALONE } mode;

static VECTOR(UChar) instruction_lengths;
static Addr block_start;

Int __wrap_emit_AMD64Instr(
   UWord a, UWord b, UWord c, UWord d, UWord e, UWord f, UWord g, UWord h, UWord i, UWord j)
{
   Int length = __real_emit_AMD64Instr(a, b, c, d, e, f, g, h, i, j);
   vector_push(&instruction_lengths, (UChar)length);
   return length;
}

// The optimiser's own calls of these two are within one file, so only those after instrumentation come here.
IRSB* __wrap_cprop_BB(IRSB* block)
{
   if (mode == LEAVING_ALONE)
      return __real_cprop_BB(block);
   narrowing_fold(block);
   return block;
}

// VEX drops unused values again when it builds trees.
void __wrap_do_deadcode_BB(IRSB* block)
{
   if (mode == LEAVING_ALONE)
      __real_do_deadcode_BB(block);
}

Int __wrap_LibVEX_evCheckSzB(VexArch arch)
{
   return mode == REWRITING ? JUMPS_ENTRY_CHECK_SIZE : __real_LibVEX_evCheckSzB(arch);
}

VexInvalRange __wrap_LibVEX_Chain(
   VexArch arch, VexEndness endness, void* exit, const void* chain_me, const void* target)
{
   jumps_link(exit, target);
   return __real_LibVEX_Chain(arch, endness, exit, chain_me, target);
}

VexInvalRange __wrap_LibVEX_UnChain(
   VexArch arch, VexEndness endness, void* exit, const void* target, const void* chain_me)
{
   jumps_unlink(exit);
   return __real_LibVEX_UnChain(arch, endness, exit, target, chain_me);
}

// Valgrind clears a hash table for each unit of debug information that it reads, four bytes at a time.
void* __wrap_vgPlain_memset(void* start, Int byte, SizeT length)
{
   enum { SHORTEST_WORTH_IT = 256 };
   if (length < SHORTEST_WORTH_IT)
      return __real_vgPlain_memset(start, byte, length);
   cpu_fill((Addr)start, (UChar)byte, length);
   return start;
}

static IRSB* tidy(IRSB* block)
{
   return dead_stores_remove(block, block_start);
}

static void before_translation(VexTranslateArgs* args)
{
   instruction_lengths.count = 0;
   if (!options.tight_code)
      mode = LEAVING_ALONE;
   if (mode != LEAVING_ALONE) {
      block_start = ((const VgCallbackClosure*)args->callback_opaque)->nraddr;
      args->finaltidy = tidy;
   }
}

static void after_translation(const VexTranslateArgs* args, VexTranslateResult* result)
{
   if (mode == LEAVING_ALONE || result->status != VexTransOK)
      return;
   HostBlock block = {
      .start = block_start,
      .code = args->host_bytes,
      .size = *args->host_bytes_used,
      .capacity = args->host_bytes_size,
      .marked_offset = result->offs_profInc,
      .lengths = instruction_lengths.items,
      .n_instructions = instruction_lengths.count,
      .dispatcher = args->disp_cp_xindir,
   };
   if (mode == UNDECIDED)
      mode = jumps_can_rewrite(&block) ? REWRITING : LEAVING_ALONE;
   if (mode == REWRITING) {
      jumps_rewrite(&block);
      *args->host_bytes_used = block.size;
      result->offs_profInc = block.marked_offset;
   }
}

void backend_start(void)
{
   internals_around_translations(before_translation, after_translation);
}

#else

void backend_start(void)
{
}

#endif
