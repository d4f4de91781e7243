// SPDX-License-Identifier: GPL-2.0-or-later
// Makes translated code copy each new frame to the table of stale slots, and erase the copy at each store.
//
// A store that changes a word needs no care: the word then differs from its copy. Erasing is for the store
// that writes the very pointer that already lay there. Watching all stores would be too slow, so memlab
// watches those that are relative to the stack pointer, those that go to a stack when they first run, those
// of functions that are later given an address on a stack, and those of memcpy.

#include "translation/frame_watch.h"

#include "capture/ir.h"
#include "capture/red_zone.h"
#include "capture/stacks.h"
#include "capture/stale_slots.h"
#include "core/support/vector.h"
#include "interception/interception.h"
#include "platform/system.h"
#include "setup/options.h"
#include "translation/block_values.h"
#include "translation/out_parameters.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_debuginfo.h"
#include "pub_tool_machine.h"

enum {
   WORD = sizeof(UWord),
   RED_ZONE = VG_STACK_REDZONE_SZB,
   INLINE_FRAME = 20 * WORD, // a helper copies bigger ones
   MAX_PENDING = 64,
   SMALL_NUMBER = 1 << 16,
};

typedef enum { LEAVE, COPY, ERASE } Work;

typedef struct {
   Word offset; // from the root of the stack pointer
   Work work;
} Pending;

// Copying and erasing the slots near the stack pointer is put off until the block's next exit. By then, much
// of that work has cancelled out, or can be done two words at a time.
static struct {
   const IRSB* original;
   IRSB* block;
   Addr ip;
   Sum sp;
   IRExpr* sp_place; // where the root of the stack pointer is in the table, once that is computed
   IRTemp other_root;
   IRExpr* other_place;
   UInt n_pending;
   Pending pending[MAX_PENDING]; // by offset, descending
} watch;

// The loads and stores that were added to the latest block.
static VECTOR(const IRStmt*) added;

static Bool is_on(void)
{
   return SET_HAS(options.remedies, REMEDY_CLEAR_FRAMES);
}

static IRExpr* plus(IRExpr* address, Word offset)
{
   return offset ? ir_binary(watch.block, CPU_WORD_OP(Add), address, ir_word(offset)) : address;
}

static IRExpr* index_in_table(IRTemp root)
{
   return ir_binary(watch.block, CPU_WORD_OP(And), IRExpr_RdTmp(root), ir_word(STALE_TABLE_SIZE - 1));
}

// On amd64 and x86 the table's address fits into each store, and elsewhere it is added once.
static IRExpr* place_of(IRExpr* index)
{
   return CPU_HAS_LINK_REGISTER ? plus(index, (Word)stale_slots_copy_of(0)) : index;
}

static void add_access(IRStmt* statement)
{
   addStmtToIRSB(watch.block, statement);
   vector_push(&added, statement);
}

static IRExpr* add_load(Word offset, Bool is_pair)
{
   IRType type = is_pair ? Ity_V128 : CPU_WORD_TYPE;
   IRTemp value = newIRTemp(watch.block->tyenv, type);
   add_access(IRStmt_WrTmp(value, IRExpr_Load(Iend_LE, type, plus(IRExpr_RdTmp(watch.sp.root), offset))));
   return IRExpr_RdTmp(value);
}

static void add_store(IRExpr* place, Word offset, IRExpr* value)
{
   IRExpr* address = plus(place, offset + (CPU_HAS_LINK_REGISTER ? 0 : (Word)stale_slots_copy_of(0)));
   add_access(IRStmt_Store(Iend_LE, address, value));
}

static IRExpr* zero(Bool is_pair)
{
   return is_pair ? IRExpr_Const(IRConst_V128(0)) : ir_word(0);
}

static void flush(void)
{
   for (UInt i = 0; i < watch.n_pending; i++) {
      const Pending* slot = &watch.pending[i];
      if (slot->work == LEAVE || !is_on())
         continue;
      Bool is_pair = WORD == 8 && i + 1 < watch.n_pending && slot[1].work == slot->work &&
         slot[1].offset == slot->offset - WORD;
      i += is_pair;
      Word offset = watch.pending[i].offset;
      if (!watch.sp_place)
         watch.sp_place = place_of(index_in_table(watch.sp.root));
      add_store(watch.sp_place, offset, slot->work == COPY ? add_load(offset, is_pair) : zero(is_pair));
   }
   watch.n_pending = 0;
}

// A planned copy never replaces pending work on the same slot. ARM stores a frame's first words before it
// lowers the stack pointer, and those words are not stale.
static void plan(Word offset, Work work)
{
   UInt i = watch.n_pending;
   while (i > 0 && watch.pending[i - 1].offset < offset)
      i--;
   if (i > 0 && watch.pending[i - 1].offset == offset) {
      if (work != COPY)
         watch.pending[i - 1].work = work;
      return;
   }
   for (UInt last = watch.n_pending++; last > i; last--)
      watch.pending[last] = watch.pending[last - 1];
   watch.pending[i] = (Pending){offset, work};
}

