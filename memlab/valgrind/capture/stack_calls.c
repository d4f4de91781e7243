// SPDX-License-Identifier: GPL-2.0-or-later
// Observes the C library's functions that name a stack or switch to one.

#include "capture/stack_calls.h"

#include "capture/hooks.h"
#include "capture/objects.h"
#include "capture/stacks.h"
#include "platform/system.h"

#include "pub_tool_threadstate.h"

static void on_set_thread_stack(GuestState* state, const void* data)
{
   Addr start = *cpu_argument(state, 1);
   stacks_add_supplied(start, start + *cpu_argument(state, 2), cpu_current_frame(state).sp);
}

static const struct vki_ucontext* context_argument(GuestState* state, UInt index)
{
   Addr context = *cpu_argument(state, index);
   return system_is_readable(context, sizeof(struct vki_ucontext)) ? (const struct vki_ucontext*)context
                                                                   : NULL;
}

static void on_make_context(GuestState* state, const void* data)
{
   const struct vki_ucontext* context = context_argument(state, 0);
   if (context)
      stacks_add_for_context(
         (Addr)context->uc_stack.ss_sp, (Addr)context->uc_stack.ss_sp + context->uc_stack.ss_size);
}

// `data` is the index of the argument that names the next context.
static void on_switch_context(GuestState* state, const void* data)
{
   const struct vki_ucontext* next = context_argument(state, (UWord)data);
   if (next)
      stacks_switch_context(VG_(get_running_tid)(), cpu_current_frame(state).sp, cpu_context_sp(next));
}

static void observe_stack_function(const FunctionSymbol* symbol, void* context)
{
   static const struct {
      const HChar* name;
      Observer observer;
      UWord data;
   } functions[] = {
      {"pthread_attr_setstack", on_set_thread_stack},
      {"makecontext", on_make_context},
      {"swapcontext", on_switch_context, 1},
      {"setcontext", on_switch_context, 0},
   };
   Addr* last_hooked = context;
   for (UInt i = 0; i < COUNT_OF(functions); i++) {
      SizeT length = symbol->name[0] == functions[i].name[0] ? VG_(strlen)(functions[i].name) : 0;
      // A name may carry its version, as in "makecontext@@GLIBC_2.2.5".
      if (length &&
         VG_(strncmp)(symbol->name, functions[i].name, length) == 0 &&
            (!symbol->name[length] || symbol->name[length] == '@') && *last_hooked != symbol->start) {
         hooks_observe(symbol->start, functions[i].observer, (const void*)functions[i].data);
         *last_hooked = symbol->start;
      }
   }
}

static void on_object_loaded(const DebugInfo* object)
{
   Addr last_hooked = 0;
   objects_for_each_function(object, observe_stack_function, &last_hooked);
}

void stack_calls_start(void)
{
   objects_subscribe(on_object_loaded, NULL);
}
