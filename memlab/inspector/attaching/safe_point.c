// SPDX-License-Identifier: GPL-2.0-or-later
// Stops one thread after another, until the stack of one shows that it is outside the allocator and the
// loader.

#include "inspector/attaching/safe_point.h"

#ifdef __x86_64__

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include "image/sources/mappings.h"
#include "image/unwinding/image_frames.h"
#include "inspector/target/refusal.h"

enum { PATIENCE_US = 10000000, BETWEEN_ROUNDS_US = 1000 };
enum { STACK_NEEDED = 64 << 10, MOST_STACK_READ = 256 << 10, MOST_FRAMES = 512 };
enum { RESTART_MAYBE = 512, RESTART_UNLESS_HANDLED = 514, RESTART_WITH_BLOCK = 516, CONTENDED_LOCK = 2 };

typedef struct {
   const Target* target;
   Code* code;
   Int memory;
   ImageUnwinder* unwinder;
   Ranges barred;         // no frame may be in this code
   Ranges barred_if_busy; // nor the innermost frame, unless the thread waits
} Search;

static Bool is_in(const Ranges* ranges, Addr address)
{
   vector_for_each (range, ranges)
      if (address >= range->start && address < range->end)
         return True;
   return False;
}

static void list_barred_code(Search* search)
{
   const Code* code = search->code;
   vector_for_each (object, &code->objects) {
      Addr malloc_at = object_symbol(&code->image, object, "malloc");
      if (object == code->libc || object_symbol(&code->image, object, "pthread_create"))
         vector_push(&search->barred_if_busy, object->code);
      if (object_symbol(&code->image, object, "_rtld_global") ||
         (malloc_at && object != code->libc && !object->is_program))
         vector_push(&search->barred, object->code);
      else if (malloc_at)
         vector_push(&search->barred, object_allocator_code(&code->image, object, malloc_at));
   }
   // These call back into the program while they hold a lock. Neither is longer than this.
   static const struct {
      const HChar* name;
      SizeT size;
   } holders[] = {{"dl_iterate_phdr", 0x280}, {"fork", 0x500}};
   for (SizeT i = 0; i < COUNT_OF(holders); i++) {
      Addr start = object_symbol(&code->image, code->libc, holders[i].name);
      vector_push(&search->barred, (Range){start, start + holders[i].size});
   }
}

// A thread that waits for one of libc's locks may hold another.
static Bool waits_for_work(const struct user_regs_struct* registers)
{
   long error = -(long)registers->rax;
   if ((long)registers->orig_rax < 0 ||
      (error != RESTART_MAYBE && error != RESTART_UNLESS_HANDLED && error != RESTART_WITH_BLOCK))
      return False;
   return registers->orig_rax != SYS_futex || (registers->rsi & FUTEX_CMD_MASK) != FUTEX_WAIT ||
      (UInt)registers->rdx != CONTENDED_LOCK;
}

// A coroutine's stack or a signal stack may be tiny, and we cannot tell where it ends. glibc keeps a thread's
// own data just above the stack that it made.
static Bool has_room(const Search* search, const Region* stack, const ImageThread* thread)
{
   struct rlimit limit = {.rlim_cur = 8 << 20};
   if (stack->path && text_equals(stack->path, "[stack]")) {
      prlimit(search->target->pid, RLIMIT_STACK, NULL, &limit);
      return stack->end - thread->sp + STACK_NEEDED < limit.rlim_cur;
   }
   const Region* guard = image_region_at(&search->code->image, stack->start - 1);
   return thread->thread_pointer > thread->sp && thread->thread_pointer < stack->end &&
      thread->sp - stack->start > STACK_NEEDED && guard && !guard->is_readable;
}

