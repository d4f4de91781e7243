// SPDX-License-Identifier: GPL-2.0-or-later
// Tells `memlab run` if the program died of an instruction that Valgrind does not know.

#include "capture/process.h"
#include "common/files/file_list.h"
#include "common/files/handover.h"
#include "platform/cpu.h"
#include "platform/system.h"
#include "setup/feature.h"

#include "pub_tool_debuginfo.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_machine.h"

enum { BYTES_LOOKED_AT = 4 };

// Of the latest instruction that VEX could not decode, or 0.
static Addr undecoded;

static Bool start(void)
{
   return handover.file_list >= 0;
}

static IRSB* see_block(IRSB* block, Addr block_start)
{
   if (block->jumpkind == Ijk_NoDecode && block->next->tag == Iex_Const) {
      const IRConst* next = block->next->Iex.Const.con;
      undecoded = next->tag == Ico_U64 ? (Addr)next->Ico.U64 : next->Ico.U32;
   }
   return block;
}

#if defined(VGA_amd64) || defined(VGA_x86)
static Bool uses_mask_registers(UChar opcode)
{
   return (opcode >= 0x41 && opcode <= 0x47) || opcode == 0x4A || opcode == 0x4B ||
      (opcode >= 0x90 && opcode <= 0x93) || opcode == 0x98 || opcode == 0x99;
}

// The first has the EVEX prefix, and the others one of the two VEX prefixes.
static Bool is_avx_512(const UChar* code)
{
   return code[0] == 0x62 || (code[0] == 0xC5 && uses_mask_registers(code[2])) ||
      (code[0] == 0xC4 && (code[1] & 0xF) == 1 && uses_mask_registers(code[3]));
}

// ud2, with which a program ends itself on purpose.
static Bool is_trap(const UChar* code)
{
   return code[0] == 0x0F && code[1] == 0x0B;
}
#else
static Bool is_avx_512(const UChar* code)
{
   return False;
}

static Bool is_trap(const UChar* code)
{
   return False;
}
#endif

static void thread_ended(ThreadId tid)
{
   Ending ending = process_ending();
   const UChar* code = (const UChar*)undecoded;
   if (ending.kind != ENDING_SIGNAL || ending.number != VKI_SIGILL ||
      VG_(get_IP)(tid) != undecoded || !system_is_readable(undecoded, BYTES_LOOKED_AT) || is_trap(code))
      return;
   const HChar* function;
   const HChar* file;
   UInt line;
   HChar place[400];
   Bool is_named = VG_(get_fnname)(VG_(current_DiEpoch)(), undecoded, &function);
   UInt length = VG_(snprintf)(place, sizeof place, "%s", is_named ? function : "the program");
   if (VG_(get_filename_linenum)(VG_(current_DiEpoch)(), undecoded, &file, NULL, &line))
      VG_(snprintf)(place + length, (Int)(sizeof place - length), " (%s:%u)", VG_(basename)(file), line);
   file_list_note(is_avx_512(code) ? DIED_OF_AVX_512 : DIED_OF_UNKNOWN_INSTRUCTION, place);
}

const Feature unknown_instructions_feature = {
   .start = start,
   .instrument = see_block,
   .thread_ended = thread_ended,
};
