// SPDX-License-Identifier: GPL-2.0-or-later
// Of the steps between two exits of a block, only the last needs a store.

#include "losses/departures.h"

#include "capture/ir.h"
#include "losses/spots.h"
#include "losses/steps.h"
#include "platform/registers.h"

typedef struct {
   Routine* routine;
   const Spot* spot;
} Departure;

static struct {
   IRSB* block;
   // About the current instruction.
   Addr ip, next_ip;
   Routine* routine;
   CodeStep* step; // NULL without lines
   UInt line;
   Bool is_test, is_call, is_idle;
   Bool has_set_result; // on the current line, since its last call
   Bool follows_call;   // on the current line
   Departure pending;
} at;

void departures_begin_block(IRSB* block)
{
   VG_(memset)(&at, 0, sizeof at);
   at.block = block;
}

Bool departures_have_lines(void)
{
   return at.routine != NULL;
}

static void add_store(IRExpr* address, IRExpr* value)
{
   addStmtToIRSB(at.block, IRStmt_Store(Iend_LE, address, value));
}

static void add_departure(Departure departure)
{
   if (departure.routine)
      add_store(
         ir_word((UWord)&departure.routine->departure), IRExpr_Const(IRConst_U32(departure.spot->number)));
}

static void flush(void)
{
   add_departure(at.pending);
   at.pending.routine = NULL;
}

static void add_tail_call(const Routine* target)
{
   Spot* spot = spot_at(at.ip, SPOT_TAIL_CALL);
   spot->target = target;
   IRExpr* sp = ir_get_word(at.block, CPU_OFFSET_SP);
   IRExpr* offset = ir_binary(at.block, CPU_WORD_OP(And), sp, ir_word((N_TAIL_CALLS - 1) * sizeof(TailCall)));
   IRExpr* values[] = {ir_word(spot->number),
      CPU_HAS_LINK_REGISTER ? ir_get_word(at.block, CPU_OFFSET_LINK)
                            : ir_assign(at.block, IRExpr_Load(Iend_LE, CPU_WORD_TYPE, sp))};
   for (UInt i = 0; i < COUNT_OF(values); i++)
      add_store(
         ir_binary(at.block, CPU_WORD_OP(Add), offset, ir_word((UWord)spots_tail_calls + i * sizeof(UWord))),
         values[i]);
}

// The step from the current instruction to the one at `target`, if it leaves one of the function's own lines.
static Departure step_to(Addr target)
{
   if (!at.routine)
      return (Departure){0};
   Routine* routine = spots_routine_at(target);
   Bool is_onward = target == at.next_ip;
   if (routine != at.routine && (!routine || (target | 1) == (routine->start | 1)) && !is_onward) {
      Bool is_tail_call = !at.is_test && !(routine && routine->is_cold);
      if (is_tail_call)
         add_tail_call(routine);
      return (Departure){at.routine, spot_at(at.ip, is_tail_call ? SPOT_TAIL_CALL : SPOT_TEST)};
   }
   if (!routine || !at.line || spots_own_line(routine, target) == at.line)
      return (Departure){0};
   SpotKind kind = at.is_test    ? SPOT_TEST
      : at.has_set_result        ? SPOT_RESULT
      : is_onward && !at.is_idle ? SPOT_ONWARD
      : at.follows_call          ? SPOT_CALL_AND_JUMP
                                 : SPOT_JUMP;
   return (Departure){routine, spot_at(at.ip, kind)};
}

static void leave_instruction(Addr target)
{
   if (at.step && at.is_call)
      steps_note_call(at.step, at.ip);
   else if (at.step)
      steps_add_target(at.step, target);
   Departure departure = step_to(at.is_call ? at.next_ip : target);
   if (!departure.routine)
      return;
   if (departure.routine != at.pending.routine)
      flush();
   at.pending = departure;
}

static void begin_instruction(const IRStmt* mark)
{
   Addr ip = ir_code_address(mark);
   leave_instruction(ip);
   Routine* routine = spots_routine_at(ip);
   UInt line = routine ? spots_own_line(routine, ip) : 0;
   at.has_set_result &= line == at.line && routine == at.routine;
   // A block may start where a call returns.
   at.follows_call = at.ip
      ? at.follows_call && line == at.line && routine == at.routine
      : routine && ip != routine->start && spots_own_line(routine, cpu_call_address(ip)) == line;
   at.ip = ip;
   at.next_ip = ip + mark->Ist.IMark.len;
   at.routine = routine;
   at.step = routine ? steps_note(ip, mark->Ist.IMark.len) : NULL;
   at.line = line;
   at.is_test = at.is_call = False;
   // Without optimisation, gcc leaves a nop for a return that needs no jump.
   at.is_idle = routine && cpu_is_nop(mark->Ist.IMark.addr, mark->Ist.IMark.len);
}

// A call keeps the address of the next instruction, on the stack or in a register.
static void note_value(const IRExpr* data)
{
   if (data->tag == Iex_Const && typeOfIRExpr(at.block->tyenv, data) == CPU_WORD_TYPE &&
      ir_const_word(data->Iex.Const.con) == at.next_ip) {
      at.is_call = True;
      at.has_set_result = False;
   }
}

void departures_add_before(const IRStmt* statement)
{
   if (statement->tag == Ist_IMark) {
      begin_instruction(statement);
   } else if (statement->tag == Ist_Store) {
      note_value(statement->Ist.Store.data);
   } else if (statement->tag == Ist_Put) {
      at.has_set_result |= statement->Ist.Put.offset == CPU_OFFSET_RESULT;
      if (CPU_HAS_LINK_REGISTER && statement->Ist.Put.offset == CPU_OFFSET_LINK)
         note_value(statement->Ist.Put.data);
   } else if (statement->tag == Ist_Exit && statement->Ist.Exit.jk == Ijk_Boring) {
      at.is_test = True;
      if (at.step)
         steps_add_target(at.step, ir_const_word(statement->Ist.Exit.dst));
      Departure taken = step_to(ir_const_word(statement->Ist.Exit.dst));
      if (taken.routine != at.pending.routine)
         flush();
      add_departure(taken);
   }
}

void departures_end_block(void)
{
   const IRExpr* next = at.block->next;
   at.is_call |= at.block->jumpkind == Ijk_Call;
   if (at.is_call || (next->tag == Iex_Const && at.block->jumpkind == Ijk_Boring))
      leave_instruction(next->tag == Iex_Const ? ir_const_word(next->Iex.Const.con) : 0);
   else if (at.step)
      at.step->kind = at.block->jumpkind == Ijk_Ret ? STEP_RETURN : STEP_UNKNOWN;
   flush();
}
