// SPDX-License-Identifier: GPL-2.0-or-later
// One step from a frame to its caller's.

#include "image/unwinding/step.h"

FrameKind unwinder_classify(Unwinder* unwinder, Addr ip, Bool was_interrupted, FrameRules* rules)
{
   Memory* memory = &unwinder->memory;
   if (code_sigreturn_context(memory, unwinder->cpu, ip) != NOT_SIGRETURN)
      return FRAME_OF_SIGNAL;
   Addr place = was_interrupted ? ip : call_before(unwinder->cpu, ip);
   UnwindTables tables;
   Bool has_rules = unwinder->find_tables(unwinder, place, &tables) &&
      (arm_index_find(memory, &tables, place, rules) || eh_frame_find(memory, &tables, place, rules));
   if (has_rules && rules->row.saved[rules->return_register].kind == SAVED_LOST)
      return FRAME_IS_OUTERMOST;
   // A coroutine returns to the start of a function, so the byte before belongs to another.
   Bool may_be_made_up = !was_interrupted && (!has_rules || rules->function_end == ip);
   if (may_be_made_up && !code_follows_call(memory, unwinder->cpu, ip))
      return FRAME_IS_OUTERMOST;
   return has_rules ? FRAME_HAS_RULES : FRAME_HAS_NO_RULES;
}

static Bool find_cfa(Unwinder* unwinder, const FrameRules* rules, const Registers* registers, Addr* cfa)
{
   const Row* row = &rules->row;
   CpuFacts facts = cpu_facts(unwinder->cpu);
   if (row->cfa_register == CFA_BY_EXPRESSION)
      return expression_evaluate(
         &unwinder->memory, rules->origin + row->cfa_expression, registers, NULL, cfa);
   // On arm64 the frame pointer points at its own saved value, which may be anywhere in the frame.
   if (registers->has_guessed_sp && row->saved[facts.fp].kind == SAVED_AT_OFFSET) {
      *cfa = registers->values[facts.fp] - row->saved[facts.fp].operand;
      return True;
   }
   *cfa = registers->values[row->cfa_register] + row->cfa_offset;
   return registers_have(registers, row->cfa_register);
}

static Bool restore(
   Memory* memory, const FrameRules* rules, UInt number, const Registers* callee, Addr cfa, UWord* value)
{
   Saved saved = rules->row.saved[number];
   switch (saved.kind) {
   case SAVED_NOWHERE:
   case SAVED_IN_REGISTER:
      number = saved.kind == SAVED_NOWHERE ? number : (UInt)saved.operand;
      if (!registers_have(callee, number))
         return False;
      *value = callee->values[number];
      return True;
   case SAVED_AT_OFFSET:
      return memory_read_word(memory, cfa + saved.operand, value);
   case SAVED_AS_OFFSET:
      *value = cfa + saved.operand;
      return True;
   case SAVED_AT_EXPRESSION:
   case SAVED_AS_EXPRESSION:
      return expression_evaluate(memory, rules->origin + saved.operand, callee, &cfa, value) &&
         (saved.kind == SAVED_AS_EXPRESSION || memory_read_word(memory, *value, value));
   default:
      return False;
   }
}

