// SPDX-License-Identifier: GPL-2.0-or-later
// The functions and the local variables at an address in the code.

#include "analyser/code.h"

#include "analyser/index.h"
#include "analyser/names.h"
#include "analyser/types.h"

enum { N_REGISTERS = 32 };

// From the function inwards: the blocks and inlined calls that have the address.
static Entries scopes_at(Object* object, uint64_t address, Place* place)
{
   Entry line_unit;
   Entries scopes = {0};
   for (Entry scope = index_function(object, address, &line_unit);
        scope.object && scopes.count < 4 * MAX_NESTING;) {
      list_push(&scopes, scope);
      Entry inner = {0};
      entry_for_each_child (child, scope) {
         int tag = entry_tag(child);
         if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&child.die, address) > 0) {
            inner = child;
            break;
         }
      }
      scope = inner;
   }
   Dwarf_Line* line = line_unit.object ? dwarf_getsrc_die(&line_unit.die, address) : NULL;
   int number = 0;
   *place = (Place){0};
   if (line && dwarf_lineno(line, &number) == 0)
      *place = (Place){entry_whole_path(line_unit, dwarf_linesrc(line, NULL, NULL)), number};
   return scopes;
}

Frames code_frames(Object* object, uint64_t address)
{
   Place place;
   Entries scopes = scopes_at(object, address, &place);
   Frames frames = {0};
   for (size_t i = scopes.count; i-- > 1;) {
      if (entry_tag(scopes.items[i]) == DW_TAG_inlined_subroutine) {
         list_push(&frames, (Frame){name_of_function(scopes.items[i]), place, entry_name(scopes.items[i])});
         place = entry_called_at(scopes.items[i]);
      }
   }
   // The symbol has the parameters even of a static function, whose entry has no mangled name.
   Entry function = scopes.count ? scopes.items[0] : (Entry){0};
   const Symbol* symbol = entry_linkage_name(function) ? NULL : object_symbol(object, STT_FUNC, address);
   const char* name = symbol ? name_of_symbol(symbol->name) : name_of_function(function);
   if (name || place.file)
      list_push(&frames, (Frame){name, place});
   free(scopes.items);
   return frames;
}

static Dwarf_Frame* unwind_rules(Object* object, uint64_t address)
{
   Dwarf_Frame* rules;
   Dwarf_CFI* table = object_file(object) ? dwarf_getcfi_elf(object->file) : NULL;
   if (table && dwarf_cfi_addrframe(table, address, &rules) == 0)
      return rules;
   table = object_dwarf(object) ? dwarf_getcfi(object->dwarf) : NULL;
   return table && dwarf_cfi_addrframe(table, address, &rules) == 0 ? rules : NULL;
}

bool code_saved_registers(Object* object, uint64_t address, SavedRegisters* saved)
{
   Dwarf_Frame* rules = unwind_rules(object, address);
   for (unsigned number = 0; rules && number < N_REGISTERS; number++) {
      Dwarf_Op room[3], *steps;
      size_t n_steps;
      if (dwarf_frame_register(rules, (int)number, room, &steps, &n_steps) == 0 && n_steps == 2 &&
         steps[0].atom == DW_OP_call_frame_cfa && steps[1].atom == DW_OP_plus_uconst)
         list_push(saved, (SavedRegister){number, (int64_t)steps[1].number});
   }
   bool is_known = rules;
   free(rules);
   return is_known;
}

typedef struct {
   Object* object;
   uint64_t address;
   Entry function;
   // The caller's stack pointer is this register plus this offset.
   int caller_register;
   int64_t caller_offset;
   Locals locals;
} Finder;

// Sets the local's base to the address in a register, if the client can know that register's value.
static bool base_on_register(const Finder* finder, uint64_t number, Local* local)
{
   static const struct {
      unsigned machine, stack, frame;
   } registers[] = {{EM_X86_64, 7, 6}, {EM_386, 4, 5}, {EM_AARCH64, 31, 29}, {EM_ARM, 13, ~0U}};
   if ((int64_t)number == finder->caller_register) {
      local->base = BASE_CALLER;
      local->offset -= finder->caller_offset;
      return true;
   }
   for (size_t i = 0; i < COUNT_OF(registers); i++) {
      if (registers[i].machine == finder->object->machine &&
         (number == registers[i].stack || number == registers[i].frame)) {
         local->base = number == registers[i].stack ? BASE_STACK : BASE_FRAME;
         return true;
      }
   }
   return false;
}

