// SPDX-License-Identifier: GPL-2.0-or-later
// Lists a block's accesses, joins those that one mark can cover, and adds the marks.
//
// Accesses by the stack pointer or the frame pointer are half of all, and get no mark. A stack may lie in a
// heap block, so the place that the stack pointer jumps to gets a mark of its own kind instead.

#include "use/access_marks.h"

#include "capture/ir.h"
#include "platform/internals.h"
#include "translation/frame_watch.h"
#include "use/marks.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_machine.h"

// A helper marks longer accesses, such as the saving of all vector registers.
enum { MAX_INLINE_BYTES = 2 * MAX_MARK_BYTES };

// A temporary plus a constant.
typedef struct {
   IRTemp base; // IRTemp_INVALID for a constant
   UWord offset;
} Address;

typedef enum { BASE_ANY, BASE_IN_STACK, BASE_FIRST_FP } BaseKind;

typedef struct {
   Address address;
   BaseKind kind;
} Temporary;

typedef struct {
   Int statement; // that makes the access
   MarkKind kind;
   Address address;
   UWord length;
   IRExpr* guard; // or NULL
} Access;

static struct {
   const IRSB* original;
   Addr start;
   Int statement;
   Bool has_changed_fp;
   SizeT first_since_exit;   // the accesses from here on happen together
   SizeT first_since_helper; // no allocation lies between the accesses from here on
   VECTOR(Temporary) temporaries;
   VECTOR(Access) accesses;
} plan;

static Address address_of(const IRExpr* atom)
{
   return atom->tag == Iex_Const ? (Address){IRTemp_INVALID, ir_const_word(atom->Iex.Const.con)}
                                 : plan.temporaries.items[atom->Iex.RdTmp.tmp].address;
}

// Optimised code may keep anything in that register. It is a frame pointer if the unwind tables find the
// caller's frame from it alone.
static Bool has_frame_pointer(Addr ip)
{
   enum { N_WORDS = 512, N_WORDS_BELOW = 32, UNRELATED_VALUE = 0x40 };
   static Addr frame[N_WORDS];
   UnwindRegs regs = {.ip = ip, .sp = UNRELATED_VALUE};
   // 32-bit ARM has two, and CPU_OFFSET_FP is the last.
   *cpu_frame_pointer(&regs, CPU_N_FRAME_POINTERS - 1) = (Addr)&frame[N_WORDS_BELOW];
   return VG_(use_CF_info)(&regs, (Addr)frame, (Addr)frame + sizeof frame) &&
      regs.sp - (Addr)frame < sizeof frame;
}

static Bool is_in_stack(Address address)
{
   if (address.base == IRTemp_INVALID)
      return False;
   BaseKind* kind = &plan.temporaries.items[address.base].kind;
   if (*kind == BASE_FIRST_FP)
      *kind = has_frame_pointer(plan.start) ? BASE_IN_STACK : BASE_ANY;
   return *kind == BASE_IN_STACK;
}

static void follow_assignment(IRTemp temp, const IRExpr* value)
{
   Temporary* known = &plan.temporaries.items[temp];
   if (value->tag == Iex_Get && value->Iex.Get.offset == CPU_OFFSET_SP)
      known->kind = BASE_IN_STACK;
   if (value->tag == Iex_Get && value->Iex.Get.offset == CPU_OFFSET_FP && !plan.has_changed_fp)
      known->kind = BASE_FIRST_FP;
   if (value->tag == Iex_RdTmp)
      known->address = address_of(value);
   if (value->tag != Iex_Binop || value->Iex.Binop.arg2->tag != Iex_Const)
      return;
   IROp op = value->Iex.Binop.op;
   if (op == CPU_WORD_OP(Add) || op == CPU_WORD_OP(Sub)) {
      UWord constant = ir_const_word(value->Iex.Binop.arg2->Iex.Const.con);
      known->address = address_of(value->Iex.Binop.arg1);
      known->address.offset += op == CPU_WORD_OP(Add) ? constant : -constant;
   }
}

// Generated code may have a block's address as a constant, but a file or the tool's memory holds no blocks.
static Bool may_be_in_block(Address address)
{
   if (address.base != IRTemp_INVALID)
      return !is_in_stack(address);
   const NSegment* segment = VG_(am_find_nsegment)(address.offset);
   return !segment || (segment->kind != SkFileC && segment->kind != SkAnonV && segment->kind != SkFileV);
}

// Lets an earlier mark stand for the access too, if it covers it or can be stretched to.
static Bool join(Access* earlier, const Access* access, Bool may_stretch)
{
   Word begin = (Word)(access->address.offset - earlier->address.offset);
   if (earlier->guard || earlier->address.base != access->address.base || begin < -MAX_MARK_BYTES ||
      begin > MAX_MARK_BYTES)
      return False;
   Word end = begin + (Word)access->length;
   Word length = (Word)earlier->length;
   if (begin >= 0 && end <= length)
      return earlier->kind == access->kind || (earlier->kind == MARK_READ && access->kind == MARK_WRITE);
   Word joined = MAX_OF(end, length) - MIN_OF(begin, 0);
   if (!may_stretch || earlier->kind != access->kind || begin > length || end < 0 || joined > MAX_MARK_BYTES)
      return False;
   earlier->address.offset += MIN_OF(begin, 0);
   earlier->length = joined;
   return True;
}

