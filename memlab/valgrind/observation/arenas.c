// SPDX-License-Identifier: GPL-2.0-or-later
// Follows the calls that make, choose and end arenas, and frees the blocks that go with one.

#include "observation/arenas.h"

#include "capture/blocks.h"
#include "capture/callees.h"
#include "observation/malloc_calls.h"
#include "platform/client_text.h"
#include "platform/system.h"

#include "pub_tool_seqmatch.h"
#include "pub_tool_threadstate.h"

struct Arena {
   WordMap blocks;     // a set of starts
   VECTOR(UWord) keys; // in `arenas_by_key`
};

// What a call of mallctl asks for.
typedef enum { COMMAND_OTHER, COMMAND_RESET, COMMAND_DESTROY, COMMAND_BIND_THREAD, N_COMMANDS } Command;

enum { NOTE_COMMAND, NOTE_NUMBER };
enum { MAX_NAME_LENGTH = 64 };

static const struct {
   const HChar* pattern;
   SizeT mib_length;
} commands[N_COMMANDS] = {
   [COMMAND_RESET] = {"arena.*.reset", 3},
   [COMMAND_DESTROY] = {"arena.*.destroy", 3},
   [COMMAND_BIND_THREAD] = {"thread.arena", 2},
};

// A MIB is a name as an array of numbers. They differ between releases, so we learn them as the program does.
static struct {
   Bool is_known;
   SizeT first, last;
} mibs[N_COMMANDS];

WordMap arenas_by_block;

static WordMap arenas_by_key;            // a heap's address, or an arena's number plus 1
static UWord (*default_keys)[N_VENDORS]; // by thread

static void add_key(Arena* arena, UWord key)
{
   *word_map_slot(&arenas_by_key, key) = (UWord)arena;
   vector_push(&arena->keys, key);
}

static Arena* create(UWord key)
{
   Arena* arena = VG_(calloc)("memlab.arena", 1, sizeof(Arena));
   add_key(arena, key);
   return arena;
}

Arena* arenas_find(Addr heap)
{
   return heap ? (Arena*)word_map_get(&arenas_by_key, heap) : NULL;
}

Arena* arenas_numbered(UInt number)
{
   Arena* arena = arenas_find(number + 1);
   return arena ? arena : create(number + 1);
}

Arena* arenas_default(ThreadId tid, Vendor vendor)
{
   return arenas_find(default_keys[tid][vendor]);
}

void arenas_move_block(Addr start, Arena* arena)
{
   Arena* old = (Arena*)word_map_get(&arenas_by_block, start);
   if (old) {
      word_map_remove(&old->blocks, start);
      word_map_remove(&arenas_by_block, start);
   }
   if (arena) {
      *word_map_slot(&arena->blocks, start) = True;
      *word_map_slot(&arenas_by_block, start) = (UWord)arena;
   }
}

// `freeing_call` frees the blocks. With NULL they live on, in no arena.
static void empty(Arena* arena, const WatchedCall* freeing_call)
{
   for (SizeT i = 0; i < arena->blocks.capacity; i++) {
      Addr start = arena->blocks.entries[i].key;
      if (!start)
         continue;
      word_map_remove(&arenas_by_block, start);
      if (freeing_call) {
         TableBlock* block = &malloc_blocks_find(start)->block;
         blocks_charge_free(&callee_free, freeing_call->caller, block->size);
         malloc_blocks_release(block);
      }
   }
   word_map_free(&arena->blocks);
}

static void end_heap(Addr heap, const WatchedCall* freeing_call)
{
   Arena* arena = arenas_find(heap);
   if (!arena)
      return;
   empty(arena, freeing_call);
   ThreadId tid = VG_(get_running_tid)();
   if (arenas_default(tid, VENDOR_MIMALLOC) == arena)
      default_keys[tid][VENDOR_MIMALLOC] = 0;
   vector_for_each (key, &arena->keys)
      if (arenas_find(*key) == arena)
         word_map_remove(&arenas_by_key, *key);
   vector_free(&arena->keys);
   VG_(free)(arena);
}

static void on_heap_made(const WatchedCall* call, UWord heap)
{
   malloc_calls_leave(call);
   // A thread's heaps are deleted when it ends, with no call that we see.
   end_heap(heap, NULL);
   if (heap)
      create(heap);
}

static void on_threads_part_given(const WatchedCall* call, UWord part)
{
   malloc_calls_leave(call);
   Arena* arena = arenas_find(call->arguments[0]);
   if (part && !arena)
      word_map_remove(&arenas_by_key, part);
   else if (part && arenas_find(part) != arena)
      add_key(arena, part);
}

static void on_default_set(const WatchedCall* call, UWord result)
{
   malloc_calls_leave(call);
   default_keys[VG_(get_running_tid)()][VENDOR_MIMALLOC] = call->arguments[0];
}

// These two act at the entry, as another thread may get the heap's address before the call returns.

static Bool on_deleting_heap(WatchedCall* call, const WatchedCall* outer)
{
   if (!outer)
      end_heap(call->arguments[0], NULL);
   return malloc_calls_enter(call, outer);
}

