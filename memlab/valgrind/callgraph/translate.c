// SPDX-License-Identifier: GPL-2.0-or-later
// Walks a block's instructions. VEX follows calls and jumps, so one block may pass through several functions.

#include "callgraph/translate.h"

#include "callgraph/call_stack.h"
#include "callgraph/cpu_calls.h"
#include "callgraph/emit.h"
#include "capture/ir.h"
#include "capture/ticks.h"
#include "platform/internals.h"

typedef struct {
   const IRSB* original;
   Emitter emitter;
   Function* function;
   Addr instruction;      // the one being copied
   Addr next_instruction; // the one that follows it in memory
   Bool is_call;
   Bool is_in_last_stub; // the instruction goes through a linkage stub, which is the rest of the block
   Bool sets_sp;
   UInt n_calls;
} Walk;

static Bool has_toggles;

// The instructions that have not been counted yet.
static VECTOR(Addr) uncounted;

// VEX can merge two conditional branches, and the result does not show which instructions between them ran.
// It does so only if it may go on after the first.
static Bool may_follow_branch(Addr address)
{
   return address % VKI_PAGE_SIZE < CPU_LONGEST_BRANCH ||
      cpu_follows_conditional_branch((const UChar*)address);
}

void translate_start(Bool toggles)
{
   has_toggles = toggles;
   internals_stop_chasing_at(may_follow_branch);
}

static void end_stretch(Walk* walk)
{
   if (uncounted.count == 0)
      return;
   Stretch* stretch = walk->function == &linkage_stubs
      ? NULL
      : counters_stretch(walk->function, uncounted.items, uncounted.count);
   emit_count(&walk->emitter, stretch, uncounted.count);
   uncounted.count = 0;
}

static CallSite* site_here(const Walk* walk, Bool is_call)
{
   CallSite* site = counters_site(walk->function, walk->instruction, is_call ? walk->next_instruction : 0);
   site->may_switch_stack |= walk->sets_sp;
   return site;
}

static Function* function_after_jump(const Walk* walk, Addr target)
{
   return function_holds(walk->function, target) ? walk->function : function_at(target, walk->function);
}

// As in callgrind, a jump to the function's own start is a call too. A repeated string instruction is not.
static void add_jump(Walk* walk, Addr target, IRExpr* guard)
{
   const Function* function = function_after_jump(walk, target);
   if (function != walk->function || (target == function->start && target != walk->instruction)) {
      end_stretch(walk);
      emit_jump(&walk->emitter, site_here(walk, False), target, guard);
   }
}

static void add_call(Walk* walk, IRExpr* target)
{
   end_stretch(walk);
   function_after_jump(walk, walk->next_instruction);
   emit_call(&walk->emitter, site_here(walk, True), target);
   walk->n_calls++;
}

// Gives the function that control goes to.
static Function* add_transfer(Walk* walk, Addr target)
{
   // Calling the next instruction is a way to learn its address.
   if (walk->is_call && (target != walk->next_instruction || !function_holds(walk->function, target))) {
      add_call(walk, ir_word(target));
      return function_at(target, NULL);
   }
   add_jump(walk, target, NULL);
   return function_after_jump(walk, target);
}

// Whether all that follows is a linkage stub and its computed jump.
static Bool is_last_stub(const Walk* walk, Int index)
{
   const IRSB* block = walk->original;
   if (block->jumpkind != Ijk_Boring || block->next->tag == Iex_Const || walk->function == &linkage_stubs)
      return False;
   Addr next = ir_code_address(block->stmts[index]);
   for (; index < block->stmts_used; index++) {
      const IRStmt* statement = block->stmts[index];
      if (statement->tag != Ist_IMark)
         continue;
      if (ir_code_address(statement) != next || function_holds(walk->function, next) ||
         function_at(next, walk->is_call ? NULL : walk->function) != &linkage_stubs)
         return False;
      next += statement->Ist.IMark.len;
   }
   return True;
}

