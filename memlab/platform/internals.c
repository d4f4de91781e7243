// SPDX-License-Identifier: GPL-2.0-or-later
// Link-time wrappers (ld --wrap) around a few core functions, for what the tool interface does not offer.

#include "platform/internals.h"

#include "support/vector.h"

#include "libvex.h"
#include "pub_tool_vki.h"

VexTranslateResult __real_LibVEX_Translate(VexTranslateArgs* args);
VexTranslateResult __wrap_LibVEX_Translate(VexTranslateArgs* args);
Bool __real_vgPlain_gdbserver_report_signal(vki_siginfo_t* info, ThreadId tid);
Bool __wrap_vgPlain_gdbserver_report_signal(vki_siginfo_t* info, ThreadId tid);

<<<<<<< ours
void __real_sanityCheckIRSB(const IRSB* block, const HChar* stage, Bool must_be_flat, IRType word);
void __wrap_sanityCheckIRSB(const IRSB* block, const HChar* stage, Bool must_be_flat, IRType word);

static Bool (*must_start_block)(Addr address);
=======
static VECTOR(AddressTest) block_starts;
>>>>>>> theirs
static Bool (*core_allows_chasing)(void* closure, Addr address);

// A program that sends itself SIGKILL is the one case that the core handles without reporting a signal.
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

// VEX drops register writes inside a block before a tool sees it, so a function can be replaced only at a
// block's start. Turning chasing off altogether would slow all the other code.
VexTranslateResult __wrap_LibVEX_Translate(VexTranslateArgs* args)
{
   if (block_starts.count > 0) {
      core_allows_chasing = args->chase_into_ok;
      args->chase_into_ok = allows_chasing;
   }
   return __real_LibVEX_Translate(args);
}

// VEX type-checks every block twice, which is a fifth of all translation time. --sanity-level=2 brings it back.
void __wrap_sanityCheckIRSB(const IRSB* block, const HChar* stage, Bool must_be_flat, IRType word)
{
   if (VG_(clo_sanity_level) > 1)
      __real_sanityCheckIRSB(block, stage, must_be_flat, word);
}

// The core offers every signal to its gdbserver, whether or not a debugger is attached.
Bool __wrap_vgPlain_gdbserver_report_signal(vki_siginfo_t* info, ThreadId tid)
{
   last_signal = info->si_signo;
   return __real_vgPlain_gdbserver_report_signal(info, tid);
}

void internals_stop_chasing_at(AddressTest starts_block)
{
   vector_push(&block_starts, starts_block);
}

Int internals_last_signal(void)
{
   return last_signal;
}