static Bool on_destroying_heap(WatchedCall* call, const WatchedCall* outer)
{
   if (blocks_before_release)
      blocks_before_release();
   end_heap(call->arguments[0], call);
   return malloc_calls_enter(call, outer);
}

static void on_returned(const WatchedCall* call, UWord result)
{
   malloc_calls_leave(call);
}

static Command read_name(Addr address, ULong* number)
{
   HChar* name = client_text_copy(address, MAX_NAME_LENGTH);
   Command command = name ? N_COMMANDS - 1 : COMMAND_OTHER;
   while (command != COMMAND_OTHER && !VG_(string_match)(commands[command].pattern, name))
      command--;
   if (command != COMMAND_OTHER)
      *number = VG_(strtoull10)(VG_(strchr)(name, '.') + 1, NULL);
   VG_(free)(name);
   return command;
}

static Command read_mib(const SizeT* mib, SizeT length, ULong* number)
{
   for (Command command = COMMAND_RESET; command < N_COMMANDS; command++) {
      if (mibs[command].is_known && length == commands[command].mib_length &&
         system_is_readable((Addr)mib, length * sizeof *mib) && mib[0] == mibs[command].first &&
         mib[length - 1] == mibs[command].last) {
         *number = mib[1];
         return command;
      }
   }
   return COMMAND_OTHER;
}

// The new value is read now, as the program may ask for the old one in the same variable.
static Bool begin_command(WatchedCall* call, const WatchedCall* outer, Command command, Addr new_value)
{
   if (command == COMMAND_BIND_THREAD && new_value && system_is_readable(new_value, sizeof(UInt)))
      call->notes[NOTE_NUMBER] = *(const UInt*)new_value;
   else if (command == COMMAND_BIND_THREAD)
      command = COMMAND_OTHER;
   else if (command != COMMAND_OTHER && blocks_before_release)
      blocks_before_release();
   call->notes[NOTE_COMMAND] = command;
   return malloc_calls_enter(call, outer);
}

static Bool on_command_by_name(WatchedCall* call, const WatchedCall* outer)
{
   Command command = read_name(call->arguments[0], &call->notes[NOTE_NUMBER]);
   return begin_command(call, outer, command, call->arguments[3]);
}

static Bool on_command_by_mib(WatchedCall* call, const WatchedCall* outer)
{
   Command command =
      read_mib((const SizeT*)call->arguments[0], call->arguments[1], &call->notes[NOTE_NUMBER]);
   return begin_command(call, outer, command, call->arguments[4]);
}

static void on_command_done(const WatchedCall* call, UWord error)
{
   malloc_calls_leave(call);
   if ((Int)error != 0 || call->notes[NOTE_COMMAND] == COMMAND_OTHER)
      return;
   Arena* arena = arenas_numbered(call->notes[NOTE_NUMBER]);
   if (call->notes[NOTE_COMMAND] == COMMAND_BIND_THREAD)
      default_keys[VG_(get_running_tid)()][VENDOR_JEMALLOC] = arena->keys.items[0];
   else
      empty(arena, call);
}

static void on_mib_given(const WatchedCall* call, UWord error)
{
   malloc_calls_leave(call);
   ULong number;
   Command command = (Int)error == 0 ? read_name(call->arguments[0], &number) : COMMAND_OTHER;
   const SizeT* mib = (const SizeT*)call->arguments[1];
   if (command == COMMAND_OTHER || *(const SizeT*)call->arguments[2] != commands[command].mib_length)
      return;
   mibs[command].is_known = True;
   mibs[command].first = mib[0];
   mibs[command].last = mib[commands[command].mib_length - 1];
}

void arenas_watch(Addr function, const HChar* symbol)
{
#define WATCHER(on_entry, on_return, n_arguments)                          \
   {                                                                       \
      on_entry, on_return, malloc_calls_leave, n_arguments, &malloc_blocks \
   }
   static const struct {
      const HChar* pattern;
      Watcher watcher;
   } functions[] = {
      {"mallctl", WATCHER(on_command_by_name, on_command_done, 5)},
      {"mallctlbymib", WATCHER(on_command_by_mib, on_command_done, 6)},
      {"mallctlnametomib", WATCHER(malloc_calls_enter, on_mib_given, 3)},
      {"mi_heap_new*", WATCHER(malloc_calls_enter, on_heap_made, 0)},
      {"mi_heap_theap", WATCHER(malloc_calls_enter, on_threads_part_given, 1)},
      {"mi_*heap_set_default", WATCHER(malloc_calls_enter, on_default_set, 1)},
      {"mi_heap_delete", WATCHER(on_deleting_heap, on_returned, 1)},
      {"mi_heap_destroy", WATCHER(on_destroying_heap, on_returned, 1)},
   };
   for (UInt i = 0; i < COUNT_OF(functions); i++)
      if (VG_(string_match)(functions[i].pattern, symbol))
         watch_function(function, &functions[i].watcher);
}

void arenas_start(void)
{
   default_keys = VG_(calloc)("memlab.arena", VG_N_THREADS, sizeof *default_keys);
}

void arenas_start_thread(ThreadId tid)
{
   VG_(memset)(default_keys[tid], 0, sizeof *default_keys);
}
