// SPDX-License-Identifier: GPL-2.0-or-later
// The variables that the debug information has at an address, in a frame or in a register.

#include "core/holders/variables.h"

// A variable, or one piece of it. docs/analyser.md explains the fields.
typedef struct {
   HChar base;
   Long offset;
   SizeT size, start;
   const HChar* handle;
   Variable variable;
} Local;

typedef struct {
   UInt number;
   Long offset; // from the caller's stack pointer
} SavedRegister;

// What is known about the frame of a function at one address.
typedef struct {
   Bool has_locals, has_asked_for_saved, has_saved;
   VECTOR(Local) locals;
   VECTOR(SavedRegister) saved;
} Layout;

const Variable* variables_global(Variables* known, const Binary* binary, Addr in_file, Bool is_thread_local)
{
   if (!binary_has_debug_information(known->shapes->symbols, binary))
      return NULL;
   Variable** slot = (Variable**)pair_map_slot(
      &known->global_by_file_and_address, 2 * binary->file + is_thread_local, in_file);
   if (!*slot) {
      Variable* variable = *slot = host_alloc(sizeof(Variable));
      Answer answer = analyser_ask(
         known->shapes->symbols, "%s\t%u\t%lu", is_thread_local ? "tls" : "data", binary->file, in_file);
      if (answer_next_row(&answer) && answer_text(&answer) && (Addr)answer_number(&answer) == in_file) {
         answer_number(&answer);
         variable->name = answer_text(&answer);
         const HChar* handle = answer_text(&answer);
         variable->place = place_in_answer(&answer);
         variable->shape = shape_of_handle(known->shapes, handle);
      }
   }
   return (*slot)->name ? *slot : NULL;
}

const HChar* variables_thread_local_symbol(Variables* known, const Binary* binary, Addr offset, Addr* start)
{
   __typeof__(known->latest_thread_local)* latest = &known->latest_thread_local;
   if (offset - latest->start >= latest->size) {
      Answer answer = {0};
      if (binary && !known->has_no_thread_locals)
         answer = analyser_ask(known->shapes->symbols, "tls\t%u\t%lu", binary->file, offset);
      // A stripped executable may have a big array here, and each question takes time.
      if (!answer_next_row(&answer)) {
         known->has_no_thread_locals = !binary_has_debug_information(known->shapes->symbols, binary);
         return NULL;
      }
      latest->symbol = answer_text(&answer);
      latest->start = answer_number(&answer);
      latest->size = answer_number(&answer);
   }
   *start = latest->start;
   return latest->symbol;
}

static Layout* layout_of(Variables* known, const StackFrame* frame)
{
   const Binary* binary = frame->binary;
   Layout** slot = (Layout**)pair_map_slot(&known->layout_by_file_and_address, binary ? binary->file + 1 : 0,
      binary ? frame->ip - binary->bias : 0);
   if (!*slot) {
      *slot = host_alloc(sizeof(Layout));
      (*slot)->has_locals = (*slot)->has_asked_for_saved = !binary;
   }
   return *slot;
}

static Layout* with_locals(Variables* known, const StackFrame* frame)
{
   Layout* layout = layout_of(known, frame);
   Answer answer = {0};
   if (!layout->has_locals && binary_has_debug_information(known->shapes->symbols, frame->binary))
      answer = analyser_ask(
         known->shapes->symbols, "locals\t%u\t%lu", frame->binary->file, frame->ip - frame->binary->bias);
   layout->has_locals = True;
   while (answer_next_row(&answer)) {
      const HChar* base = answer_text(&answer);
      Local local = {base ? base[0] : '?'};
      local.offset = answer_number(&answer);
      local.size = answer_number(&answer);
      local.start = answer_number(&answer);
      local.variable.name = answer_text(&answer);
      local.handle = answer_text(&answer);
      local.variable.place = place_in_answer(&answer);
      if (local.variable.name)
         vector_push(&layout->locals, local);
   }
   return layout;
}

static const Layout* with_saved_registers(Variables* known, const StackFrame* frame)
{
   Layout* layout = layout_of(known, frame);
   if (layout->has_asked_for_saved)
      return layout;
   layout->has_asked_for_saved = True;
   Answer answer = analyser_ask(
      known->shapes->symbols, "saved\t%u\t%lu", frame->binary->file, frame->ip - frame->binary->bias);
   layout->has_saved = answer_next_row(&answer);
   while (answer_has_field(&answer)) {
      UInt number = answer_number(&answer);
      vector_push(&layout->saved, (SavedRegister){number, answer_number(&answer)});
   }
   return layout;
}

static void take(Variables* known, Local* local, UWord offset, StackSpot* spot)
{
   local->variable.shape = shape_of_handle(known->shapes, local->handle);
   spot->variable = &local->variable;
   spot->offset = local->start + offset;
   spot->is_whole = local->base != 'r' && local->variable.shape && local->size == local->variable.shape->size;
}

static Bool find_in_memory(Variables* known, const StackFrame* frame, Addr address, StackSpot* spot)
{
   Layout* layout = with_locals(known, frame);
   vector_for_each (local, &layout->locals) {
      Addr base = local->base == 'c' ? frame->caller_sp : local->base == 's' ? frame->sp : frame->fp;
      if (local->base != 'r' && address - (base + (Addr)local->offset) < local->size) {
         take(known, local, address - (base + (Addr)local->offset), spot);
         return True;
      }
   }
   return False;
}

static Bool may_have_changed(Variables* known, const StackFrame* frame, UInt number)
{
   const Layout* layout = with_saved_registers(known, frame);
   vector_for_each (saved, &layout->saved)
      if (saved->number == number)
         return True;
   return !layout->has_saved;
}

// A function that does not save a register leaves its caller's value there. The outermost name is the best.
const StackFrame* variables_in_register(
   Variables* known, const StackFrame* frame, UInt number, StackSpot* spot)
{
   const StackFrame* found = NULL;
   for (; number < 32 && SET_HAS(known->kept_registers, number) && frame->has_named_callers; frame++) {
      Layout* layout = with_locals(known, frame);
      vector_for_each (local, &layout->locals) {
         if (found != frame && local->base == 'r' && local->offset == (Long)number) {
            take(known, local, 0, spot);
            found = frame;
         }
      }
      if (frame->is_outermost || may_have_changed(known, frame, number))
         break;
   }
   return found;
}

const StackFrame* variables_in_frame(Variables* known, const StackFrame* frame, Addr address, StackSpot* spot)
{
   if (find_in_memory(known, frame, address, spot))
      return frame;
   // The arguments that a function gets on the stack lie in its caller's frame.
   if (!frame->is_innermost && find_in_memory(known, frame - 1, address, spot))
      return frame - 1;
   if (frame->is_outermost || !frame[1].has_named_callers)
      return NULL;
   const Layout* layout = with_saved_registers(known, frame);
   vector_for_each (saved, &layout->saved)
      if (address == frame->caller_sp + (Addr)saved->offset)
         return variables_in_register(known, frame + 1, saved->number, spot);
   return NULL;
}
