// SPDX-License-Identifier: GPL-2.0-or-later
// A host whose process exists only as tables.

#include "made_up_process.h"

#include "check.h"

// This lies in the gap that ASan keeps inaccessible on amd64.
#define FIRST_ADDRESS ((Addr)0x4000 << 20)

enum { FIRST_IP = 0x1000, GAP = 32, WORDS_PER_SPAN = 5 };

#define PROCESS_OF(part, member) ((const MadeUpProcess*)((const char*)(part)-offsetof(MadeUpProcess, member)))

static const Area* area_at(const MadeUpProcess* process, Addr address)
{
   SizeT low = 0;
   for (SizeT high = process->areas.count; low < high;) {
      SizeT middle = (low + high) / 2;
      if (process->areas.items[middle].start <= address)
         low = middle + 1;
      else
         high = middle;
   }
   const Area* area = low ? &process->areas.items[low - 1] : NULL;
   return area && address - area->start < MAX_OF(area->size, 1) ? area : NULL;
}

static Bool find_block(const View* view, Addr address, Block* block)
{
   const Area* area = area_at(PROCESS_OF(view, view), address);
   if (!area || area->kind != AREA_BLOCK)
      return False;
   *block = (Block){area - PROCESS_OF(view, view)->areas.items, area->start, area->size};
   return True;
}

// Every other block has its words at hand, and the rest must be scanned.
static Bool get_block(const View* view, BlockId id, Block* block)
{
   CHECK(id < view->n_ids);
   const Area* area = &PROCESS_OF(view, view)->areas.items[id];
   *block = (Block){id, area->start, area->size, area->site, id % 2 ? area->words : NULL};
   return area->kind == AREA_BLOCK;
}

static void scan_range(const View* view, Addr start, Addr end, SpanVisitor visit, void* context)
{
   const Area* area = area_at(PROCESS_OF(view, view), start);
   for (start = WORD_ABOVE(start); start + WORD <= end;) {
      SizeT count = MIN_OF((end - start) / WORD, WORDS_PER_SPAN);
      UWord* copy =
         memcpy(host_alloc(count * WORD), &area->words[(start - area->start) / WORD], count * WORD);
      visit(start, copy, count, context);
      host_free(copy);
      start += count * WORD;
   }
}

static void scan_block(const View* view, const Block* block, SpanVisitor visit, void* context)
{
   scan_range(view, block->start, block->start + block->size, visit, context);
}

static Bool read_word(const View* view, Addr address, UWord* value)
{
   const Area* area = area_at(PROCESS_OF(view, view), address);
   if (!area || address % WORD != 0 || area->size == 0)
      return False;
   *value = area->words[(address - area->start) / WORD];
   return True;
}

static Bool find_mapping(const View* view, Addr address, Mapping* mapping)
{
   const Area* area = area_at(PROCESS_OF(view, view), address);
   if (area)
      *mapping = (Mapping){area->start + area->size - 1, area->kind <= AREA_GLOBAL, True,
         area->kind == AREA_CODE, area->kind == AREA_CODE};
   return area != NULL;
}

static Bool is_on_stack(const View* view, Addr address)
{
   return area_at(PROCESS_OF(view, view), address)->kind == AREA_STACK;
}

static void scan_roots(const View* view, SpanVisitor visit, void* context)
{
   vector_for_each (area, &PROCESS_OF(view, view)->areas)
      if (area->kind == AREA_GLOBAL || area->kind == AREA_STACK)
         scan_range(view, area->start, area->start + area->size, visit, context);
}

static void scan_registers(const View* view, KeptVisitor visit, void* context)
{
   visit(&(Keeper){HEURISTIC_NONE, NULL, 1}, PROCESS_OF(view, view)->in_register, context);
}

static void scan_held(const View* view, KeptVisitor visit, void* context)
{
   visit(&(Keeper){HEURISTIC_KERNEL, "epoll data"}, PROCESS_OF(view, view)->in_kernel, context);
}

static RootName owner_at(const Owners* owners, Addr address, Addr* end)
{
   const Area* area = area_at(PROCESS_OF(owners, owners), address);
   *end = area->start + area->size;
   if (area->kind == AREA_STACK)
      return (RootName){.kind = HOLDER_STACK, .thread = 1, .frame = NO_FRAME};
   return (RootName){.kind = HOLDER_GLOBAL, .frame = NO_FRAME, .address = area->start, .symbol = area->name};
}

static Bool is_in_object(const Owners* owners, Addr address)
{
   const Area* area = area_at(PROCESS_OF(owners, owners), address);
   return area && area->kind <= AREA_GLOBAL;
}

static const HChar* variable_at(const Owners* owners, Addr address)
{
   return area_at(PROCESS_OF(owners, owners), address)->name;
}

static FrameId resolve(Symbols* symbols, UInt epoch, Addr ip)
{
   vector_for_each (frame, &symbols->frames)
      if (frame->ip == ip && frame->epoch == epoch)
         return frame - symbols->frames.items;
   HChar function[32];
   text_format(function, sizeof function, "make%lu", ip - FIRST_IP);
   vector_push(&symbols->frames,
      (Frame){.ip = ip,
         .function = names_intern(symbols->names, function),
         .file = names_intern(symbols->names, "/src/app.c"),
         .line = 1,
         .epoch = epoch});
   return symbols->frames.count - 1;
}

