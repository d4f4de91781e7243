// SPDX-License-Identifier: GPL-2.0-or-later
// Link-time wrappers (ld --wrap) around a few of Valgrind's functions, for what the tool interface does not
// offer.

#include "platform/internals.h"

#include "core/support/vector.h"
#include "platform/registers.h"

#include "libvex.h"
#include "pub_tool_aspacemgr.h"
#include "pub_tool_vki.h"

DECLARE_WRAPPER(LibVEX_Translate);
DECLARE_WRAPPER(isFlatIRSB);
DECLARE_WRAPPER(sanityCheckIRSB);
DECLARE_WRAPPER(vgPlain_disp_run_translations);
DECLARE_WRAPPER(vgPlain_gdbserver_report_signal);
DECLARE_WRAPPER(vgPlain_get_objname);

static BeforeTranslation before_translation;
static AfterTranslation after_translation;
static VECTOR(AddressTest) block_starts;
static Bool (*core_allows_chasing)(void* closure, Addr address);

// A program that sends itself SIGKILL is the one case that Valgrind handles without reporting a signal.
static Int last_signal = VKI_SIGKILL;

static Bool allows_chasing(void* closure, Addr address)
{
   if (!core_allows_chasing(closure, address))
      return False;
   vector_for_each (starts_block, &block_starts)
      if ((*starts_block)(address))
         return False;
   return True;
}

GuestState* cpu_running_state;

void __wrap_vgPlain_disp_run_translations(HWord* outcome, volatile void* state, Addr code)
{
   cpu_running_state = (GuestState*)state;
   __real_vgPlain_disp_run_translations(outcome, state, code);
}

// VEX's ARM back ends cannot pass the guest state to a helper. This comes after the optimiser, which must
// know that the helper sees it.
static IRSB* pass_state_from_memory(IRSB* block)
{
   IRExpr* address = IRExpr_Const(CPU_WORD_CONST((UWord)&cpu_running_state));
   for (Int i = 0; i < block->stmts_used; i++) {
      if (block->stmts[i]->tag != Ist_Dirty)
         continue;
      for (IRExpr** argument = block->stmts[i]->Ist.Dirty.details->args; *argument; argument++)
         if ((*argument)->tag == Iex_GSPTR)
            *argument = IRExpr_Load(Iend_LE, CPU_WORD_TYPE, address);
   }
   return block;
}

// VEX drops register writes inside a block before a tool sees it, so a function can be replaced only at a
// block's start. Turning chasing off altogether would slow all the other code.
VexTranslateResult __wrap_LibVEX_Translate(VexTranslateArgs* args)
{
   if (block_starts.count > 0) {
      core_allows_chasing = args->chase_into_ok;
      args->chase_into_ok = allows_chasing;
   }
   if (!CPU_PASSES_GUEST_STATE)
      args->finaltidy = pass_state_from_memory;
   if (before_translation)
      before_translation(args);
   VexTranslateResult result = __real_LibVEX_Translate(args);
   if (after_translation)
      after_translation(args, &result);
   return result;
}

// VEX type-checks every block twice, which is a fifth of translation time. --sanity-level=2 brings that back.
void __wrap_sanityCheckIRSB(const IRSB* block, const HChar* stage, Bool must_be_flat, IRType word)
{
   if (VG_(clo_sanity_level) > 1)
      __real_sanityCheckIRSB(block, stage, must_be_flat, word);
}

// VEX asks this only in assertions.
Bool __wrap_isFlatIRSB(const IRSB* block)
{
   return VG_(clo_sanity_level) <= 1 || __real_isFlatIRSB(block);
}

// Valgrind asks this to match a suppression's "obj:" line, but not to print a stack. The tool's only frames
// in a program's stack are allocator names, which memcheck has in its preloaded library.
Bool __wrap_vgPlain_get_objname(DiEpoch epoch, Addr address, const HChar** name)
{
   const NSegment* segment = VG_(am_find_nsegment)(address);
   if (!segment || segment->kind != SkFileV)
      return __real_vgPlain_get_objname(epoch, address, name);
   *name = VALGRIND_TOOL_DIR "/vgpreload_memcheck-" CPU_PLATFORM ".so";
   return True;
}

// Valgrind offers every signal to its gdbserver, whether or not a debugger is attached.
Bool __wrap_vgPlain_gdbserver_report_signal(vki_siginfo_t* info, ThreadId tid)
{
   last_signal = info->si_signo;
   return __real_vgPlain_gdbserver_report_signal(info, tid);
}

void internals_stop_chasing_at(AddressTest starts_block)
{
   vector_push(&block_starts, starts_block);
}

void internals_around_translations(BeforeTranslation before, AfterTranslation after)
{
   before_translation = before;
   after_translation = after;
}

Int internals_last_signal(void)
{
   return last_signal;
}
