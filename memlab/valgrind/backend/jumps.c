// SPDX-License-Identifier: GPL-2.0-or-later
// Rewrites the jumps in a block of VEX's amd64 code, so that blocks reach each other in one step.
//
// VEX leaves a block by jumping around or into a few instructions that set the guest's instruction pointer
// and that Valgrind later patches. Here those move behind the block, and a plain jump leads to them; when
// Valgrind patches them, the plain jump is pointed at the next block too. An instruction is changed only if
// its bytes are exactly the expected ones.

#include "backend/jumps.h"

#include "core/support/vector.h"

#if defined(VGA_amd64)

typedef Int __attribute__((aligned(1), may_alias)) LooseInt;
typedef Addr __attribute__((aligned(1), may_alias)) LooseAddr;

// In a pattern, any byte.
enum { ANY = -1 };
#define ANY4 ANY, ANY, ANY, ANY
#define IP_FIELD CPU_OFFSET_IP, 0, 0, 0

#define MATCHES(code, ...) matches(code, (const Short[]){__VA_ARGS__}, COUNT_OF(((Short[]){__VA_ARGS__})))
#define PUT(...) put((const UChar[]){__VA_ARGS__}, sizeof((UChar[]){__VA_ARGS__}))

enum {
   ENTRY_CHECK_SIZE = 8,
   SHORT_JUMP_SIZE = 2,
   PATCHED_SIZE = 13, // movabs $chain_me,%r11; call *%r11
   NEAR_EXIT_SIZE = 27,
   FAR_EXIT_SIZE = 30,
   INDIRECT_EXIT_SIZE = 17,
   IP_STORE_SIZE = 11,
   REGISTER_STORE_SIZE = 7,
   TABLE_IN_DISPATCHER = 38,
   LONGEST_REWRITING = 64, // no instruction grows by more, with its stub
};

// Where an exit's jump and stub are, kept as the operand of a nop just before the bytes that Valgrind
// patches.
typedef struct __attribute__((packed, may_alias)) {
   UChar nop[3];
   UShort to_jump_end, to_stub;
} Signpost;

typedef struct {
   Int jump_end;
   Addr target;
   const UChar* patched;
} Exit;

typedef struct {
   const UChar* code;
   Addr table;
} Dispatcher;

static Dispatcher dispatcher; // the one examined last
static VECTOR(UChar) original;
static VECTOR(Exit) exits;
static UChar* out;
static Int known_ip; // the guest's instruction pointer at `out`, or 0

ALWAYS_INLINE Bool matches(const UChar* code, const Short* pattern, SizeT length)
{
   for (SizeT i = 0; i < length; i++)
      if (pattern[i] != ANY && pattern[i] != code[i])
         return False;
   return True;
}

ALWAYS_INLINE void put(const UChar* bytes, SizeT length)
{
   for (SizeT i = 0; i < length; i++)
      out[i] = bytes[i];
   out += length;
}

static void put_int(Long value)
{
   *(LooseInt*)out = (Int)value;
   out += sizeof(Int);
}

static Bool fits_int(Long value)
{
   return value == (Int)value;
}

static void aim(UChar* jump_end, const UChar* target)
{
   *(LooseInt*)(jump_end - sizeof(Int)) = (Int)(target - jump_end);
}

static void put_ip(Addr value)
{
   if (fits_int((Long)value)) {
      PUT(0x48, 0xC7, 0x85, IP_FIELD); // movq $value,ip
      put_int((Long)value);
   } else {
      PUT(0x49, 0xBB); // movabs $value,%r11
      put((const UChar*)&value, sizeof value);
      PUT(0x4C, 0x89, 0x9D, IP_FIELD); // mov %r11,ip
   }
}