static void make_room(UInt n_slots)
{
   if (watch.n_pending + n_slots > MAX_PENDING)
      flush();
}

static void add_frame_call(IRExpr* new_sp)
{
   if (!is_on())
      return;
   IRExpr* old_sp = plus(IRExpr_RdTmp(watch.sp.root), watch.sp.offset);
   addStmtToIRSB(watch.block,
      IRStmt_Dirty(unsafeIRDirty_0_N(0, "stale_slots_note_frame",
         VG_(fnptr_to_fnentry)(stale_slots_note_frame), mkIRExprVec_3(new_sp, old_sp, ir_word(watch.ip)))));
}

// As for alloca, a realigned frame, or a very big one.
static Bool is_lowered_from_sp(IRTemp root)
{
   for (const IRExpr* value; (value = block_values_definition(root)) && value->tag == Iex_Binop;) {
      IROp op = value->Iex.Binop.op;
      Bool is_by_constant = op == CPU_WORD_OP(Add) && value->Iex.Binop.arg2->tag == Iex_Const;
      if (op != CPU_WORD_OP(Sub) && op != CPU_WORD_OP(And) && !is_by_constant)
         return False;
      root = block_values_sum(value->Iex.Binop.arg1).root;
      if (root == watch.sp.root)
         return root != IRTemp_INVALID;
   }
   return False;
}

static void move_to_root(Sum sp)
{
   flush();
   watch.sp = sp;
   watch.sp_place = NULL;
}

static void follow_new_sp(IRExpr* new_sp)
{
   Sum sp = block_values_sum(new_sp);
   if (sp.root != watch.sp.root || sp.root == IRTemp_INVALID) {
      if (is_lowered_from_sp(sp.root))
         add_frame_call(new_sp);
      move_to_root(sp);
      return;
   }
   Word growth = watch.sp.offset - sp.offset;
   // Assembly steps over the red zone before it pushes, and what is in there stays live.
   if (RED_ZONE > 0 && growth == RED_ZONE && red_zone_in_use(watch.ip))
      growth = 0;
   if (growth > INLINE_FRAME) {
      add_frame_call(new_sp);
   } else if (growth > 0 && sp.offset % WORD == 0) {
      make_room(INLINE_FRAME / WORD);
      for (Word offset = VG_ROUNDDN(watch.sp.offset, WORD) - WORD; offset >= sp.offset; offset -= WORD)
         plan(offset, COPY);
   }
   while (growth < 0 && watch.n_pending > 0 && watch.pending[watch.n_pending - 1].offset < sp.offset)
      watch.n_pending--;
   watch.sp = sp;
}

static Bool may_hold_pointer(const IRExpr* data)
{
   if (data->tag == Iex_Const)
      return False;
   const IRExpr* value = block_values_definition(data->Iex.RdTmp.tmp);
   IROp op = value && value->tag == Iex_Unop ? value->Iex.Unop.op : Iop_INVALID;
   return WORD == 4 || (op != Iop_32Uto64 && op != Iop_32Sto64);
}

static IRExpr* current_sp(void)
{
   return watch.sp.root == IRTemp_INVALID ? ir_get_word(watch.block, CPU_OFFSET_SP)
                                          : IRExpr_RdTmp(watch.sp.root);
}

// A real frame pointer points at the saved one, and a return address follows that.
static Bool is_frame_pointer(IRTemp root, Addr sp)
{
   const IRExpr* value = block_values_definition(root);
   if (!value || value->tag != Iex_Get || value->Iex.Get.offset != CPU_OFFSET_FP)
      return False;
   Addr fp = block_values_register(CPU_OFFSET_FP);
   if (fp - sp >= STALE_STACK_SIZE || fp % WORD != 0 || !system_is_readable(fp + WORD, WORD))
      return False;
   const NSegment* code = VG_(am_find_nsegment)(((const Addr*)fp)[1]);
   return code && code->hasX;
}

// The same code may later store to the heap, and must then erase nothing.
static IRExpr* index_if_on_stack(IRTemp root)
{
   IRExpr* lowest = plus(current_sp(), -STALE_TABLE_MARGIN);
   IRExpr* distance = ir_binary(watch.block, CPU_WORD_OP(Sub), IRExpr_RdTmp(root), lowest);
   IRExpr* is_near =
      ir_binary(watch.block, WORD == 8 ? Iop_CmpLT64U : Iop_CmpLT32U, distance, ir_word(STALE_STACK_SIZE));
   return ir_assign(watch.block, IRExpr_ITE(is_near, index_in_table(root), ir_word(STALE_TABLE_DUMP)));
}

// memcpy's stores are always watched, because where its first call wrote says nothing about later calls. A
// stripped C library has no name for memcpy, so any of its nameless code may be that.
static Bool may_be_in_memcpy(void)
{
   const DebugInfo* object = VG_(find_DebugInfo)(VG_(current_DiEpoch)(), watch.ip);
   const HChar* name = object ? VG_(DebugInfo_get_soname)(object) : NULL;
   Bool is_in_libc = name && VG_STREQN(5, name, "libc.");
   if (!is_in_libc && !interception.is_static)
      return False;
   if (!VG_(get_fnname)(VG_(current_DiEpoch)(), watch.ip, &name))
      return is_in_libc;
   return VG_(strstr)(name, "memcpy") || VG_(strstr)(name, "memmove");
}