static Step step_by_rules(Unwinder* unwinder, const FrameRules* rules, Registers* registers)
{
   CpuFacts facts = cpu_facts(unwinder->cpu);
   Registers callee = *registers;
   // The rules of a PLT ask how far the ip has got in its entry.
   if (unwinder->cpu == CPU_AMD64)
      registers_set(&callee, facts.link, callee.ip);
   Addr cfa;
   if (!find_cfa(unwinder, rules, &callee, &cfa))
      return STEP_FAILED;
   *registers = (Registers){.was_interrupted = rules->is_signal_frame};
   for (UInt number = 0; number < MAX_REGISTERS; number++)
      if (restore(&unwinder->memory, rules, number, &callee, cfa, &registers->values[number]))
         registers->known |= 1ULL << number;
   if (rules->row.saved[facts.sp].kind == SAVED_NOWHERE)
      registers_set(registers, facts.sp, cfa);
   if (!registers_have(registers, rules->return_register) || !registers_have(registers, facts.sp))
      return STEP_FAILED;
   registers->ip = registers->values[rules->return_register] & unwinder->address_mask;
   if (rules->is_signal_frame)
      return STEP_OVER_SIGNAL;
   // A function that has made a call has saved its return address, and so has a frame.
   Bool has_frame =
      registers->values[facts.sp] != callee.values[facts.sp] && rules->row.saved[rules->return_register].kind;
   return registers->ip && (has_frame || callee.was_interrupted) ? STEP_TO_CALLER : STEP_AT_END;
}

static Bool return_to(Unwinder* unwinder, Registers* registers, Addr address, Addr sp)
{
   address &= unwinder->address_mask;
   if (!code_follows_call(&unwinder->memory, unwinder->cpu, address))
      return False;
   registers->ip = address;
   registers->was_interrupted = False;
   registers->values[cpu_facts(unwinder->cpu).sp] = sp;
   return True;
}

// For a stub, a small function in assembly, or a call that went astray. Code that was made at run time is
// left out, because it keeps its frame pointer.
static Bool step_out_of_leaf(Unwinder* unwinder, Registers* registers)
{
   CpuFacts facts = cpu_facts(unwinder->cpu);
   UnwindTables tables;
   UChar code;
   if (!unwinder->find_tables(unwinder, registers->ip, &tables) &&
      unwinder->memory.read(&unwinder->memory, registers->ip, &code, sizeof code))
      return False;
   Addr sp = registers->values[facts.sp];
   if (unwinder->cpu != CPU_AMD64)
      return return_to(unwinder, registers, registers->values[facts.link], sp);
   UWord top;
   return memory_read_word(&unwinder->memory, sp, &top) &&
      return_to(unwinder, registers, top, sp + sizeof top);
}

// The frame pointer may lead to another stack, as it does where Go calls C.
static Bool step_by_frame_pointer(Unwinder* unwinder, Registers* registers)
{
   CpuFacts facts = cpu_facts(unwinder->cpu);
   Addr fp = registers->values[facts.fp];
   UWord link[2]; // the caller's frame pointer, and the return address
   if (unwinder->cpu == CPU_ARM || !registers_have(registers, facts.fp) || fp % sizeof(UWord) ||
      !unwinder->memory.read(&unwinder->memory, fp, link, sizeof link) || link[0] == fp ||
      !return_to(unwinder, registers, link[1], fp + sizeof link))
      return False;
   registers->known = 1ULL << facts.sp;
   registers_set(registers, facts.fp, link[0]);
   registers->has_guessed_sp = unwinder->cpu == CPU_ARM64;
   return True;
}

Step unwinder_step(Unwinder* unwinder, Registers* registers)
{
   FrameRules rules;
   switch (unwinder_classify(unwinder, registers->ip, registers->was_interrupted, &rules)) {
   case FRAME_HAS_RULES:
      return step_by_rules(unwinder, &rules, registers);
   case FRAME_OF_SIGNAL: {
      Addr context = registers->values[cpu_facts(unwinder->cpu).sp] +
         code_sigreturn_context(&unwinder->memory, unwinder->cpu, registers->ip);
      return registers_of_context(&unwinder->memory, unwinder->cpu, context, registers) ? STEP_OVER_SIGNAL
                                                                                        : STEP_AT_END;
   }
   case FRAME_HAS_NO_RULES:
      if (registers->was_interrupted && step_out_of_leaf(unwinder, registers))
         return STEP_TO_CALLER;
      return step_by_frame_pointer(unwinder, registers) ? STEP_TO_CALLER : STEP_AT_END;
   default:
      return STEP_AT_END;
   }
}
