// SPDX-License-Identifier: GPL-2.0-or-later
// Calls, branches and linkage stubs on amd64. Include callgraph/cpu_calls.h instead.

#pragma once

#define CPU_WORD_UNSIGNED_OP(name) Iop_##name##64U

enum { CPU_LONGEST_BRANCH = 6, CPU_LONGEST_STUB_START = 7 };

// Whether the statement is part of a call, in an instruction that does not end its block.
static inline Bool cpu_statement_marks_call(const IRStmt* statement)
{
   return statement->tag == Ist_AbiHint;
}

// May also say yes of other code. `code` has CPU_LONGEST_BRANCH readable bytes before it.
static inline Bool cpu_follows_conditional_branch(const UChar* code)
{
   Bool is_short = (code[-2] & 0xF0) == 0x70 || (code[-2] & 0xFC) == 0xE0;
   return is_short || (code[-6] == 0x0F && (code[-5] & 0xF0) == 0x80);
}

// A jump through the global offset table, after an optional endbr64 and bnd prefix.
static inline Bool cpu_is_stub(const UChar* code)
{
   code += VG_(memcmp)(code, "\xF3\x0F\x1E\xFA", 4) == 0 ? 4 : 0;
   code += code[0] == 0xF2;
   return code[0] == 0xFF && code[1] == 0x25;
}
