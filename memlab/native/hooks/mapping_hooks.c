// SPDX-License-Identifier: GPL-2.0-or-later
// The hooks of --track=mmap. They see the program's calls of these functions, and not the mappings that libc
// makes for itself, such as libraries and threads' stacks.

#include <sys/auxv.h>
#include <sys/mman.h>

#include "native/hooks/calls.h"
#include "native/recording/mappings.h"

static struct {
   void* (*mmap)(void* address, size_t length, int protection, int flags, int fd, long offset);
   void* (*mmap64)(void* address, size_t length, int protection, int flags, int fd, Long offset);
   int (*munmap)(void* address, size_t length);
   void* (*mremap)(void* address, size_t old_length, size_t length, int flags, void* target);
   void* (*sbrk)(intptr_t increment);
} next;

Ranges vendors_code;

// What an allocator maps is in the heap malloc already. It may do that in a thread of its own.
static Bool begin(Addr caller)
{
   vector_for_each (code, &vendors_code)
      if (caller >= code->start && caller < code->end)
         return False;
   if (!recording_is_on() || !stay_begin(stack_pointer()))
      return False;
   mappings_lock();
   return True;
}

static void* end(void* result)
{
   mappings_unlock();
   this_thread.went_deep = True;
   return stay_end(result);
}

static Range pages_of(const void* start, size_t length)
{
   SizeT page_size = getauxval(AT_PAGESZ);
   return (Range){(Addr)start, ((Addr)start + length + page_size - 1) & -page_size};
}

static void* note_mapping(void* result, size_t length, int flags)
{
   const Callee* callee = !(flags & MAP_ANONYMOUS) ? &callee_file_mmap
      : flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)  ? &callee_fixed_mmap
                                                   : &callee_mmap;
   if (result != MAP_FAILED)
      mappings_add(pages_of(result, length), callee);
   return end(result);
}

static void* hook_mmap(void* address, size_t length, int protection, int flags, int fd, long offset)
{
   Bool is_recorded = begin(RETURN_ADDRESS);
   void* result = next.mmap(address, length, protection, flags, fd, offset);
   return is_recorded ? note_mapping(result, length, flags) : result;
}

static void* hook_mmap64(void* address, size_t length, int protection, int flags, int fd, Long offset)
{
   Bool is_recorded = begin(RETURN_ADDRESS);
   void* result = next.mmap64(address, length, protection, flags, fd, offset);
   return is_recorded ? note_mapping(result, length, flags) : result;
}

static int hook_munmap(void* address, size_t length)
{
   Bool is_recorded = begin(RETURN_ADDRESS);
   int result = next.munmap(address, length);
   if (is_recorded && result == 0)
      mappings_remove(pages_of(address, length));
   if (is_recorded)
      end(NULL);
   return result;
}

// On our CPUs, the optional argument is where a fifth one would be.
static void* hook_mremap(void* address, size_t old_length, size_t length, int flags, void* target)
{
   enum { LEAVE_MAPPED = 4 };
   Bool is_recorded = begin(RETURN_ADDRESS);
   void* result = next.mremap(address, old_length, length, flags, target);
   if (is_recorded && result != MAP_FAILED)
      mappings_move(pages_of(address, flags & LEAVE_MAPPED ? 0 : old_length), pages_of(result, length),
         (flags & MREMAP_FIXED) != 0);
   return is_recorded ? end(result) : result;
}

static void* hook_sbrk(intptr_t increment)
{
   Bool is_recorded = increment != 0 && begin(RETURN_ADDRESS);
   void* result = next.sbrk(increment);
   Addr before = (Addr)result;
   if (is_recorded && result != MAP_FAILED && increment > 0)
      mappings_add((Range){before, before + increment}, &callee_brk);
   else if (is_recorded && result != MAP_FAILED)
      mappings_remove((Range){before + increment, before});
   return is_recorded ? end(result) : result;
}

#define ROW(name)                                   \
   {                                                \
#name, (void*)hook_##name, (void**)&next.name \
   }

const FixedHook mapping_hooks[] = {ROW(mmap), ROW(mmap64), ROW(munmap), ROW(mremap), ROW(sbrk), {0}};
