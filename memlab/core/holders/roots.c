// SPDX-License-Identifier: GPL-2.0-or-later
// Gathers the pointers from outside the heap under the variables, frames and mappings that have them.

#include "core/holders/roots.h"

#include "capture/threads.h"
#include "core/holders/labels.h"
#include "core/leaks/leak_search.h"
#include "core/support/names.h"
#include "core/support/word_map.h"
#include "holders/data_symbols.h"
#include "holders/declarations.h"
#include "holders/local_storage.h"
#include "holders/thread_memory.h"
#include "scanning/scanning.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_debuginfo.h"

typedef struct {
   Roots roots;
   PairMap by_identity; // counted from 1
   ThreadMemory threads;
   UInt latest;     // the root of the latest pointer,
   Addr latest_end; // which has all memory up to here
} Finder;

// Valgrind's visitor of registers has no context.
static Finder finder;

static UInt root_for(RootName name)
{
   ULong identity = identity_with_number(identity_with_number(0, name.kind), name.thread);
   name.identity =
      identity_with_text(identity_with_number(identity, name.address), name.symbol ? name.symbol : "");
   UWord* number = pair_map_slot(&finder.by_identity, name.kind, name.identity);
   if (!*number) {
      vector_push(&finder.roots, (Root){name});
      *number = finder.roots.count;
   }
   return *number - 1;
}

// glibc keeps a thread's argument after its function, in the descriptor. It is as borrowed as any argument.
static Bool is_thread_argument(Addr address)
{
   Addr before;
   const NSegment* code =
      scan_read_word(address - sizeof(Addr), &before) ? VG_(am_find_nsegment)(before) : NULL;
   return code && code->hasX;
}

static RootName name_in_thread(const Range* range, Addr address, Addr* end)
{
   const ThreadPart* part = &finder.threads.parts.items[range->value];
   RootName name = {HOLDER_STACK, .thread = part->thread + 1, .frame = NO_FRAME};
   if (part->is_local_storage) {
      Addr start;
      name.symbol = local_storage_symbol(part->thread_pointer, address, &start);
      name.kind = name.symbol || !is_thread_argument(address) ? HOLDER_TLS : HOLDER_STACK;
      name.address = name.symbol ? start : 0;
      return name;
   }
   *end = range->end;
   name.frame = part->frame;
   name.symbol = part->frame == NO_FRAME ? NULL : all_frames.items[part->frame].function;
   return name;
}

static RootName name_in_object(const DebugInfo* object, Addr address, Addr* end)
{
   RootName name = {HOLDER_GLOBAL, .frame = NO_FRAME,
      .path = name_intern(VG_(DebugInfo_get_filename)(object)), .object = object};
   name.symbol = data_symbols_find(object, address, &name.address);
   Addr same;
   if (!name.symbol) {
      name.kind = HOLDER_DATA;
      name.address = VG_(DebugInfo_get_text_bias)(object);
   } else if (data_symbols_find(object, address + VKI_PAGE_SIZE, &same) && same == name.address) {
      *end = address + VKI_PAGE_SIZE;
   }
   return name;
}

// Sets `end`, if it is cheap to tell that later addresses have the same name.
static RootName name_at(Addr address, Addr* end)
{
   const Range* in_thread = range_map_next(&finder.threads.ranges, address);
   if (in_thread && in_thread->start <= address)
      return name_in_thread(in_thread, address, end);

   const DebugInfo* object = data_symbols_object_at(address);
   if (object)
      return name_in_object(object, address, end);
   const NSegment* segment = VG_(am_find_nsegment)(address);
   const HChar* path = VG_(am_get_filename)(segment);
   *end = MIN_OF(VG_PGROUNDUP(address + 1), in_thread ? in_thread->start : ~(Addr)0);
   return (RootName){
      HOLDER_MAPPING, .frame = NO_FRAME, .address = segment->start, .path = path ? name_intern(path) : NULL};
}

static void add_pointer(UInt index, Addr address, Addr value, const Block* block)
{
   Root* root = &finder.roots.items[index];
   root->highest = address;
   vector_push(&root->pointers,
      (RootPointer){address - root->name.address, block->id,
         MIN_OF((value & leak_search.address_bits) - block->start, ~0U)});
}

static void visit_memory(Addr start, Addr end, void* context)
{
   for (Addr address = start; address < end; address += sizeof(Addr)) {
      Addr value = *(const Addr*)address;
      Block block;
      if (!leak_search_find(value, &block))
         continue;
      if (address >= finder.latest_end)
         finder.latest = root_for(name_at(address, &finder.latest_end));
      add_pointer(finder.latest, address, value, &block);
   }
}

static void visit_register(ThreadId tid, const HChar* register_name, UWord value)
{
   Block block;
   if (!leak_search_find(value, &block))
      return;
   UInt index =
      root_for((RootName){HOLDER_REGISTERS, .thread = thread_of(tid)->number + 1, .frame = NO_FRAME});
   add_pointer(index, 0, value, &block);
}

static void visit_held(const Keeper* keeper, UWord value)
{
   Block block;
   if (!leak_search_find(value, &block))
      return;
   RootName name = {keeper->rule == HEURISTIC_FORKED ? HOLDER_FORKED : HOLDER_KERNEL,
      .thread = keeper->thread, .frame = NO_FRAME, .symbol = keeper->what ? name_intern(keeper->what) : NULL};
   add_pointer(root_for(name), 0, value, &block);
}

static Int compare_precedence(const void* left, const void* right)
{
   const Root* a = left;
   const Root* b = right;
   if (a->name.kind != b->name.kind)
      return COMPARE(a->name.kind, b->name.kind);
   if (a->name.thread != b->name.thread)
      return COMPARE(a->name.thread, b->name.thread);
   return COMPARE(b->highest, a->highest);
}

Roots roots_find(void)
{
   local_storage_prepare();
   finder = (Finder){.threads = thread_memory_find()};
   scan_root_memory(visit_memory, NULL);
   scan_root_registers(visit_register);
   held_for_each(leak_search.heuristics, visit_held);
   root_for((RootName){HOLDER_LOST, .frame = NO_FRAME});
   vector_sort(&finder.roots, compare_precedence);
   vector_for_each (root, &finder.roots)
      declarations_want(&root->name);
   declarations_look_up();
   pair_map_free(&finder.by_identity);
   thread_memory_free(&finder.threads);
   return finder.roots;
}

void roots_free(Roots* roots)
{
   vector_for_each (root, roots)
      vector_free(&root->pointers);
   vector_free(roots);
}