// [j<not condition> over;] mov $target,%r11; mov %r11,ip; the patched bytes
static Bool rewrite_direct_exit(const HostBlock* block, const UChar* code, SizeT length)
{
   const UChar* end = code + length;
   const UChar* skip = (code[0] & 0xF0) == 0x70 ? code : NULL;
   code += skip ? SHORT_JUMP_SIZE : 0;
   Exit exit = {.patched = end - PATCHED_SIZE};
   if (end - code == NEAR_EXIT_SIZE && MATCHES(code, 0x49, 0xC7, 0xC3))
      exit.target = (Addr)(Long) * (const LooseInt*)(code + 3);
   else if (end - code == FAR_EXIT_SIZE && MATCHES(code, 0x49, 0xBB))
      exit.target = *(const LooseAddr*)(code + 2);
   else
      return False;
   if (!MATCHES(exit.patched - REGISTER_STORE_SIZE, 0x4C, 0x89, 0x9D, IP_FIELD, 0x49, 0xBB, ANY4, ANY4, 0x41,
          0xFF, 0xD3))
      return False;

   if (skip)
      PUT(0x0F, 0x80 | ((skip[0] & 0x0F) ^ 1)); // the opposite condition
   else
      PUT(0xE9);
   put_int(0);
   exit.jump_end = (Int)(out - block->code);
   vector_push(&exits, exit);
   return True;
}

static void put_stub(const HostBlock* block, const Exit* exit)
{
   UChar* stub = out;
   aim(block->code + exit->jump_end, stub);
   put_ip(exit->target);
   UChar* patched = out + sizeof(Signpost);
   Signpost signpost = {{0x0F, 0x1F, 0x80}, patched - (block->code + exit->jump_end), patched - stub};
   put((const UChar*)&signpost, sizeof signpost);
   put(exit->patched, PATCHED_SIZE);
}

// The address of the table in which the dispatcher looks first, or 0 if it does not work as expected.
static Addr table_of(const UChar* code)
{
   // clang-format off
   Bool is_known = code && MATCHES(code,
      0x48, 0x8B, 0x85, IP_FIELD,         // mov ip,%rax
      0x83, 0x04, 0x25, ANY4, 0x01,       // addl $1,statistics
      0x49, 0x89, 0xC1,                   // mov %rax,%r9
      0x49, 0xC1, 0xE9, 13,               // shr $13,%r9
      0x49, 0x31, 0xC1,                   // xor %rax,%r9
      0x49, 0x81, 0xE1, 0xFF, 0x1F, 0, 0, // and $0x1fff,%r9
      0x49, 0xC1, 0xE1, 6,                // shl $6,%r9
      0x49, 0xBA, ANY4, 0, 0, 0, 0,       // movabs $table,%r10
      0x4F, 0x8D, 0x0C, 0x0A,             // lea (%r10,%r9),%r9
      0x49, 0x39, 0x01,                   // cmp %rax,(%r9)
      0x75, ANY,                          // jne
      0x41, 0xFF, 0x61, 0x08);            // jmp *8(%r9)
   // clang-format on
   Addr table = is_known ? *(const LooseAddr*)(code + TABLE_IN_DISPATCHER) : 0;
   return fits_int((Long)table + 8) ? table : 0;
}

// Makes the dispatcher's first look-up in place. That saves a jump, and lets the CPU predict each such exit
// separately. The exit is: mov target,ip; mov $dispatcher,%r11; jmp *%r11
static Bool rewrite_indirect_exit(const HostBlock* block, const UChar* code, SizeT length)
{
   if (length != INDIRECT_EXIT_SIZE || (code[0] & 0xFB) != 0x48 || (code[2] & 0xC7) != 0x85 ||
      !MATCHES(code, ANY, 0x89, ANY, IP_FIELD, 0x49, 0xC7, 0xC3, ANY4, 0x41, 0xFF, 0xE3) ||
      (Addr) * (const LooseInt*)(code + 10) != (Addr)block->dispatcher)
      return False;
   if (dispatcher.code != block->dispatcher)
      dispatcher = (Dispatcher){block->dispatcher, table_of(block->dispatcher)};
   Addr table = dispatcher.table;
   if (!table)
      return False;

   // The store of the instruction pointer must stay. A jump to address 1 matches the table's empty slots and
   // faults outside any block, where nothing else would have set it.
   put(code, REGISTER_STORE_SIZE);
   // The target is in some register that VEX allocates, which %r11 never is.
   UChar prefix = code[0] & 0x04, target = code[2] & 0x38;
   PUT(0x41 | prefix, 0x89, 0xC3 | target); // mov target,%r11d
   PUT(0x41, 0xC1, 0xEB, 13);               // shr $13,%r11d
   PUT(0x41 | prefix, 0x31, 0xC3 | target); // xor target,%r11d
   PUT(0x41, 0x81, 0xE3, 0xFF, 0x1F, 0, 0); // and $0x1fff,%r11d
   PUT(0x41, 0xC1, 0xE3, 6);                // shl $6,%r11d
   PUT(0x49 | prefix, 0x39, 0x83 | target); // cmp target,table(%r11)
   put_int((Long)table);
   PUT(0x75, 7);          // jne
   PUT(0x41, 0xFF, 0xA3); // jmp *table+8(%r11)
   put_int((Long)table + 8);
   put(code + REGISTER_STORE_SIZE, length - REGISTER_STORE_SIZE);
   return True;
}

