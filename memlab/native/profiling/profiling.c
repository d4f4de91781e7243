// SPDX-License-Identifier: GPL-2.0-or-later
// --cpu-profile: samples the stack of each thread as it uses CPU time.

#include "native/profiling/profiling.h"

#include "core/stacks/stacks.h"
#include "image/runtime/command_line.h"
#include "native/halting/context.h"
#include "native/halting/halting.h"
#include "native/profiling/call_tree.h"
#include "native/profiling/timers.h"
#include "native/stacks/object_table.h"
#include "native/stacks/objects.h"
#include "native/threads/threads.h"

enum {
   LEAST_DEPTH = 256,    // a flame graph needs whole stacks, and samples are few
   WALK_BYTES = 4 << 10, // of the stack
   N_BUFFERS = 256,
};

static struct {
   ULong period_ns; // 0 if it is off
   UInt n_in_recorder, n_shortened;
} profile;

// A signal's stack may be small.
typedef struct {
   Bool is_taken;
   Stack stack;
} Buffer;

static Buffer buffers[N_BUFFERS];

static void add(UInt* counter, UInt n_samples)
{
   __atomic_fetch_add(counter, n_samples, __ATOMIC_RELAXED);
}

static Buffer* take_buffer(void)
{
   UInt i = 0;
   while (__atomic_exchange_n(&buffers[i].is_taken, True, __ATOMIC_ACQUIRE))
      i = (i + 1) % N_BUFFERS;
   return &buffers[i];
}

static void count_and_return(Buffer* buffer, UInt n_samples)
{
   if (!call_tree_add(&buffer->stack, n_samples))
      add(&profile.n_shortened, n_samples);
   __atomic_store_n(&buffer->is_taken, False, __ATOMIC_RELEASE);
}

static void read_stack(const ucontext_t* context, Stack* stack)
{
   const Thread* thread = this_thread.thread;
   StackBounds bounds = thread ? (StackBounds){thread->stack_low, thread->stack_high} : (StackBounds){0};
   if ((Addr)&bounds - (Addr)context->uc_stack.ss_sp >= WALK_BYTES) {
      stack_of_context(context, bounds, MAX_OF(options.depth, LEAST_DEPTH), stack);
      return;
   }
   stack->ips[0] = CONTEXT_IP(context);
   stack->n_ips = 1;
   stack->is_truncated = True;
   stack->tenants = 0;
   stack->epoch = objects_epoch;
}

static void on_timer(const siginfo_t* info, const ucontext_t* context)
{
   UInt n_samples = timers_count_signal(info);
   if (n_samples == 0)
      return;
   if (thread_is_in_hook() && objects_is_recorder(CONTEXT_IP(context))) {
      add(&profile.n_in_recorder, n_samples);
      return;
   }
   Buffer* buffer = take_buffer();
   read_stack(context, &buffer->stack);
   count_and_return(buffer, n_samples);
}

// A thread that no sample has seen counts for its start routine, below the frames in which libc began it.
static void on_missed(UInt n_samples)
{
   enum { N_STARTING_FRAMES = 2 };
   if (call_tree_add_to_last(n_samples))
      return;
   Buffer* buffer = take_buffer();
   Stack* stack = &buffer->stack;
   stack_of_caller((StackBounds){0}, LEAST_DEPTH, stack);
   UInt n_kept = MIN_OF(stack->n_ips, N_STARTING_FRAMES);
   Addr outer[N_STARTING_FRAMES];
   memcpy(outer, stack->ips + stack->n_ips - n_kept, n_kept * sizeof *outer);
   stack->ips[0] = this_thread.thread->routine;
   stack->n_ips = stack->ips[0] != 0;
   memcpy(stack->ips + stack->n_ips, outer, n_kept * sizeof *outer);
   stack->n_ips += n_kept;
   stack->tenants = objects_tenants_of(stack->ips, stack->n_ips);
   count_and_return(buffer, n_samples);
}

static Bool reset(void)
{
   profile.period_ns = profile.n_in_recorder = profile.n_shortened = 0;
   for (UInt i = 0; i < N_BUFFERS; i++)
      if (buffers[i].is_taken)
         buffers[i].is_taken = False;
   if (call_tree_reset())
      return True;
   host_log("memlab has no memory for --cpu-profile, and goes on without it.\n");
   return False;
}

void profiling_start(void)
{
   profile.period_ns = 0;
   if (!native_options.cpu_profile || !reset())
      return;
   halting_on_timer = on_timer;
   profile.period_ns = timers_start(native_options.cpu_profile, on_missed);
}

void profiling_in_forked_child(void)
{
   ULong period_ns = profile.period_ns;
   if (period_ns && reset()) {
      profile.period_ns = period_ns;
      timers_in_forked_child();
   } else {
      timers_stop();
   }
}

void profiling_stop(void)
{
   timers_stop();
}

typedef struct {
   Json* json;
   Symbols* symbols;
   FrameIds frames;
} Writer;

static ULong microseconds_of(UInt n_samples)
{
   return n_samples * profile.period_ns / 1000;
}

static void write_stack(const Stack* stack, UInt n_samples, void* context)
{
   Writer* writer = context;
   Json* json = writer->json;
   writer->frames.count = 0;
   stack_append(writer->symbols, &writer->frames, stack->epoch, stack->ips, stack->n_ips);
   json_open(json, NULL, '{');
   json_open(json, "frames", '[');
   vector_for_each (frame, &writer->frames)
      json_number(json, NULL, *frame);
   json_close(json, ']');
   json_flag(json, "truncated", stack->is_truncated);
   json_number(json, "us", microseconds_of(n_samples));
   json_close(json, '}');
}

void profiling_write(Json* json, Symbols* symbols)
{
   if (!profile.period_ns)
      return;
   Writer writer = {json, symbols};
   json_open(json, "cpu", '{');
   json_number(json, "period_us", microseconds_of(1));
   json_count(json, "recorder_us", microseconds_of(profile.n_in_recorder));
   json_count(json, "shortened_us", microseconds_of(profile.n_shortened));
   json_count(json, "missed_threads", n_threads_without_timer);
   json_open(json, "stacks", '[');
   call_tree_visit(write_stack, &writer);
   json_close(json, ']');
   json_close(json, '}');
   vector_free(&writer.frames);
}
