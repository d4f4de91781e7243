// SPDX-License-Identifier: GPL-2.0-or-later
// Which memory belongs to which thread.

#include "core/holders/thread_memory.h"

#include "core/holders/origins.h"
#include "core/support/bisect.h"

static void add_part(ThreadParts* parts, ThreadPart part)
{
   if (part.start < part.end)
      vector_push(parts, part);
}

// The function that has the frame, and not one that was inlined into it. What the libraries' frames have is
// mostly their callers' registers, so those go to `*own`: the nearest of the program's own functions so far.
static FrameId owner_of_frame(Symbols* symbols, UInt epoch, Addr ip, FrameId* own)
{
   for (FrameId id = symbols->resolve(symbols, epoch, ip);; id++) {
      if (frame_is_telling(symbols, frame_at(symbols, id)))
         *own = id;
      if (!frame_at(symbols, id)->is_inlined)
         return *own == NO_FRAME ? id : *own;
   }
}

// A signal handler's frames may be on another stack than the next frame.
static Bool is_on_one_stack(const View* view, const ThreadSketch* thread, const StackFrame* frame)
{
   Mapping mapping;
   return (frame->sp >= thread->stack_start && frame->caller_sp <= thread->stack_end) ||
      (view->find_mapping(view, frame->sp, &mapping) && frame->caller_sp <= mapping.last);
}

static void add_frames(ThreadMemory* memory, const ThreadSketch* thread)
{
   Symbols* symbols = memory->view->symbols;
   UInt count = thread->n_frames - 1;
   SizeT first = memory->frames.count;
   vector_reserve(&memory->frames, first + count);
   memory->frames.count += count;
   FrameId own = NO_FRAME;
   Bool has_names = False;
   for (UInt i = count; i-- > 0;) {
      StackFrame frame = thread->frames[i];
      has_names |= binary_has_debug_information(symbols, frame.binary);
      frame.owner = owner_of_frame(symbols, thread->epoch, frame.ip, &own);
      frame.thread = thread->number;
      frame.is_innermost = i == 0;
      frame.is_outermost = i + 1 == count;
      frame.has_named_callers = has_names;
      memory->frames.items[first + i] = frame;
      if (is_on_one_stack(memory->view, thread, &frame))
         add_part(&memory->parts,
            (ThreadPart){frame.sp - (i == 0 ? thread->red_zone : 0), frame.caller_sp, memory->threads.count,
               first + i + 1});
   }
}

void thread_memory_add(ThreadMemory* memory, const ThreadSketch* thread)
{
   UInt index = memory->threads.count;
   Addr outermost = thread->frames[thread->n_frames - 1].sp;
   add_part(&memory->stacks, (ThreadPart){thread->stack_start, thread->stack_end, index});
   add_frames(memory, thread);
   // A thread's stack lies just below its variables.
   Bool reaches_stack = outermost > thread->storage_start && outermost < thread->thread_pointer;
   add_part(&memory->parts,
      (ThreadPart){reaches_stack ? outermost : thread->storage_start, thread->storage_end, index, 0, True});
   vector_push(&memory->threads, *thread);
}

static Int compare_parts(const void* left, const void* right)
{
   return COMPARE(((const ThreadPart*)left)->start, ((const ThreadPart*)right)->start);
}

void thread_memory_finish(ThreadMemory* memory)
{
   vector_sort(&memory->parts, compare_parts);
   vector_sort(&memory->stacks, compare_parts);
}

void thread_memory_free(ThreadMemory* memory)
{
   vector_free(&memory->threads);
   vector_free(&memory->frames);
   vector_free(&memory->parts);
   vector_free(&memory->stacks);
}

static const ThreadPart* find_part(const ThreadParts* parts, Addr address, Addr* next)
{
   SizeT n_before = vector_bisect(parts, item, item->start <= address);
   if (n_before < parts->count)
      *next = MIN_OF(*next, parts->items[n_before].start);
   return n_before > 0 && address < parts->items[n_before - 1].end ? &parts->items[n_before - 1] : NULL;
}

// glibc's descriptor of a thread has the start function, followed by its argument. That pointer counts as
// part of the stack, like any other argument.
static Bool is_thread_argument(const View* view, Addr address)
{
   UWord before;
   Mapping code;
   return view_read(view, address - sizeof(Addr), &before) && view->find_mapping(view, before, &code) &&
      code.is_executable;
}

// The variables of a stripped executable are one root, whose offsets a later reader can name.
static RootName name_in_local_storage(const ThreadMemory* memory, const ThreadSketch* thread, Addr address)
{
   RootName name = {HOLDER_TLS, thread->number + 1, NO_FRAME};
   if (address < thread->own_start || address >= thread->own_end) {
      name.kind = is_thread_argument(memory->view, address) ? HOLDER_STACK : HOLDER_TLS;
      return name;
   }
   Addr offset = address - thread->own_start;
   name.binary = thread->executable;
   name.symbol = memory->thread_local_symbol ? memory->thread_local_symbol(offset, &name.in_file) : NULL;
   if (!name.symbol)
      name.symbol = variables_thread_local_symbol(memory->variables, name.binary, offset, &name.in_file);
   name.address = thread->own_start + name.in_file;
   name.variable = name.symbol ? variables_global(memory->variables, name.binary, name.in_file, True) : NULL;
   return name;
}

static RootName name_of_frame(const ThreadMemory* memory, const StackFrame* frame, StackSpot spot)
{
   return (RootName){HOLDER_STACK, frame->thread + 1, frame->owner,
      .symbol = frame_at(memory->view->symbols, frame->owner)->function, .spot = spot};
}

static RootName name_in_frame(const ThreadMemory* memory, const StackFrame* frame, Addr address)
{
   StackSpot spot = {.offset = frame->caller_sp - address,
      .binary = frame->binary,
      .code = frame->binary ? frame->ip - frame->binary->bias : 0};
   const StackFrame* owner = variables_in_frame(memory->variables, frame, address, &spot);
   return name_of_frame(memory, owner ? owner : frame, spot);
}

Bool thread_memory_owner(const ThreadMemory* memory, Addr address, RootName* owner, Addr* next)
{
   const ThreadPart* part = find_part(&memory->parts, address, next);
   part = part ? part : find_part(&memory->stacks, address, next);
   if (!part)
      return False;
   const ThreadSketch* thread = &memory->threads.items[part->thread];
   if (part->is_local_storage)
      *owner = name_in_local_storage(memory, thread, address);
   else if (part->frame)
      *owner = name_in_frame(memory, &memory->frames.items[part->frame - 1], address);
   else
      *owner = (RootName){HOLDER_STACK, thread->number + 1, NO_FRAME};
   return True;
}

Bool thread_memory_owner_of_register(const ThreadMemory* memory, UInt thread, UInt number, RootName* owner)
{
   StackSpot spot = {0};
   const StackFrame* found = NULL;
   vector_for_each (frame, &memory->frames)
      if (frame->is_innermost && frame->thread + 1 == thread)
         found = variables_in_register(memory->variables, frame, number, &spot);
   if (found)
      *owner = name_of_frame(memory, found, spot);
   return found != NULL;
}