static void plan_access(MarkKind kind, Address address, UWord length, IRExpr* guard)
{
   if (!may_be_in_block(address))
      return;
   Access access = {plan.statement, kind, address, length, guard};
   for (SizeT i = plan.first_since_helper; i < plan.accesses.count; i++)
      if (join(&plan.accesses.items[i], &access, !guard && i >= plan.first_since_exit))
         return;
   vector_push(&plan.accesses, access);
}

static UWord size_of(const IRExpr* value)
{
   return sizeofIRType(typeOfIRExpr(plan.original->tyenv, value));
}

static void follow_put(Int offset, const IRExpr* value)
{
   plan.has_changed_fp |= offset == CPU_OFFSET_FP;
   if (offset != CPU_OFFSET_SP || size_of(value) != sizeof(Addr) || is_in_stack(address_of(value)))
      return;
   // An empty stack's pointer may be the end of its block.
   Address below = address_of(value);
   below.offset--;
   plan_access(MARK_STACK, below, 1, NULL);
}

static void follow_guarded_load(const IRLoadG* load)
{
   IRType result, loaded;
   typeOfIRLoadGOp(load->cvt, &result, &loaded);
   plan_access(MARK_READ, address_of(load->addr), sizeofIRType(loaded), load->guard);
}

static void follow_helper(const IRDirty* call)
{
   if (call->mFx != Ifx_None)
      plan_access(
         call->mFx == Ifx_Write ? MARK_WRITE : MARK_READ, address_of(call->mAddr), call->mSize, call->guard);
   plan.first_since_helper = plan.first_since_exit = plan.accesses.count;
}

// Generated code may lie in a block, and running it reads it. Other code is far from any cells.
static void follow_instruction(Addr start, UWord length)
{
   if (length > 0 && *cells_chunk_entry(start))
      plan_access(MARK_READ, (Address){IRTemp_INVALID, start}, length, NULL);
}

static void follow(const IRStmt* statement)
{
   switch (statement->tag) {
   case Ist_IMark:
      follow_instruction(statement->Ist.IMark.addr, statement->Ist.IMark.len);
      break;
   case Ist_WrTmp: {
      const IRExpr* value = statement->Ist.WrTmp.data;
      follow_assignment(statement->Ist.WrTmp.tmp, value);
      if (value->tag == Iex_Load && !frame_watch_has_added(statement))
         plan_access(MARK_READ, address_of(value->Iex.Load.addr), size_of(value), NULL);
      break;
   }
   case Ist_Store:
      if (!frame_watch_has_added(statement))
         plan_access(
            MARK_WRITE, address_of(statement->Ist.Store.addr), size_of(statement->Ist.Store.data), NULL);
      break;
   case Ist_LoadG:
      follow_guarded_load(statement->Ist.LoadG.details);
      break;
   case Ist_StoreG: {
      const IRStoreG* store = statement->Ist.StoreG.details;
      plan_access(MARK_WRITE, address_of(store->addr), size_of(store->data), store->guard);
      break;
   }
   case Ist_CAS: {
      const IRCAS* swap = statement->Ist.CAS.details;
      plan_access(MARK_READ, address_of(swap->addr), size_of(swap->dataLo) * (swap->dataHi ? 2 : 1), NULL);
      break;
   }
   case Ist_LLSC:
      // A store between the load and its own store could make that fail for ever.
      if (!statement->Ist.LLSC.storedata)
         plan_access(MARK_READ, address_of(statement->Ist.LLSC.addr),
            sizeofIRType(typeOfIRTemp(plan.original->tyenv, statement->Ist.LLSC.result)), NULL);
      break;
   case Ist_Put:
      follow_put(statement->Ist.Put.offset, statement->Ist.Put.data);
      break;
   case Ist_Dirty:
      follow_helper(statement->Ist.Dirty.details);
      break;
   case Ist_Exit:
      plan.first_since_exit = plan.accesses.count;
      break;
   default:
      break;
   }
}

static void make_plan(const IRSB* original, Addr start)
{
   plan.original = original;
   plan.start = start;
   plan.has_changed_fp = False;
   plan.first_since_exit = plan.first_since_helper = plan.accesses.count = plan.temporaries.count = 0;
   for (Int temp = 0; temp < original->tyenv->types_used; temp++)
      vector_push(&plan.temporaries, (Temporary){{temp}});
   for (plan.statement = 0; plan.statement < original->stmts_used; plan.statement++)
      follow(original->stmts[plan.statement]);
}