static void begin_instruction(Walk* walk, Int index)
{
   const IRStmt* mark = walk->original->stmts[index];
   Addr address = ir_code_address(mark);
   Bool is_plain = address == walk->next_instruction && !walk->is_call && walk->function &&
      function_holds(walk->function, address);
   if (!walk->function) {
      walk->function = function_at(address, NULL);
   } else if (!is_plain && (walk->is_in_last_stub || is_last_stub(walk, index))) {
      walk->is_in_last_stub = True;
      vector_push(&uncounted, walk->instruction);
      return;
   } else if (!is_plain) {
      walk->function = add_transfer(walk, address);
   }
   walk->instruction = address;
   walk->next_instruction = address + mark->Ist.IMark.len;
   walk->is_call = False;
   vector_push(&uncounted, address);
}

static void add_exit(Walk* walk, const IRStmt* exit)
{
   end_stretch(walk);
   if (exit->Ist.Exit.jk == Ijk_Boring && walk->function)
      add_jump(walk, ir_const_word(exit->Ist.Exit.dst), exit->Ist.Exit.guard);
}

static void end_block(Walk* walk)
{
   IRExpr* next = walk->original->next;
   IRJumpKind kind = walk->original->jumpkind;
   end_stretch(walk);
   // A function wrapper calls the original function as "not redirected".
   if (!walk->is_in_last_stub)
      walk->is_call = kind == Ijk_Call || kind == Ijk_NoRedir;

   if (kind == Ijk_Ret)
      emit_return(&walk->emitter, site_here(walk, False), next);
   else if (next->tag == Iex_Const && (walk->is_call || kind == Ijk_Boring))
      add_transfer(walk, ir_const_word(next->Iex.Const.con));
   else if (walk->is_call)
      add_call(walk, next);
   else if (kind == Ijk_Boring)
      emit_computed_jump(&walk->emitter, site_here(walk, False), next);
   else if (walk->function->size == 0)
      function_after_jump(walk, walk->next_instruction);
}

static Bool may_call(const IRSB* block)
{
   Int n_marks = 0;
   for (Int i = 0; i < block->stmts_used; i++)
      n_marks += cpu_statement_marks_call(block->stmts[i]);
   return n_marks > (block->jumpkind == Ijk_Ret) || block->jumpkind == Ijk_Call ||
      block->jumpkind == Ijk_NoRedir;
}

// After the program's end, Valgrind runs this to make libc and libstdc++ free their memory.
static Bool is_cores_cleanup(Addr start)
{
   const Function* function = function_at(start, NULL);
   return start == function->start && function->symbol && VG_(strcmp)(function->symbol, "_vgnU_freeres") == 0;
}

IRSB* translate_block(IRSB* original, Addr start)
{
   if (is_cores_cleanup(start)) {
      recorder.is_stopped = True;
      recorder_update_collection();
   }
   Walk walk = {original, {deepCopyIRSBExceptStmts(original), .has_toggles = has_toggles}};
   if (may_call(original))
      emit_room_check(&walk.emitter);
   for (Int i = 0; i < original->stmts_used; i++) {
      IRStmt* statement = original->stmts[i];
      if (statement->tag == Ist_IMark)
         begin_instruction(&walk, i);
      else if (statement->tag == Ist_Exit)
         add_exit(&walk, statement);
      walk.is_call |= cpu_statement_marks_call(statement);
      walk.sets_sp |= statement->tag == Ist_Put && statement->Ist.Put.offset == CPU_OFFSET_SP;
      // The clock must be right at each call too, so it is kept along with the stretches.
      if (statement->tag != Ist_Put || statement->Ist.Put.offset != TICKS_OFFSET)
         addStmtToIRSB(walk.emitter.block, statement);
   }
   if (walk.function)
      end_block(&walk);
   tl_assert(walk.n_calls <= MAX_CALLS_IN_BLOCK);
   return walk.emitter.block;
}
