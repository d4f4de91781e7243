// SPDX-License-Identifier: GPL-2.0-or-later
// Shortens the rules of a frame, and keeps them.

#include "native/stacks/rule_cache.h"

RuleEntry rule_cache[1 << RULE_SET_BITS][N_RULE_WAYS] __attribute__((aligned(64)));

enum { WORD = sizeof(Addr) };

static Bool shorten_realigned(Memory* memory, const FrameRules* rules, QuickRule* rule, Long* frame_size)
{
   UInt fp = frame_pointer_register(0);
   Saved saved = rules->row.saved[fp];
   Long offset;
   rule->kind = QUICK_REALIGNED;
   return saved.kind == SAVED_AT_EXPRESSION &&
      expression_is_offset(memory, rules->origin + saved.operand, fp, False, &offset) && offset == 0 &&
      expression_is_offset(memory, rules->origin + rules->row.cfa_expression, fp, True, frame_size);
}

static Bool shorten_plain(const Row* row, QuickRule* rule)
{
   if (row->cfa_register == cpu_facts(OWN_CPU).sp)
      rule->kind = QUICK_FROM_SP;
   for (UInt i = 0; i < N_FRAME_POINTERS; i++) {
      if (row->cfa_register == frame_pointer_register(i)) {
         rule->kind = QUICK_FROM_FP;
         rule->fp_index = i;
      }
      Saved saved = row->saved[frame_pointer_register(i)];
      if (saved.kind == SAVED_NOWHERE)
         continue;
      rule->fp_offsets[i] = (FpOffset)(saved.operand / WORD);
      if (saved.kind != SAVED_AT_OFFSET || saved.operand >= 0 || rule->fp_offsets[i] * WORD != saved.operand)
         return False;
   }
   return rule->kind != QUICK_UNKNOWN;
}

static Bool shorten(Memory* memory, const FrameRules* rules, QuickRule* rule)
{
   const Row* row = &rules->row;
   Saved ip = row->saved[rules->return_register];
   if (rules->is_signal_frame || ip.kind != SAVED_AT_OFFSET || ip.operand >= 0 ||
      row->saved[cpu_facts(OWN_CPU).sp].kind != SAVED_NOWHERE)
      return False;
   Long frame_size = row->cfa_offset;
   Bool fits = row->cfa_register == CFA_BY_EXPRESSION ? shorten_realigned(memory, rules, rule, &frame_size)
                                                      : shorten_plain(row, rule);
   rule->frame_size = (Int)frame_size;
   rule->ip_offset = (short)(ip.operand / WORD);
   return fits && rule->frame_size == frame_size && frame_size % WORD == 0 &&
      rule->ip_offset * WORD == ip.operand;
}

static QuickRule work_out(Unwinder* unwinder, Addr return_address)
{
   FrameRules rules;
   QuickRule rule = {.bits = 0};
   FrameKind kind = unwinder_classify(unwinder, return_address, False, &rules);
   if (kind == FRAME_IS_OUTERMOST || (kind == FRAME_HAS_NO_RULES && OWN_CPU == CPU_ARM))
      rule.kind = QUICK_OUTERMOST;
   else if (kind == FRAME_HAS_NO_RULES)
      rule =
         (QuickRule){{.kind = QUICK_GUESSED, .frame_size = 2 * WORD, .ip_offset = -1, .fp_offsets = {-2}}};
   else if (kind == FRAME_OF_SIGNAL || !shorten(&unwinder->memory, &rules, &rule))
      rule.kind = QUICK_NONE;
   rule.may_be_made_up =
      kind != FRAME_OF_SIGNAL && !code_follows_call(&unwinder->memory, OWN_CPU, return_address);
   return rule;
}

static void store(RuleEntry* entry, RuleEntry value)
{
   __atomic_store_n(&entry->check, value.check, __ATOMIC_RELAXED);
   __atomic_store_n(&entry->rule, value.rule, __ATOMIC_RELAXED);
}

static RuleEntry load(const RuleEntry* entry)
{
   return (RuleEntry){
      __atomic_load_n(&entry->check, __ATOMIC_RELAXED), __atomic_load_n(&entry->rule, __ATOMIC_RELAXED)};
}

QuickRule rule_cache_learn(Unwinder* unwinder, Addr return_address)
{
   QuickRule rule = work_out(unwinder, return_address);
   // A full set gives up its ways in turn. Moving an entry could bring back one that a dlclose has just
   // dropped.
   static UInt turn;
   RuleEntry* set = rule_set_of(return_address);
   UInt way = 0;
   while (way < N_RULE_WAYS && load(&set[way]).rule)
      way++;
   if (way == N_RULE_WAYS)
      way = __atomic_fetch_add(&turn, 1, __ATOMIC_RELAXED) % N_RULE_WAYS;
   store(&set[way], (RuleEntry){return_address + rule_scrambled(rule.bits), rule.bits});
   return rule;
}

void rule_cache_forget(Addr code_start, Addr code_end)
{
   for (UInt i = 0; i < COUNT_OF(rule_cache); i++) {
      for (UInt way = 0; way < N_RULE_WAYS; way++) {
         RuleEntry entry = load(&rule_cache[i][way]);
         if (entry.check - rule_scrambled(entry.rule) - code_start <= code_end - code_start)
            store(&rule_cache[i][way], (RuleEntry){0});
      }
   }
}