static Bool read_stack(const Search* search, Region* stack, Addr sp)
{
   SizeT page_size = search->target->page_size;
   Addr start = sp & -page_size;
   SizeT size = MIN_OF(stack->end - start, MOST_STACK_READ);
   region_mark_pages(stack, page_size, start, start + size, PAGE_AT_HAND);
   return pread(search->memory, (UChar*)stack->bytes + (start - stack->start), size, (off_t)start) ==
      (ssize_t)size;
}

static Bool has_barred_frame(const Search* search, const ImageThread* thread)
{
   ImageFrames frames = {0};
   image_unwind(search->unwinder, thread, MOST_FRAMES, &frames);
   Bool is_barred = False;
   vector_for_each (frame, &frames)
      is_barred |= frame->is_signal_frame || is_in(&search->barred, frame->ip);
   vector_free(&frames);
   return is_barred;
}

static Bool is_safe(const Search* search, const Tracee* tracee)
{
   struct user_regs_struct registers;
   if (tracee->state != TRACEE_INTERRUPTED || ptrace(PTRACE_GETREGS, tracee->tid, 0, &registers) != 0)
      return False;
   ImageThread thread = tracee_thread(tracee);
   const Region* code = image_region_at(&search->code->image, thread.ip);
   Region* stack = (Region*)image_region_at(&search->code->image, thread.sp);
   // Code that we do not know may be the vdso, called from anywhere, or a library that is being loaded.
   Bool is_outside = waits_for_work(&registers) ||
      (code && !is_in(&search->barred_if_busy, thread.ip) && !(code->path && code->path[0] == '['));
   Bool is_fit = is_outside && stack && stack->is_writable && has_room(search, stack, &thread) &&
      read_stack(search, stack, thread.sp) && !has_barred_frame(search, &thread);
   vector_free(&thread.vectors);
   return is_fit;
}

static Bool try_thread(const Search* search, Tracee* tracee)
{
   tracee->wait = wait_observe(search->target, tracee->tid);
   if (!tracee_seize(search->target, tracee))
      return False;
   tracee_interrupt(tracee);
   tracees_hold(search->target, tracee, 1);
   if (is_safe(search, tracee))
      return True;
   tracee_release(search->target, tracee);
   return False;
}

// Threads that sleep come first, as borrowing one of them delays no work.
static Bool try_round(const Search* search, Tracee* tracee)
{
   const Target* target = search->target;
   ThreadIds ids = target_list_threads(target);
   if (!ids.count || target_thread_has_ended(target, target->task))
      refuse_as_gone(target->pid);
   if (target_thread_state(target, target->task) == 'T')
      refuse("process %d is stopped; let it go on with 'kill -CONT %d', or use 'memlab inspect'", target->pid,
         target->pid);
   Bool is_found = False;
   for (const HChar* state = "SR"; *state && !is_found; state++) {
      for (SizeT i = 0; i < ids.count && !is_found; i++) {
         *tracee = (Tracee){ids.items[i]};
         HChar now = target_thread_state(target, tracee->tid);
         if (now == 't')
            tracee_seize(target, tracee); // which refuses, and names the tracer
         is_found = now == *state && try_thread(search, tracee);
      }
   }
   vector_free(&ids);
   return is_found;
}

Tracee safe_point_find(const Target* target, Code* code)
{
   Search search = {
      target, code, target_open_file(target, "mem", O_RDONLY), image_unwinder_open(&code->image)};
   list_barred_code(&search);
   Tracee tracee;
   for (ULong deadline = monotonic_us() + PATIENCE_US; !try_round(&search, &tracee);) {
      if (monotonic_us() > deadline)
         refuse(
            "no thread of process %d was safe to borrow in %d s: all were inside libc, the allocator, the "
            "loader or a signal handler, or short of stack. 'memlab inspect' needs none",
            target->pid, PATIENCE_US / 1000000);
      tracing_end();
      usleep(BETWEEN_ROUNDS_US);
      tracing_begin();
   }
   image_unwinder_close(search.unwinder);
   close(search.memory);
   vector_free(&search.barred);
   vector_free(&search.barred_if_busy);
   return tracee;
}

#endif
