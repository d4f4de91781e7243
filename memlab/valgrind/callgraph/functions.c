// SPDX-License-Identifier: GPL-2.0-or-later
// From code addresses to functions: by symbol, else by unwind table, else by how the code was reached.

#include "callgraph/functions.h"

#include "callgraph/cpu_calls.h"
#include "callgraph/unwind_index.h"
#include "capture/objects.h"
#include "platform/names.h"
#include "platform/internals.h"
#include "platform/system.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_options.h"
#include "pub_tool_seqmatch.h"

typedef struct {
   const DebugInfo* info;
   Bool has_read_index;
   UnwindIndex index;
   VECTOR(Addr) keys; // in by_start and unbounded, so that an unloading need not search those
} Object;

Function linkage_stubs = {.is_passage = True};
Function outside;

static const Texts* toggled_names;
static RangeMap objects;  // from code to Object
static WordMap by_start;  // functions with known bounds
static WordMap unbounded; // from each address that was asked about, to a function without them
static Function* last_found = &outside;

static void add_object(const DebugInfo* info)
{
   const NSegment* code = VG_(am_find_nsegment)(VG_(DebugInfo_get_text_avma)(info));
   Object* object = VG_(perm_malloc)(sizeof(Object), sizeof(Addr));
   *object = (Object){info};
   range_map_set(&objects, code->start, code->end + 1, (UWord)object);
}

static Object* object_at(Addr address)
{
   const Range* range = range_map_find(&objects, address);
   return range ? (Object*)range->value : NULL;
}

void functions_start(const Texts* names)
{
   toggled_names = names;
   objects_subscribe(add_object, NULL);
}

static Function* new_function(Range bounds, const HChar* symbol)
{
   Function* function = VG_(perm_malloc)(sizeof(Function), sizeof(ULong));
   *function = (Function){bounds.start, bounds.end - bounds.start, symbol};
   vector_for_each (pattern, toggled_names)
      function->toggles |= VG_(string_match)(*pattern, function_describe(function)->name) ||
         (symbol && VG_(string_match)(*pattern, symbol));
   return function;
}

// Valgrind keeps an object's symbols sorted by address, and they do not overlap.
static const HChar* find_symbol(const DebugInfo* info, Addr address, Range* bounds)
{
   for (Int low = 0, high = VG_(DebugInfo_syms_howmany)(info); low < high;) {
      Int middle = low + (high - low) / 2;
      SymbolAddresses addresses;
      UInt size;
      const HChar* name;
      VG_(DebugInfo_syms_getidx)(info, middle, &addresses, &size, &name, NULL, NULL, NULL, NULL);
      // A Thumb symbol is one byte too high, and so would reach into ARM code that follows it.
      size -= CPU_HAS_LINK_REGISTER && addresses.main % 2;
      if (address < addresses.main) {
         high = middle;
      } else if (address - addresses.main >= size) {
         low = middle + 1;
      } else {
         *bounds = (Range){addresses.main, addresses.main + size};
         return name;
      }
   }
   return NULL;
}

// Valgrind knows of .plt, but not of .plt.sec and .plt.got, which lie outside the text section too.
static Bool is_stub(const DebugInfo* info, Addr address)
{
   if (address - VG_(DebugInfo_get_plt_avma)(info) < VG_(DebugInfo_get_plt_size)(info))
      return True;
   return address -
      VG_(DebugInfo_get_text_avma)(info) >= VG_(DebugInfo_get_text_size)(info) &&
                                               system_is_readable(address, CPU_LONGEST_STUB_START) &&
                                               cpu_is_stub((const UChar*)address);
}

static Function* bounded_function_at(Object* object, Addr address)
{
   Range bounds;
   const HChar* symbol = find_symbol(object->info, address, &bounds);
   if (!symbol) {
      if (is_stub(object->info, address))
         return &linkage_stubs;
      if (!object->has_read_index)
         object->index = unwind_index_of(object->info);
      object->has_read_index = True;
      if (!unwind_index_find(&object->index, address, &bounds))
         return NULL;
   }
   Function** function = (Function**)word_map_slot(&by_start, bounds.start);
   if (!*function) {
      *function = new_function(bounds, symbol);
      vector_push(&object->keys, bounds.start);
   }
   return *function;
}

