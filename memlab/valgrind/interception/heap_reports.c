// SPDX-License-Identifier: GPL-2.0-or-later
// Answers glibc's questions about the heap, in glibc's forms. The real functions would describe an idle one.

#include "interception/heap_reports.h"

#include "capture/hooks.h"
#include "capture/objects.h"
#include "heap/quarantine.h"
#include "platform/internals.h"
#include "platform/results.h"
#include "platform/system.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_threadstate.h"

enum { MAX_TEXT = 1024, STANDARD_ERROR = 2 };

// The members of struct mallinfo, in order.
typedef enum {
   INFO_ARENA,
   INFO_N_FREE,
   INFO_N_MAPPED = 3,
   INFO_MAPPED,
   INFO_IN_USE = 7,
   INFO_FREE,
   N_INFO_FIELDS = 10
} InfoField;

typedef struct {
   SizeT fields[N_INFO_FIELDS];
   AllocatorUsage usage;
} Info;

// A call of malloc_info, for which the program's own fputs is writing the text.
typedef struct {
   Addr return_address;
   HChar text[MAX_TEXT];
} Writing;

static WordMap writings_by_thread;
static WordMap observed_returns;

// Blocks that are held back count as free, as the program has freed them.
static Info measure(void)
{
   Info info = {.usage = allocator_usage()};
   SizeT n_held;
   SizeT held_bytes;
   quarantine_count(&n_held, &held_bytes);
   info.fields[INFO_IN_USE] = info.usage.slot_bytes - held_bytes;
   info.fields[INFO_ARENA] = MAX_OF(info.usage.run_bytes, info.usage.slot_bytes);
   info.fields[INFO_FREE] = info.fields[INFO_ARENA] - info.fields[INFO_IN_USE];
   // glibc always has its top chunk.
   info.fields[INFO_N_FREE] = n_held + 1;
   info.fields[INFO_N_MAPPED] = info.usage.n_mapped;
   info.fields[INFO_MAPPED] = info.usage.mapped_bytes;
   return info;
}

static Addr give_struct(GuestState* state, const void* fields, SizeT size)
{
   Addr result = cpu_struct_result(state);
   // Let the real function take the fault.
   if (!system_is_writable(result, size))
      return hooks_run_original(state);
   VG_(memcpy)((void*)result, fields, size);
   return cpu_return_struct(state);
}

static Addr on_mallinfo(GuestState* state, const void* data)
{
   Info info = measure();
   UInt narrow[N_INFO_FIELDS];
   for (UInt i = 0; i < N_INFO_FIELDS; i++)
      narrow[i] = info.fields[i];
   return give_struct(state, narrow, sizeof narrow);
}

static Addr on_mallinfo2(GuestState* state, const void* data)
{
   Info info = measure();
   return give_struct(state, info.fields, sizeof info.fields);
}

static Addr on_malloc_stats(GuestState* state, const void* data)
{
   Info info = measure();
   const SizeT* fields = info.fields;
   HChar text[MAX_TEXT];
   UInt length = VG_(sprintf)(text,
      "Arena 0:\nsystem bytes     = %10lu\nin use bytes     = %10lu\n"
      "Total (incl. mmap):\nsystem bytes     = %10lu\nin use bytes     = %10lu\n"
      "max mmap regions = %10lu\nmax mmap bytes   = %10lu\n",
      fields[INFO_ARENA], fields[INFO_IN_USE], fields[INFO_ARENA] + fields[INFO_MAPPED],
      fields[INFO_IN_USE] + fields[INFO_MAPPED], info.usage.max_n_mapped, info.usage.max_mapped_bytes);
   VG_(write)(STANDARD_ERROR, text, (Int)length);
   return cpu_return(state, 0);
}

static Addr on_malloc_trim(GuestState* state, const void* data)
{
   return cpu_return(state, allocator_trim());
}

