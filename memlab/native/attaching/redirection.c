// SPDX-License-Identifier: GPL-2.0-or-later
// Changes the symbols and the slots of the loaded objects.

#include "native/attaching/redirection.h"

#ifdef __x86_64__

#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/mman.h>

#include "common/system/calls.h"
#include "core/support/text.h"
#include "native/hooks/dynamic.h"
#include "native/hooks/real.h"
#include "native/hooks/vendor_hooks.h"

#define PAGE ((Addr)4096)

// A symbol that defines a real function, and the segment that it lies in.
typedef struct {
   const Hook* hook;
   Elf64_Sym* symbol;
   const Elf64_Sym* table; // tells its object
   Addr bias;
   Addr segment_start, segment_end;
   Int protection;
} Definition;

static struct {
   const Hooks* hooks;
   const struct r_debug* loader;
   VECTOR(Definition) definitions;
   Bool is_in_place;
   Bool is_beginning;
} state;

static Bool swap(Addr* word, Addr from, Addr to)
{
   return __atomic_compare_exchange_n(word, &from, to, False, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

// Has the kernel add 0 to the word.
static Bool is_writable(Addr* word)
{
   Int unused = 0;
   return SYSTEM_CALL(futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
             FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

static void change_slot(const DynamicObject* object, const DynamicSymbol* symbol, Addr* slot, void* to_hooks)
{
   vector_for_each (hook, state.hooks) {
      Addr from = (Addr)(to_hooks ? hook->real : hook->hook);
      Addr to = (Addr)(to_hooks ? hook->hook : hook->real);
      if (*slot != from || !text_equals(object->names + symbol->st_name, hook->symbol))
         continue;
      Addr page = (Addr)slot & -PAGE;
      if (is_writable(slot)) {
         swap(slot, from, to);
      } else if (SYSTEM_CALL(mprotect, page, PAGE, PROT_READ | PROT_WRITE) == 0) {
         swap(slot, from, to);
         SYSTEM_CALL(mprotect, page, PAGE, PROT_READ);
      }
   }
}

// Its slots may lie in code, which must stay executable.
static Bool has_text_relocations(const DynamicObject* object)
{
   for (const Elf64_Dyn* entry = object->record->l_ld; entry && entry->d_tag != DT_NULL; entry++)
      if (entry->d_tag == DT_TEXTREL || (entry->d_tag == DT_FLAGS && (entry->d_un.d_val & DF_TEXTREL)))
         return True;
   return False;
}

// An allocator's calls of its own functions are part of one call of the program's.
static void change_slots(Bool to_hooks)
{
   Vendor vendor;
   for (DynamicObject object = {0}; dynamic_next(&object);)
      if (!has_text_relocations(&object) && !(to_hooks && vendor_recognize(&object, &vendor)))
         dynamic_visit_slots(&object, change_slot, to_hooks ? &state : NULL);
}

static Bool is_loaded(const Definition* definition)
{
   for (DynamicObject object = {0}; dynamic_next(&object);)
      if (object.symbols == definition->table && object.bias == definition->bias)
         return True;
   return False;
}

// The whole segment changes its protection, so that it stays one mapping.
static Bool change_definitions(Bool to_hooks)
{
   Bool is_done = True;
   vector_for_each (each, &state.definitions) {
      Addr function = (Addr)each->hook->real - each->bias;
      Addr hook = (Addr)each->hook->hook - each->bias;
      SizeT size = each->segment_end - each->segment_start;
      if (!is_loaded(each))
         continue;
      if (SYSTEM_CALL(mprotect, each->segment_start, size, each->protection | PROT_WRITE) != 0) {
         is_done = False;
         continue;
      }
      swap(&each->symbol->st_value, to_hooks ? function : hook, to_hooks ? hook : function);
      SYSTEM_CALL(mprotect, each->segment_start, size, each->protection);
   }
   return is_done;
}

static void note_definition(const struct dl_phdr_info* headers, const DynamicObject* object, const Hook* hook)
{
   DynamicSymbol* symbol = dynamic_find(object, hook->symbol);
   if (!symbol || object->bias + symbol->st_value != (Addr)hook->real)
      return;
   for (UInt i = 0; i < headers->dlpi_phnum; i++) {
      const Elf64_Phdr* segment = &headers->dlpi_phdr[i];
      Addr start = object->bias + segment->p_vaddr;
      Int protection =
         PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0);
      if (segment->p_type == PT_LOAD && (Addr)symbol - start < segment->p_memsz)
         vector_push(&state.definitions,
            (Definition){hook, symbol, object->symbols, object->bias, start & -PAGE, start + segment->p_memsz,
               protection});
   }
}

// glibc keeps the list as it is, and unmaps nothing, while it calls the next three functions.

static int find_definitions(struct dl_phdr_info* headers, size_t size, void* unused)
{
   if (!state.hooks)
      state.hooks = hooks_for_attaching();
   for (DynamicObject object = {0}; dynamic_next(&object);)
      if (object.record->l_name == headers->dlpi_name)
         vector_for_each (hook, state.hooks)
            note_definition(headers, &object, hook);
   return 0;
}

static int redirect_definitions(struct dl_phdr_info* headers, size_t size, void* is_done)
{
   *(Bool*)is_done = change_definitions(True);
   if (!*(Bool*)is_done)
      change_definitions(False);
   return 1;
}

static int redirect_slots(struct dl_phdr_info* headers, size_t size, void* unused)
{
   change_slots(True);
   return 1;
}

// A program that names _r_debug has a stale copy of it, so the loader's own is found through the dynamic
// section.
static const struct r_debug* find_loader(void)
{
   for (const Elf64_Dyn* entry = _r_debug.r_map->l_ld; entry->d_tag != DT_NULL; entry++)
      if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
         return (const struct r_debug*)entry->d_un.d_ptr;
   return &_r_debug;
}

const HChar* redirection_prepare(void)
{
   if (real.is_bound && !state.hooks)
      return "it runs under the native recorder already; see 'memlab top' and 'memlab checkpoint'";
   // A new search would take the hooks for the real functions.
   if (state.is_in_place)
      return NULL;
   state.loader = find_loader();
   state.hooks = NULL;
   state.definitions.count = 0;
   dl_iterate_phdr(find_definitions, NULL);
   return hooks_unseen_allocator();
}

static Bool put_hooks_in(void)
{
   Bool is_done = False;
   dl_iterate_phdr(redirect_definitions, &is_done);
   if (!is_done)
      return False;
   state.is_in_place = True;
   // dladdr waits for a dlopen that is under way. A later one binds to the hooks, so we never change a slot
   // while the loader is protecting its page.
   Dl_info unused;
   dladdr(&state, &unused);
   dl_iterate_phdr(redirect_slots, NULL);
   return True;
}

const HChar* redirection_begin(const Attachment* attachment)
{
   state.is_beginning = True;
   const HChar* refusal = lifetime_attach(attachment);
   if (!refusal && !put_hooks_in())
      refusal = "a security policy keeps it from changing its own symbols";
   __atomic_store_n(&state.is_beginning, False, __ATOMIC_RELEASE);
   return refusal;
}

Bool redirection_end(void)
{
   if (state.is_beginning || state.loader->r_state != RT_CONSISTENT)
      return False;
   change_definitions(False);
   change_slots(False);
   state.is_in_place = False;
   return True;
}

#endif