static void follow_store_by_pointer(const IRExpr* address, const IRExpr* data, Word size)
{
   Sum sum = block_values_sum(address);
   Addr sp = block_values_register(CPU_OFFSET_SP);
   Addr target = block_values_guess(address);
   Bool is_near = target - (sp - STALE_TABLE_MARGIN) < STALE_STACK_SIZE;
   Bool is_on_stack = target && (is_near || stacks_is_on_any_stack(target));
   Bool may_be_pointer = block_values_guess(data) - 1 >= SMALL_NUMBER;
   if (!(may_be_pointer && (is_on_stack || out_parameters_may_reach_stack(watch.ip))) && !may_be_in_memcpy())
      return;
   Bool is_in_frame = is_frame_pointer(sum.root, sp);
   if (RED_ZONE > 0 && watch.sp.root != IRTemp_INVALID)
      sp = block_values_guess(IRExpr_RdTmp(watch.sp.root)) + watch.sp.offset;
   if (sp - target - 1 < RED_ZONE)
      red_zone_note_store(watch.ip, is_in_frame ? sp - target : RED_ZONE);
   if (!is_on())
      return;
   if (watch.other_root != sum.root) {
      watch.other_root = sum.root;
      watch.other_place = place_of(
         is_in_frame || (is_on_stack && !is_near) ? index_in_table(sum.root) : index_if_on_stack(sum.root));
   }
   for (Word done = 0; done < size;) {
      Bool is_pair = WORD == 8 && size - done >= 2L * WORD;
      add_store(watch.other_place, sum.offset + done, zero(is_pair));
      done += is_pair ? 2 * WORD : WORD;
   }
}

static Bool has_pending_copy(void)
{
   for (UInt i = 0; i < watch.n_pending; i++)
      if (watch.pending[i].work == COPY)
         return True;
   return False;
}

static void follow_store(const IRExpr* address, const IRExpr* data)
{
   Word size = sizeofIRType(typeOfIRExpr(watch.original->tyenv, data));
   Sum sum = block_values_sum(address);
   if (size < WORD || sum.root == IRTemp_INVALID)
      return;
   Bool matters = may_hold_pointer(data);
   if (sum.root == watch.sp.root && sum.offset % WORD == 0) {
      make_room(size / WORD);
      for (Word done = 0; done < size; done += WORD)
         plan(sum.offset + done, matters ? ERASE : LEAVE);
      if (matters)
         red_zone_note_store(watch.ip, watch.sp.offset - sum.offset);
   } else if (matters) {
      // It may go into the new frame, whose copy must be made first.
      if (has_pending_copy())
         flush();
      follow_store_by_pointer(address, data, size);
   }
}

void frame_watch_begin_block(ThreadId tid, const IRSB* original, IRSB* block)
{
   block_values_begin(tid, original);
   watch.original = original;
   watch.block = block;
   watch.other_root = IRTemp_INVALID;
   watch.n_pending = added.count = 0;
   move_to_root((Sum){IRTemp_INVALID});
}

void frame_watch_add_before(Int index)
{
   const IRStmt* statement = watch.original->stmts[index];
   switch (statement->tag) {
   case Ist_IMark:
      watch.ip = statement->Ist.IMark.addr;
      break;
   case Ist_WrTmp:
      block_values_follow(index);
      const IRExpr* value = statement->Ist.WrTmp.data;
      if (value->tag == Iex_Get && value->Iex.Get.offset == CPU_OFFSET_SP &&
         value->Iex.Get.ty == CPU_WORD_TYPE)
         move_to_root((Sum){statement->Ist.WrTmp.tmp});
      break;
   case Ist_Put:
      if (statement->Ist.Put.offset == CPU_OFFSET_SP)
         follow_new_sp(statement->Ist.Put.data);
      break;
   case Ist_Store:
      follow_store(statement->Ist.Store.addr, statement->Ist.Store.data);
      block_values_follow(index);
      break;
   case Ist_StoreG:
      follow_store(statement->Ist.StoreG.details->addr, statement->Ist.StoreG.details->data);
      break;
   case Ist_CAS:
      follow_store(statement->Ist.CAS.details->addr, statement->Ist.CAS.details->dataLo);
      break;
   case Ist_LLSC:
      // No other store may come between the two halves of an atomic update.
      if (!statement->Ist.LLSC.storedata)
         flush();
      break;
   case Ist_Exit:
   case Ist_Dirty:
      flush();
      break;
   default:
      break;
   }
}

void frame_watch_end_block(void)
{
   flush();
   if (is_on())
      out_parameters_end_block(watch.original);
}

void frame_watch_note_added(const IRStmt* statement)
{
   vector_push(&added, statement);
}

Bool frame_watch_has_added(const IRStmt* statement)
{
   vector_for_each (access, &added)
      if (*access == statement)
         return True;
   return False;
}