static HChar* add_totals(HChar* at, const Info* info, Bool with_mappings)
{
   const SizeT* fields = info->fields;
   at += VG_(sprintf)(at,
      "<total type=\"fast\" count=\"0\" size=\"0\"/>\n<total type=\"rest\" count=\"%lu\" size=\"%lu\"/>\n",
      fields[INFO_N_FREE], fields[INFO_FREE]);
   if (with_mappings)
      at += VG_(sprintf)(at, "<total type=\"mmap\" count=\"%lu\" size=\"%lu\"/>\n", fields[INFO_N_MAPPED],
         fields[INFO_MAPPED]);
   SizeT arena = fields[INFO_ARENA];
   return at +
      VG_(sprintf)(at,
         "<system type=\"current\" size=\"%lu\"/>\n<system type=\"max\" size=\"%lu\"/>\n"
         "<aspace type=\"total\" size=\"%lu\"/>\n<aspace type=\"mprotect\" size=\"%lu\"/>\n",
         arena, MAX_OF(arena, info->usage.max_run_bytes), arena, arena);
}

static void write_xml(HChar* at)
{
   Info info = measure();
   at += VG_(sprintf)(at, "<malloc version=\"1\">\n<heap nr=\"0\">\n<sizes>\n</sizes>\n");
   at = add_totals(at, &info, False);
   at += VG_(sprintf)(at, "</heap>\n");
   VG_(sprintf)(add_totals(at, &info, True), "</malloc>\n");
}

static Writing* writing_of_thread(void)
{
   Writing** writing = (Writing**)word_map_slot(&writings_by_thread, VG_(get_running_tid)());
   if (!*writing)
      *writing = VG_(calloc)("memlab.malloc_info", 1, sizeof(Writing));
   return *writing;
}

// fputs gives 1 where malloc_info gives 0.
static void on_written(GuestState* state, const void* return_address)
{
   Writing* writing = writing_of_thread();
   if (writing->return_address == (Addr)return_address)
      *cpu_result_register(state) = writing->return_address = 0;
}

// Only the program's C library can write to a FILE, so the call becomes fputs(text, file).
static Addr on_malloc_info(GuestState* state, const void* fputs)
{
   if ((Int)*cpu_argument(state, 0) != 0)
      return hooks_run_original(state);
   Writing* writing = writing_of_thread();
   GuestState copy = *state;
   Addr caller = writing->return_address = cpu_return(&copy, 0);
   write_xml(writing->text);
   *cpu_argument(state, 0) = (Addr)writing->text;
   if (!word_map_get(&observed_returns, caller)) {
      *word_map_slot(&observed_returns, caller) = True;
      hooks_observe(caller, on_written, (const void*)caller);
      VG_(discard_translations)(caller, 1, "memlab");
   }
   return (Addr)fputs;
}

static void find_fputs(const FunctionSymbol* symbol, void* address)
{
   if (VG_STREQ(symbol->name, "fputs"))
      *(Addr*)address = symbol->start;
}

static void forget_returns(Addr start, Addr end)
{
   word_map_remove_range(&observed_returns, start, end);
}

static void replace_malloc_info(Addr function)
{
   Addr fputs = 0;
   objects_for_each_function(VG_(find_DebugInfo)(VG_(current_DiEpoch)(), function), find_fputs, &fputs);
   if (fputs)
      hooks_divert(function, on_malloc_info, (const void*)fputs);
}

void heap_reports_start(void)
{
   objects_subscribe(NULL, forget_returns);
}

void heap_reports_replace(Addr function, const HChar* symbol)
{
   static const struct {
      const HChar* symbol;
      Replacement replacement;
   } functions[] = {
      {"mallinfo", on_mallinfo},
      {"mallinfo2", on_mallinfo2},
      {"malloc_stats", on_malloc_stats},
      {"malloc_trim", on_malloc_trim},
   };
   for (UInt i = 0; i < COUNT_OF(functions); i++)
      if (VG_STREQ(symbol, functions[i].symbol))
         hooks_replace(function, functions[i].replacement, NULL);
   if (VG_STREQ(symbol, "malloc_info"))
      replace_malloc_info(function);
}
