// SPDX-License-Identifier: GPL-2.0-or-later
// Calls, branches and linkage stubs on x86, arm64 and ARM. Include callgraph/cpu_calls.h instead.
//
// VEX leaves no mark of a call that it has followed on these CPUs. So every address counts as following a
// branch, which keeps it from following anything, and a call always ends its block.

#pragma once

#if VG_WORDSIZE == 8
#define CPU_WORD_UNSIGNED_OP(name) Iop_##name##64U
#else
#define CPU_WORD_UNSIGNED_OP(name) Iop_##name##32U
#endif

enum { CPU_LONGEST_BRANCH = 1, CPU_LONGEST_STUB_START = 6 };

static inline Bool cpu_statement_marks_call(const IRStmt* statement)
{
   return False;
}

static inline Bool cpu_follows_conditional_branch(const UChar* code)
{
   return True;
}

// On x86, a jump through the global offset table after an optional endbr32. ARM has all its stubs in .plt.
static inline Bool cpu_is_stub(const UChar* code)
{
   if (CPU_HAS_LINK_REGISTER)
      return False;
   code += VG_(memcmp)(code, "\xF3\x0F\x1E\xFB", 4) == 0 ? 4 : 0;
   return code[0] == 0xFF && (code[1] == 0x25 || code[1] == 0xA3);
}