static size_t location_at(const Finder* finder, Entry entry, unsigned attribute, Dwarf_Op** steps)
{
   Dwarf_Attribute location;
   size_t n_steps;
   return dwarf_attr(&entry.die, attribute, &location) &&
         dwarf_getlocation_addr(&location, finder->address, steps, &n_steps, 1) == 1
      ? n_steps
      : 0;
}

static bool locate(const Finder* finder, const Dwarf_Op* step, Local* local)
{
   if (step->atom >= DW_OP_reg0 && step->atom <= DW_OP_reg31) {
      local->base = BASE_REGISTER;
      local->offset = step->atom - DW_OP_reg0;
      return true;
   }
   local->offset = (int64_t)step->number;
   if (step->atom >= DW_OP_breg0 && step->atom <= DW_OP_breg31)
      return base_on_register(finder, step->atom - DW_OP_breg0, local);
   Dwarf_Op* base;
   if (step->atom != DW_OP_fbreg || location_at(finder, finder->function, DW_AT_frame_base, &base) != 1)
      return false;
   local->base = BASE_CALLER;
   return base->atom == DW_OP_call_frame_cfa ||
      (base->atom >= DW_OP_reg0 && base->atom <= DW_OP_reg31 &&
         base_on_register(finder, base->atom - DW_OP_reg0, local));
}

// The compiler may have split the variable into pieces. Only those that simply lie somewhere are of use.
static void add_variable(Finder* finder, Entry variable)
{
   Dwarf_Op* steps;
   size_t n_steps = location_at(finder, variable, DW_AT_location, &steps);
   uint64_t start = 0;
   for (size_t first = 0, end; first < n_steps; first = end + 1) {
      for (end = first; end < n_steps && steps[end].atom != DW_OP_piece; end++)
         if (steps[end].atom == DW_OP_bit_piece)
            return;
      Local local = {.variable = variable, .start = start};
      bool is_located = end == first + 1 && locate(finder, &steps[first], &local);
      local.size = end < n_steps ? steps[end].number : is_located ? type_size(entry_type(variable)) : 0;
      if (is_located && local.size >= finder->object->word_size)
         list_push(&finder->locals, local);
      start += local.size;
   }
}

// Before its declaration, a variable's room may still hold what another has left there.
static bool is_declared_yet(Entry variable, Place now)
{
   Place declared = entry_declared_at(variable);
   return entry_tag(variable) == DW_TAG_formal_parameter || !declared.file || !now.file || now.line == 0 ||
      declared.line <= now.line || strcmp(declared.file, now.file) != 0;
}

Locals code_locals(Object* object, uint64_t address)
{
   Place innermost;
   Entries scopes = scopes_at(object, address, &innermost);
   if (scopes.count == 0)
      return (Locals){0};
   Finder finder = {.object = object, .address = address, .function = scopes.items[0], .caller_register = -1};
   Dwarf_Frame* rules = unwind_rules(object, address);
   Dwarf_Op* steps;
   size_t n_steps;
   if (rules && dwarf_frame_cfa(rules, &steps, &n_steps) == 0 && n_steps == 1 && steps->atom == DW_OP_bregx) {
      finder.caller_register = (int)steps->number;
      finder.caller_offset = (int64_t)steps->number2;
   }
   free(rules);
   for (size_t i = 0; i < scopes.count; i++) {
      size_t call = i + 1;
      while (call < scopes.count && entry_tag(scopes.items[call]) != DW_TAG_inlined_subroutine)
         call++;
      Place now = call < scopes.count ? entry_called_at(scopes.items[call]) : innermost;
      entry_for_each_child (child, scopes.items[i]) {
         const char* name = entry_name(child);
         // A name such as "__for_range" or "__first" is the compiler's or the library's.
         if ((entry_tag(child) == DW_TAG_variable || entry_tag(child) == DW_TAG_formal_parameter) && name &&
            !text_starts_with(name, "__") && is_declared_yet(child, now) &&
            !(now.file && strstr(now.file, "/include/c++/")))
            add_variable(&finder, child);
      }
   }
   free(scopes.items);
   return finder.locals;
}

Scope code_scope(Object* object, uint64_t address)
{
   Place place;
   Entries scopes = scopes_at(object, address, &place);
   Scope scope = {scopes.count ? scopes.items[0] : (Entry){0}};
   Entry inlined = {0};
   unsigned depth = 0;
   list_for_each (block, &scopes) {
      if (entry_tag(*block) == DW_TAG_inlined_subroutine) {
         inlined = *block;
         depth++;
      }
      entry_for_each_child (child, *block)
         if (entry_tag(child) == DW_TAG_variable || entry_tag(child) == DW_TAG_formal_parameter)
            list_push(&scope.variables, (Scoped){child, inlined, depth});
   }
   free(scopes.items);
   return scope;
}