Bool jumps_can_rewrite(const HostBlock* block)
{
   SizeT size = 0;
   for (SizeT i = 0; i < block->n_instructions; i++)
      size += block->lengths[i];
   // decl counter; jns over; jmp *scheduler
   return size == (SizeT)block->size && block->lengths[0] == ENTRY_CHECK_SIZE &&
      MATCHES(block->code, 0xFF, 0x4D, 0x08, 0x79, 0x03, 0xFF, 0x65, 0x00);
}

// It names the instruction pointer's field, or calls a helper.
static Bool may_change_ip(const UChar* code, SizeT length)
{
   for (SizeT i = 0; i + 3 <= length; i++)
      if (MATCHES(code + i, CPU_OFFSET_IP, 0, 0) || MATCHES(code + i, 0x41, 0xFF, 0xD3))
         return True;
   return False;
}

// The instruction pointer is set before every access to memory, and mostly only its lowest byte changes.
static Bool shorten_ip_store(const UChar* code, SizeT length)
{
   Int before = known_ip;
   if (length != IP_STORE_SIZE || !MATCHES(code, 0x48, 0xC7, 0x85, IP_FIELD)) {
      known_ip = before && !may_change_ip(code, length) ? before : 0;
      return False;
   }
   known_ip = *(const LooseInt*)(code + length - sizeof(Int));
   if (!before || (before ^ known_ip) & ~0xFF)
      return False;
   PUT(0xC6, 0x85, IP_FIELD, (UChar)known_ip); // movb
   return True;
}

void jumps_rewrite(HostBlock* block)
{
   tl_assert(jumps_can_rewrite(block));
   vector_reserve(&original, (SizeT)block->size);
   VG_(memcpy)(original.items, block->code, block->size);
   exits.count = 0;
   known_ip = 0;
   out = block->code;

   PUT(0xFF, 0x4D, 0x08, 0x0F, 0x88, 0, 0, 0, 0); // decl counter; js
   const UChar* code = original.items + ENTRY_CHECK_SIZE;
   const UChar* marked = original.items + block->marked_offset;
   for (SizeT i = 1; i < block->n_instructions; code += block->lengths[i++]) {
      tl_assert(
         out + (exits.count + 2) * LONGEST_REWRITING + block->lengths[i] <= block->code + block->capacity);
      if (code == marked)
         block->marked_offset = (Int)(out - block->code);
      SizeT length = block->lengths[i];
      if (!rewrite_direct_exit(block, code, length) && !shorten_ip_store(code, length) &&
         !rewrite_indirect_exit(block, code, length))
         put(code, length);
   }

   aim(block->code + JUMPS_ENTRY_CHECK_SIZE, out);
   put_ip(block->start);
   PUT(0xFF, 0x65, 0x00); // jmp *scheduler
   vector_for_each (exit, &exits)
      put_stub(block, exit);
   block->size = (Int)(out - block->code);
}

// Gives NULL for an exit that was not rewritten. In such an exit, these bytes are the end of a store and not
// a nop.
static const Signpost* signpost_of(const UChar* exit)
{
   const Signpost* signpost = (const Signpost*)exit - 1;
   return MATCHES(signpost->nop, 0x0F, 0x1F, 0x80) ? signpost : NULL;
}

void jumps_link(UChar* exit, const UChar* target)
{
   const Signpost* signpost = signpost_of(exit);
   if (signpost && fits_int(target - (exit - signpost->to_jump_end)))
      aim(exit - signpost->to_jump_end, target);
}

void jumps_unlink(UChar* exit)
{
   const Signpost* signpost = signpost_of(exit);
   if (signpost)
      aim(exit - signpost->to_jump_end, exit - signpost->to_stub);
}

#endif
