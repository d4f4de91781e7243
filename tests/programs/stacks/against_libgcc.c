// SPDX-License-Identifier: GPL-2.0-or-later
// A preloaded library that checks the recorder's stacks against libgcc's: at each malloc, and at each SIGTRAP
// and SIGPROF. It prints the counts at exit.

// lint-flags: -D_GNU_SOURCE -Wno-unused-parameter -Wno-missing-field-initializers

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <unwind.h>

#include "native/stacks/known_stacks.h"
#include "native/stacks/object_table.h"

#define EXPORTED __attribute__((visibility("default")))

enum { DEPTH = 40 };

void* __libc_malloc(size_t size);
void __libc_free(void* block);

static __thread KnownStacks known;
static __thread int is_inside;
static long n_recalled, n_walked, n_interrupted, n_frames, n_wrong;
static int is_started;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context* context, void* data)
{
   Stack* stack = data;
   int is_exact = 0;
   Addr ip = _Unwind_GetIPInfo(context, &is_exact);
   if (ip && !objects_is_recorder(ip))
      stack->ips[stack->n_ips++] = is_exact ? ip : ip - 1;
   return stack->n_ips < DEPTH + 1 ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void print(const char* title, const Addr* ips, UInt count)
{
   dprintf(2, "%s:", title);
   for (UInt i = 0; i < count; i++)
      dprintf(2, " %lx", ips[i]);
   dprintf(2, "\n");
}

// libgcc stops at code without rules, where ours goes on by the frame pointer. On ARM it does not say which
// frames were interrupted, and leaves out the last.
static void compare(const Stack* ours, UInt n_skipped)
{
   Stack theirs = {0};
   _Unwind_Backtrace(add_frame, &theirs);
   const Addr* expected = theirs.ips + n_skipped;
   UInt count = MIN_OF(theirs.n_ips - MIN_OF(n_skipped, theirs.n_ips), DEPTH);
   int is_right = ours->n_ips >= count;
   for (UInt i = 0; is_right && i < count; i++)
      is_right = ours->ips[i] == expected[i] || (OWN_CPU == CPU_ARM && ours->ips[i] == expected[i] + 1);
   __atomic_fetch_add(&n_frames, count, __ATOMIC_RELAXED);
   if (!is_right && __atomic_fetch_add(&n_wrong, 1, __ATOMIC_RELAXED) < 5) {
      print("ours", ours->ips, ours->n_ips);
      print("libgcc", expected, count);
   }
}

static void find_bounds(void)
{
   pthread_attr_t attributes;
   void* low;
   size_t size;
   pthread_getattr_np(pthread_self(), &attributes);
   pthread_attr_getstack(&attributes, &low, &size);
   pthread_attr_destroy(&attributes);
   known.bounds = (StackBounds){(Addr)low, (Addr)low + size};
}

static Stack* keep(const Stack* stack)
{
   return memcpy(__libc_malloc(sizeof *stack), stack, offsetof(Stack, ips) + stack->n_ips * sizeof(Addr));
}

// A program that has laid a trap for libgcc looks at the stack itself.
EXPORTED __thread const Stack* last_stack;
EXPORTED __thread int trusts_libgcc = 1;

EXPORTED void* malloc(size_t size)
{
   if (is_started && !is_inside) {
      is_inside = 1;
      if (!known.bounds.high)
         find_bounds();
      StackStart start;
      stack_start_here(&start);
      UWord tag = (UWord)__builtin_return_address(0);
      Stack* stack = known_stacks_recall(&known, &start, tag);
      __atomic_fetch_add(stack ? &n_recalled : &n_walked, 1, __ATOMIC_RELAXED);
      if (!stack) {
         stack = keep(known_stacks_walk(&known, &start, DEPTH));
         known_stacks_remember(&known, &start, tag, stack);
      }
      last_stack = stack;
      if (trusts_libgcc)
         compare(stack, 0);
      is_inside = 0;
   }
   return __libc_malloc(size);
}

EXPORTED void free(void* block)
{
   if (objects_is_loader((Addr)__builtin_return_address(0)))
      objects_loader_frees(block);
   __libc_free(block);
}

EXPORTED const char* object_of(Addr ip, UInt epoch)
{
   for (UInt i = 0; i < objects_count(); i++) {
      const LoadedObject* object = objects_get(i);
      if (object && ip >= object->code_start && ip < object->code_end && epoch >= object->first_epoch &&
         epoch <= object->last_epoch)
         return object->path;
   }
   return "";
}

static void on_signal(int signal_number, siginfo_t* info, void* context)
{
   if (is_inside)
      return;
   is_inside = 1;
   Stack stack;
   stack_of_context(context, known.bounds, DEPTH, &stack);
   __atomic_fetch_add(&n_interrupted, 1, __ATOMIC_RELAXED);
   compare(&stack, 1);
   is_inside = 0;
}

__attribute__((constructor)) static void start(void)
{
   stacks_start();
   struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
   sigaction(SIGTRAP, &action, NULL);
   sigaction(SIGPROF, &action, NULL);
   is_started = 1;
}

__attribute__((destructor)) static void report(void)
{
   is_inside = 1;
   dprintf(2, "recalled %ld walked %ld interrupted %ld frames %ld wrong %ld objects %u\n", n_recalled,
      n_walked, n_interrupted, n_frames, n_wrong, objects_count());
}
