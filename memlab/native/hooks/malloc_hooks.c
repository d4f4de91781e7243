// SPDX-License-Identifier: GPL-2.0-or-later
// The hooks on malloc and its kin, which the library exports. Each has a first part with no frame, which is
// all that runs for a block that --sample skips.

#include <errno.h>
#include <sys/auxv.h>

#include "native/halting/halting.h"
#include "native/hooks/calls.h"
#include "native/recording/event_queue.h"

#define EXPORT_HOOK(name) \
   EXPORTED __typeof__(hook_##name) exported_##name __asm__(#name) __attribute__((alias("hook_" #name)))

// The body of a hook that makes a block.
#define RECORD(callee, size, kept, real_call)            \
   Call call;                                            \
   if (!call_begin(&call, callee, size, RETURN_ADDRESS)) \
      return real_call;                                  \
   void* block = real_call;                              \
   call_add_block(&call, block, size, kept);             \
   return stay_end(block)

static NEVER_INLINE void* record_malloc(size_t size)
{
   RECORD(&callee_malloc, size, 0, real.malloc(size));
}

static void* hook_malloc(size_t size)
{
   return sampling_skips(size) ? real.malloc(size) : record_malloc(size);
}
EXPORT_HOOK(malloc);

static NEVER_INLINE void record_free(void* block, Addr caller)
{
   if (!block)
      return;
   if (UNLIKELY(!stay_begin(stack_pointer()))) {
      call_remove_nested_block((Addr)block);
      real.free(block);
      return;
   }
   if (UNLIKELY(objects_is_loader(caller)))
      objects_loader_frees(block);
   call_remove_block((Addr)block);
   real.free(block);
   if (LIKELY(stay_end_is_quick()))
      wipe_after_free();
   else
      stay_finish_slowly(NULL);
}

void hook_free(void* block)
{
   if (sampling_skips_free(block))
      real.free(block);
   else
      record_free(block, RETURN_ADDRESS);
}
EXPORT_HOOK(free);

static NEVER_INLINE void* record_calloc(size_t count, size_t size)
{
   RECORD(&callee_calloc, count * size, KEEP_ALL, real.calloc(count, size));
}

// We learn of a dlclose when the loader frees its record of the object, so that free must not be skipped.
static NEVER_INLINE void* calloc_for_loader(size_t count, size_t size)
{
   void* block = record_calloc(count, size);
   sampling_watch((Addr)block);
   // The loader also allocates for each new thread, even one that libc makes for itself or for thrd_create.
   if (recording_is_on())
      halting_claim_signal();
   return block;
}

static void* hook_calloc(size_t count, size_t size)
{
   if (UNLIKELY(objects_is_loader(RETURN_ADDRESS)))
      return calloc_for_loader(count, size);
   return sampling_skips(count * size) ? real.calloc(count, size) : record_calloc(count, size);
}
EXPORT_HOOK(calloc);

static NEVER_INLINE void* record_realloc(void* given, size_t size, const Callee* callee)
{
   Call call;
   if (!call_begin(&call, callee, size, RETURN_ADDRESS)) {
      call_remove_nested_block((Addr)given);
      return real.realloc(given, size);
   }
   OldBlock old = call_begin_resize(&call, given);
   // An unknown pointer may be no block at all, and the allocator must be the one to say so.
   SizeT kept = old.block.site_plus_1 || (call.tally && recorder.sample_bytes)
      ? room_of(old, real.malloc_usable_size)
      : KEEP_ALL;
   if (!call.is_plain)
      event_queue_hold();
   void* block = real.realloc(given, size);
   if (block || size == 0)
      call_end_resize(&call, old, block, size, kept);
   else
      call_cancel_resize(old);
   if (!call.is_plain)
      event_queue_release();
   this_thread.is_resizing = False;
   return stay_end(block);
}

// Lua and others make all their blocks this way.
static NEVER_INLINE void* record_fresh_realloc(size_t size, const Callee* callee)
{
   RECORD(callee_of_resize(callee, NULL), size, 0, real.malloc(size));
}

ALWAYS_INLINE void* realloc_as(const Callee* callee, void* given, size_t size)
{
   if (!given)
      return sampling_skips(size) ? real.malloc(size) : record_fresh_realloc(size, callee);
   if (sampling_skips_free(given) && sampling_skips(size))
      return real.realloc(given, size);
   return record_realloc(given, size, callee);
}

static void* hook_realloc(void* given, size_t size)
{
   return realloc_as(&callee_realloc, given, size);
}
EXPORT_HOOK(realloc);

// Glibc's own would call realloc, and so come back to us.
static void* hook_reallocarray(void* given, size_t count, size_t size)
{
   if (!__builtin_mul_overflow(count, size, &size))
      return realloc_as(&callee_reallocarray, given, size);
   errno = ENOMEM;
   return NULL;
}
EXPORT_HOOK(reallocarray);

static void* hook_memalign(size_t alignment, size_t size)
{
   RECORD(&callee_memalign, size, 0, real.memalign(alignment, size));
}
EXPORT_HOOK(memalign);

static void* hook_aligned_alloc(size_t alignment, size_t size)
{
   RECORD(&callee_aligned_alloc, size, 0, real.aligned_alloc(alignment, size));
}
EXPORT_HOOK(aligned_alloc);

static int hook_posix_memalign(void** result, size_t alignment, size_t size)
{
   Call call;
   if (!call_begin(&call, &callee_posix_memalign, size, RETURN_ADDRESS))
      return real.posix_memalign(result, alignment, size);
   int error = real.posix_memalign(result, alignment, size);
   call_add_block(&call, error ? NULL : *result, size, 0);
   stay_end(NULL);
   return error;
}
EXPORT_HOOK(posix_memalign);

static void* hook_valloc(size_t size)
{
   RECORD(&callee_valloc, size, 0, real.valloc(size));
}
EXPORT_HOOK(valloc);

static void* hook_pvalloc(size_t size)
{
   SizeT page_size = getauxval(AT_PAGESZ);
   SizeT whole_pages = (size + page_size - 1) & -page_size;
   RECORD(&callee_pvalloc, whole_pages, 0, real.pvalloc(size));
}
EXPORT_HOOK(pvalloc);

#define ROW(name)                                   \
   {                                                \
#name, (void*)hook_##name, (void**)&real.name \
   }

const FixedHook malloc_hooks[] = {ROW(malloc), ROW(free), ROW(calloc), ROW(realloc), ROW(reallocarray),
   ROW(memalign), ROW(aligned_alloc), ROW(posix_memalign), ROW(valloc), ROW(pvalloc), {0}};