Function* function_at(Addr address, Function* from)
{
   if (function_holds(last_found, address))
      return last_found;
   Object* object = object_at(address);
   Function* function = object ? bounded_function_at(object, address) : NULL;
   if (function)
      return last_found = function;
   if (address == 0)
      return &outside;

   Function** guess = (Function**)word_map_slot(&unbounded, address);
   if (!*guess) {
      Bool goes_on = from && from->size == 0 && from->start != 0 && object_at(from->start) == object;
      *guess = goes_on ? from : new_function((Range){address, address}, NULL);
      if (object)
         vector_push(&object->keys, address);
   }
   return *guess;
}

static const HChar* name_of(const Function* function, const Object* object)
{
   // The three functions that start a program would share one name, and so seem to be a recursion.
   Bool shows_below_main = VG_(clo_show_below_main);
   VG_(clo_show_below_main) = True;
   const HChar* name;
   Bool is_named = function->symbol && VG_(get_fnname)(VG_(current_DiEpoch)(), function->start, &name);
   VG_(clo_show_below_main) = shows_below_main;
   if (is_named)
      return name_intern(name);

   HChar text[320];
   if (object) {
      const HChar* path = VG_(DebugInfo_get_filename)(object->info);
      const HChar* slash = VG_(strrchr)(path, '/');
      VG_(snprintf)(text, sizeof text, "%s+0x%lx", slash ? slash + 1 : path,
         function->start - VG_(DebugInfo_get_text_bias)(object->info));
   } else {
      VG_(snprintf)(text, sizeof text, "0x%lx", function->start);
   }
   return name_intern(text);
}

const CostFunction* function_describe(Function* function)
{
   if (!function->is_described) {
      const Object* object = object_at(function->start);
      SourceLine first = function_line(function, function->start);
      function->description = (CostFunction){name_of(function, object), first.file,
         object ? name_intern(VG_(DebugInfo_get_filename)(object->info)) : NULL};
      function->first_line = first.line;
      function->is_described = True;
   }
   return &function->description;
}

// Valgrind's strings of the last file, so that each line need not intern its path again.
static struct {
   const HChar* directory;
   const HChar* name;
   const HChar* path;
} last_file;

static const HChar* path_of(const HChar* directory, const HChar* name)
{
   if (directory != last_file.directory || name != last_file.name) {
      Bool is_whole = name[0] == '/' || directory[0] == '\0';
      HChar* path = VG_(malloc)("memlab.path", VG_(strlen)(directory) + VG_(strlen)(name) + 2);
      VG_(sprintf)(path, "%s%s%s", is_whole ? "" : directory, is_whole ? "" : "/", name);
      last_file.directory = directory;
      last_file.name = name;
      last_file.path = name_intern(path);
      VG_(free)(path);
   }
   return last_file.path;
}

SourceLine function_line(const Function* function, Addr address)
{
   if (function->is_unloaded) {
      const SourceLine* kept = (const SourceLine*)word_map_get(&function->kept_lines, address);
      return kept ? *kept : (SourceLine){0};
   }
   const HChar* name;
   const HChar* directory;
   UInt line;
   if (!VG_(get_filename_linenum)(VG_(current_DiEpoch)(), address, &name, &directory, &line))
      return (SourceLine){0};
   return (SourceLine){path_of(directory, name), line};
}

void function_keep_line(Function* function, Addr address)
{
   SourceLine line = function_line(function, address);
   if (!line.file || word_map_get(&function->kept_lines, address))
      return;
   SourceLine* kept = VG_(perm_malloc)(sizeof(SourceLine), sizeof(Addr));
   *kept = line;
   *word_map_slot(&function->kept_lines, address) = (UWord)kept;
}

static void retire_from(WordMap* functions, Addr key, FunctionAction prepare)
{
   Function* function = (Function*)word_map_get(functions, key);
   word_map_remove(functions, key);
   if (function && !function->is_unloaded) {
      prepare(function);
      function_describe(function);
      function->is_unloaded = True;
      function->symbol = NULL;
   }
}

void functions_retire(Addr start, Addr end, FunctionAction prepare)
{
   Object* object = object_at(start);
   if (object) {
      vector_for_each (key, &object->keys) {
         retire_from(&by_start, *key, prepare);
         retire_from(&unbounded, *key, prepare);
      }
      vector_free(&object->keys);
   }
   range_map_cut(&objects, start, end, NULL, NULL);
   last_found = &outside;
   last_file.name = NULL;
}
