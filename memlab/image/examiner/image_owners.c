// SPDX-License-Identifier: GPL-2.0-or-later
// Tells the core which variable, frame or mapping of an image owns each root.

#include "image/examiner/image_owners.h"

#include "core/holders/thread_memory.h"
#include "image/symbols/frame_names.h"

// What glibc sets aside next to the thread pointer, for libraries that are loaded later and insist on it.
enum { SPARE_STORAGE = 1664 };

typedef struct {
   Owners owners;
   const Image* image;
   Symbols* symbols;
   ThreadMemory threads;
} ImageOwners;

typedef struct {
   const HChar* name; // or NULL
   Addr start;
   Addr end; // of the variable, or else where the next starts
} DataSymbol;

static const ImageObject* object_at(Addr address)
{
   return image_object_at(image_symbols_objects(), address);
}

static DataSymbol symbol_at(const ImageOwners* self, const ImageObject* object, Addr address)
{
   Addr bias = object->binary->bias;
   Answer answer = analyser_ask(self->symbols, "symbol\t%u\t%lu", object->binary->file, address - bias);
   if (!answer_next_row(&answer))
      return (DataSymbol){NULL, 0, object->end};
   DataSymbol symbol = {answer_text(&answer)};
   symbol.start = bias + answer_number(&answer);
   Addr end = symbol.start + answer_number(&answer);
   Addr next = answer_number(&answer);
   next = next ? bias + next : object->end;
   symbol.end = symbol.name ? MIN_OF(end, next) : next;
   return symbol;
}

static RootName name_in_object(const ImageOwners* self, const ImageObject* object, Addr address, Addr* end)
{
   const Binary* binary = object->binary;
   DataSymbol symbol = symbol_at(self, object, address);
   RootName name = {symbol.name ? HOLDER_GLOBAL : HOLDER_DATA, .frame = NO_FRAME,
      .address = symbol.name ? symbol.start : binary->bias, .symbol = symbol.name, .path = binary->path,
      .binary = binary};
   name.in_file = name.address - binary->bias;
   name.variable =
      symbol.name ? variables_global(self->threads.variables, binary, name.in_file, False) : NULL;
   *end = symbol.end;
   return name;
}

static RootName owner_at(const Owners* owners, Addr address, Addr* end)
{
   const ImageOwners* self = (const ImageOwners*)owners;
   const Region* region = image_region_at(self->image, address);
   const ImageObject* object = object_at(address);
   Addr next = region->end;
   RootName name;
   if (thread_memory_owner(&self->threads, address, &name, &next))
      return name;
   if (object)
      return name_in_object(self, object, address, end);
   *end = next;
   // The kernel joins anonymous mappings as they come, so their bounds say nothing and do not last.
   if (!region->path || region->path[0] != '/')
      return (RootName){HOLDER_MAPPING, .frame = NO_FRAME};
   return (RootName){HOLDER_MAPPING, .frame = NO_FRAME, .address = region->start,
      .path = names_intern(self->symbols->names, region->path)};
}

static Bool owner_of_register(const Owners* owners, const Keeper* keeper, RootName* name)
{
   return thread_memory_owner_of_register(
      &((const ImageOwners*)owners)->threads, keeper->thread, image_view_register_number(keeper), name);
}

static const Binary* binary_at(const Owners* owners, Addr address)
{
   const ImageObject* object = object_at(address);
   return object ? object->binary : NULL;
}

static Bool is_in_object(const Owners* owners, Addr address)
{
   return object_at(address) != NULL;
}

static const HChar* variable_at(const Owners* owners, Addr address)
{
   const ImageObject* object = object_at(address);
   return object ? symbol_at((const ImageOwners*)owners, object, address).name : NULL;
}

// On amd64 the variables lie below the thread pointer, and the descriptor above it. On ARM it is the other
// way round, with a header of two words before the variables.
static void place_local_storage(const Image* image, ThreadSketch* sketch)
{
   enum { HEADER = 2 * sizeof(Addr) };
   SizeT total = SPARE_STORAGE;
   vector_for_each (object, image_symbols_objects())
      total += object->tls_size + object->tls_alignment;
   const ImageObject* executable = image_symbols_executable();
   SizeT alignment = executable ? MAX_OF(executable->tls_alignment, 1) : 1;
   SizeT own_size = executable ? (executable->tls_size + alignment - 1) & -alignment : 0;
   Addr pointer = sketch->thread_pointer;
   Bool is_below = image->cpu == CPU_AMD64;
   sketch->executable = executable ? executable->binary : NULL;
   sketch->storage_start = pointer - (is_below ? total : DESCRIPTOR_SIZE);
   sketch->storage_end = pointer + (is_below ? DESCRIPTOR_SIZE : HEADER + total);
   sketch->own_start = is_below ? pointer - own_size : pointer + MAX_OF(HEADER, alignment);
   sketch->own_end = sketch->own_start + own_size;
}

static void add_thread(ImageOwners* self, const ThreadStack* stack)
{
   VECTOR(StackFrame) frames = {0};
   vector_for_each (frame, &stack->frames)
      vector_push(
         &frames, (StackFrame){frame->ip, frame->sp, frame->fp, frame->cfa, binary_at(NULL, frame->ip)});
   ThreadSketch sketch = {stack->thread->number - 1, PRESENT_EPOCH, stack->bounds.start, stack->bounds.end,
      red_zone_of(self->image), frames.items, frames.count, .thread_pointer = stack->thread->thread_pointer};
   if (sketch.thread_pointer)
      place_local_storage(self->image, &sketch);
   thread_memory_add(&self->threads, &sketch);
   vector_free(&frames);
}

Holders image_holders_analyse(
   const ImageView* view, const LeakSearch* search, const LossRecords* records, Origins* origins)
{
   const ImageObjects* objects = image_symbols_objects();
   Symbols* symbols = origins->shapes.symbols = view->view.symbols;
   Variables variables = {&origins->shapes, kept_registers_of(view->image)};
   ImageOwners self = {{owner_at, objects->count ? objects->items[0].start : 0,
                          objects->count ? objects->items[objects->count - 1].end : 0, is_in_object,
                          variable_at, owner_of_register, binary_at},
      view->image, symbols, {&view->view, &variables}};
   for (SizeT i = 0; search->n_blocks > 0 && i < view->stacks.threads.count; i++)
      add_thread(&self, &view->stacks.threads.items[i]);
   thread_memory_finish(&self.threads);
   Holders holders = holders_analyse(search, records, &self.owners, origins);
   thread_memory_free(&self.threads);
   pair_map_free(&variables.global_by_file_and_address);
   pair_map_free(&variables.layout_by_file_and_address);
   return holders;
}
