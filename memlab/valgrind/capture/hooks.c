// SPDX-License-Identifier: GPL-2.0-or-later
// Runs tool code at the entry of a guest function.
//
// A replaced function's first block becomes one helper call and a return. To run the real function after all,
// that block jumps to its own address as "not redirected", which Valgrind translates and keeps apart.

#include "capture/hooks.h"

#include "capture/ir.h"
#include "capture/objects.h"
#include "capture/ticks.h"
#include "core/support/vector.h"
#include "platform/internals.h"
#include "platform/range_map.h"

#include "pub_tool_machine.h"

typedef struct {
   void* helper;
   const void* data;
} Call;

typedef struct {
   Call replacement;
   Bool diverts; // the replacement goes on to another function, and does not return
   VECTOR(Call) observers;
} Hook;

static WordMap hooks_by_address;
static RangeMap deferred_code; // to the FirstRun

// Set from the decision to run the real function until its first block starts. No other code runs between.
static UWord original_is_next;

static Hook* hook_at(Addr function)
{
   Hook** hook = (Hook**)word_map_slot(&hooks_by_address, function);
   if (!*hook)
      *hook = VG_(calloc)("memlab.hook", 1, sizeof(Hook));
   return *hook;
}

static Bool is_hooked(Addr address)
{
   return word_map_get(&hooks_by_address, address) != 0 || range_map_find(&deferred_code, address);
}

static void forget_hooks(Addr start, Addr end)
{
   for (SizeT i = 0; i < hooks_by_address.capacity; i++) {
      const WordMapEntry* entry = &hooks_by_address.entries[i];
      if (entry->key >= start && entry->key < end) {
         vector_free(&((Hook*)entry->value)->observers);
         VG_(free)((Hook*)entry->value);
      }
   }
   word_map_remove_range(&hooks_by_address, start, end);
   range_map_cut(&deferred_code, start, end, NULL, NULL);
}

void hooks_start(void)
{
   internals_stop_chasing_at(is_hooked);
   objects_subscribe(NULL, forget_hooks);
}

void hooks_replace(Addr function, Replacement replacement, const void* data)
{
   hook_at(function)->replacement = (Call){(void*)replacement, data};
}

void hooks_divert(Addr function, Replacement choose, const void* data)
{
   hooks_replace(function, choose, data);
   hook_at(function)->diverts = True;
}

void hooks_observe(Addr function, Observer observer, const void* data)
{
   Hook* hook = hook_at(function);
   vector_push(&hook->observers, (Call){(void*)observer, data});
}

void hooks_defer(Addr start, Addr end, FirstRun set_hooks)
{
   range_map_set(&deferred_code, start, end, (UWord)set_hooks);
}

void hooks_restore(Addr function)
{
   Hook* hook = (Hook*)word_map_get(&hooks_by_address, function);
   if (hook)
      hook->replacement = (Call){0};
}

Addr hooks_run_original(GuestState* state)
{
   original_is_next = True;
   return 0;
}

static void add_call(IRSB* block, const Call* call, IRTemp result)
{
   IRDirty* dirty = unsafeIRDirty_0_N(0, "memlab_hook",
      VG_(fnptr_to_fnentry)(call->helper), mkIRExprVec_2(IRExpr_GSPTR(), ir_word((UWord)call->data)));
   dirty->tmp = result;
   ir_declare_state(dirty, Ifx_Modify, CPU_OFFSET_REGISTERS, CPU_REGISTERS_SIZE);
   ir_declare_state(dirty, Ifx_Read, CPU_OFFSET_IP, sizeof(Addr));
   ir_declare_state(dirty, Ifx_Read, TICKS_OFFSET, sizeof(ULong));
   addStmtToIRSB(block, IRStmt_Dirty(dirty));
}

static void add_replacement(IRSB* block, const Hook* hook, Addr start)
{
   IRTemp next = newIRTemp(block->tyenv, CPU_WORD_TYPE);
   add_call(block, &hook->replacement, next);
   IRExpr* declined = ir_binary(block, CPU_WORD_OP(CmpEQ), IRExpr_RdTmp(next), ir_word(0));
   addStmtToIRSB(block, IRStmt_Exit(declined, Ijk_NoRedir, CPU_WORD_CONST(start), CPU_OFFSET_IP));

   ticks_add_to_block(block, 1);
   block->next = IRExpr_RdTmp(next);
   block->jumpkind = hook->diverts ? Ijk_Boring : Ijk_Ret;
   if (hook->diverts)
      return;
   IRExpr* sp = ir_get_word(block, CPU_OFFSET_SP);
   addStmtToIRSB(
      block, IRStmt_Put(CPU_OFFSET_SP, ir_binary(block, CPU_WORD_OP(Add), sp, ir_word(CPU_RETURN_POP))));
}

static void set_deferred_hooks(Addr address)
{
   const Range* found = range_map_find(&deferred_code, address);
   if (!found)
      return;
   Range code = *found;
   range_map_cut(&deferred_code, code.start, code.end, NULL, NULL);
   ((FirstRun)code.value)(address);
}

Bool hooks_add_to_block(IRSB* block, Addr start)
{
   set_deferred_hooks(start);
   const Hook* hook = (const Hook*)word_map_get(&hooks_by_address, start);
   if (!hook)
      return False;
   if (original_is_next) {
      addStmtToIRSB(block, IRStmt_Store(Iend_LE, ir_word((UWord)&original_is_next), ir_word(False)));
      return False;
   }
   vector_for_each (observer, &hook->observers)
      add_call(block, observer, IRTemp_INVALID);
   if (hook->replacement.helper)
      add_replacement(block, hook, start);
   return hook->replacement.helper != NULL;
}