static IRExpr* plus(IRSB* block, IRExpr* word, UWord constant)
{
   return constant ? ir_binary(block, CPU_WORD_OP(Add), word, ir_word(constant)) : word;
}

// Takes `count` different values, a power of two, from the bits above `shift`.
static IRExpr* field_of(IRSB* block, IRExpr* address, UInt shift, UWord count)
{
   if (address->tag == Iex_Const)
      return ir_word((ir_const_word(address->Iex.Const.con) >> shift) % count);
   if (shift > 0)
      address = ir_binary(block, CPU_WORD_OP(Shr), address, IRExpr_Const(IRConst_U8(shift)));
   return ir_binary(block, CPU_WORD_OP(And), address, ir_word(count - 1));
}

// In the form that VEX turns into one addressing mode, if the result is used just once.
static IRExpr* element_of(IRSB* block, IRExpr* base, IRExpr* index, SizeT size, UWord offset)
{
   if (index->tag == Iex_Const)
      return plus(block, base, offset + ir_const_word(index->Iex.Const.con) * size);
   IRExpr* scaled = ir_binary(block, CPU_WORD_OP(Shl), index, IRExpr_Const(IRConst_U8(__builtin_ctzl(size))));
   return plus(block, ir_binary(block, CPU_WORD_OP(Add), base, scaled), offset);
}

static IRExpr* load(IRSB* block, IRType type, IRExpr* address)
{
   return ir_assign(block, IRExpr_Load(Iend_LE, type, address));
}

// It cannot fault, whatever the address.
static void add_mark(IRSB* block, IRExpr* tables, IRExpr* address, MarkKind kind, UWord length)
{
   IRExpr* chunk_number = field_of(block, address, CHUNK_SHIFT, N_CHUNKS);
   IRExpr* chunk = load(block, CPU_WORD_TYPE,
      element_of(block, tables, chunk_number, sizeof(Addr), offsetof(MarkTables, chunks)));
   IRExpr* index = field_of(block, address, CELL_SHIFT, CELLS_PER_CHUNK);
   IRExpr* mask = load(block, Ity_I64,
      element_of(block, tables, field_of(block, address, 0, CELL_BYTES), sizeof(Cell),
         (Addr)mark_tables->masks[kind][length] - (Addr)mark_tables));
   IRExpr* cell = load(block, Ity_I64, element_of(block, chunk, index, sizeof(Cell), (Addr)cells_dump));
   IRExpr* marked = ir_binary(block, Iop_Or64, mask, cell);
   IRStmt* store =
      IRStmt_Store(Iend_LE, element_of(block, chunk, index, sizeof(Cell), (Addr)cells_dump), marked);
   addStmtToIRSB(block, store);
   frame_watch_note_added(store);
}

static void mark_long_access(UWord kind, Addr start, SizeT length)
{
   marks_set(kind, start, length);
}

static void add_access(IRSB* block, IRExpr* tables, const Access* access)
{
   IRExpr* address = access->address.base == IRTemp_INVALID
      ? ir_word(access->address.offset)
      : plus(block, IRExpr_RdTmp(access->address.base), access->address.offset);
   // No block lies at address 0.
   if (access->guard)
      address = ir_assign(block, IRExpr_ITE(access->guard, address, ir_word(0)));
   if (access->length > MAX_INLINE_BYTES) {
      addStmtToIRSB(block,
         IRStmt_Dirty(unsafeIRDirty_0_N(0, "mark_long_access",
            VG_(fnptr_to_fnentry)(mark_long_access),
               mkIRExprVec_3(ir_word(access->kind), address, ir_word(access->length)))));
      return;
   }
   for (UWord done = 0; done < access->length; done += MAX_MARK_BYTES)
      add_mark(block, tables, plus(block, address, done), access->kind,
         MIN_OF(access->length - done, MAX_MARK_BYTES));
}

IRSB* access_marks_add(const IRSB* original, Addr start)
{
   make_plan(original, start);
   IRSB* block = deepCopyIRSBExceptStmts(original);
   IRExpr* tables = NULL;
   SizeT next = 0;
   for (Int i = 0; i < original->stmts_used; i++) {
      // What is added for an instruction must come after its IMark.
      Bool is_instruction = original->stmts[i]->tag == Ist_IMark;
      if (is_instruction)
         addStmtToIRSB(block, original->stmts[i]);
      if (next < plan.accesses.count && plan.accesses.items[next].statement == i) {
         tables = tables ? tables : ir_get_word(block, MARK_TABLES_OFFSET);
         add_access(block, tables, &plan.accesses.items[next++]);
      }
      if (!is_instruction)
         addStmtToIRSB(block, original->stmts[i]);
      // A helper may have muted the thread, or ended that.
      if (original->stmts[i]->tag == Ist_Dirty)
         tables = NULL;
   }
   return block;
}