// It knows only the tables of classes whose names have up to nine letters, such as "_ZTV4Node".
static const HChar* demangle(Symbols* symbols, const HChar* symbol)
{
   HChar name[64];
   if (!text_starts_with(symbol, "_ZTV"))
      return names_intern(symbols->names, symbol);
   text_format(name, sizeof name, "vtable for %s", symbol + strlen("_ZTV4"));
   return names_intern(symbols->names, name);
}

MadeUpProcess* process_new(void)
{
   static const Bool no = False;
   MadeUpProcess* process = host_alloc(sizeof(MadeUpProcess));
   ledger_start(&process->ledger, &(LedgerSettings){.max_snapshots = 20, .detailed_frequency = 10});
   vector_push(&process->ledger.thread_names, (ThreadName){""});
   process->symbols = (Symbols){.resolve = resolve,
      .demangle = demangle,
      .names = &process->names,
      .style = {.depth = 30, .num_callers = 12, .shows_below_main = &no}};
   process->owners = (Owners){.owner_at = owner_at,
      .objects_start = FIRST_ADDRESS,
      .objects_end = 2 * FIRST_ADDRESS,
      .is_in_object = is_in_object,
      .variable_at = variable_at};
   process->view = (View){.ledger = &process->ledger,
      .symbols = &process->symbols,
      .lowest = FIRST_ADDRESS,
      .extent = FIRST_ADDRESS,
      .find_block = find_block,
      .get_block = get_block,
      .scan_block = scan_block,
      .scan_range = scan_range,
      .read_word = read_word,
      .find_mapping = find_mapping,
      .is_on_stack = is_on_stack,
      .scan_roots = scan_roots,
      .scan_registers = scan_registers,
      .scan_held = scan_held};
   return process;
}

void process_delete(MadeUpProcess* process)
{
   loss_records_free(&process->records);
   leak_search_free(&process->search);
   vector_for_each (area, &process->areas)
      host_free(area->words);
   vector_free(&process->areas);
   host_free(process);
}

Site* process_site(MadeUpProcess* process, Heap* heap, UInt number, UInt caller)
{
   static const Callee callee = {"malloc", FAMILY_MALLOC};
   Bool is_new;
   return sites_intern(&process->ledger,
      &(SiteKey){heap, &callee, (Addr[]){FIRST_IP + number, FIRST_IP + caller}, 2}, &is_new);
}

Addr process_map(MadeUpProcess* process, AreaKind kind, SizeT size, const HChar* name)
{
   Addr start = process->view.lowest + process->n_bytes_used;
   process->n_bytes_used += (size / GAP + 2) * GAP;
   vector_push(&process->areas,
      (Area){
         kind, start, size, host_alloc(WORD_ABOVE(size)), name ? names_intern(&process->names, name) : NULL});
   process->view.n_ids = process->areas.count;
   return start;
}

Addr process_malloc(MadeUpProcess* process, SizeT size, UInt site_number)
{
   Site* site = process_site(process, &process->ledger.main_heap, site_number, 0);
   BlockAccount account = block_account(site, process_map(process, AREA_BLOCK, size, NULL), size);
   process->areas.items[process->areas.count - 1].site = site;
   heap_add_block(&process->ledger, &account);
   return account.start;
}

void process_store_bytes(MadeUpProcess* process, Addr address, const void* bytes, SizeT count)
{
   const Area* area = area_at(process, address);
   CHECK(area && address + count <= area->start + area->size);
   memcpy((char*)area->words + (address - area->start), bytes, count);
}

void process_store(MadeUpProcess* process, Addr address, UWord value)
{
   process_store_bytes(process, address, &value, WORD);
}

static Addr add_text(MadeUpProcess* process, const HChar* text)
{
   Addr start = process_map(process, AREA_CONSTANTS, strlen(text) + 1, NULL);
   process_store_bytes(process, start, text, strlen(text) + 1);
   return start;
}

// A table has a pointer to its type information, and then its functions. Type information has its own first
// word, and then a pointer to the name.
static UWord add_vtable(MadeUpProcess* process, const HChar* mangled, UWord vtable_of_type)
{
   Addr code = process_map(process, AREA_CODE, 64, NULL);
   Addr type = process_map(process, AREA_CONSTANTS, 2 * WORD, NULL);
   Addr table = process_map(process, AREA_CONSTANTS, 8 * WORD, NULL);
   process_store_bytes(process, type, (UWord[]){vtable_of_type, add_text(process, mangled)}, 2 * WORD);
   process_store_bytes(process, table, (UWord[]){type, code, code + 16}, 3 * WORD);
   return table + WORD;
}

UWord process_vtable(MadeUpProcess* process, const HChar* mangled)
{
   return add_vtable(process, mangled, add_vtable(process, "N10__cxxabiv117__class_type_infoE", 0));
}

void process_search(MadeUpProcess* process, UInt heuristics)
{
   leak_search_run(&process->search, &process->view, heuristics);
   loss_records_update(&process->records, &process->search, MAX_STACK_DEPTH);
   loss_records_add_up(&process->records);
}

BlockId process_id_of(const MadeUpProcess* process, Addr address)
{
   return area_at(process, address) - process->areas.items;
}

LeakKind process_verdict(const MadeUpProcess* process, Addr address)
{
   return leak_search_kind(&process->search, process_id_of(process, address));
}

Holders process_holders(MadeUpProcess* process)
{
   return holders_analyse(&process->search, &process->records, &process->owners, &process->origins);
}
