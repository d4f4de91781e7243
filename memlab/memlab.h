/* SPDX-License-Identifier: GPL-2.0-or-later OR 0BSD */
/* What a program can ask of memlab, for C89 and later and for C++. There is nothing to link.

   It serves both the Valgrind tool and the native recorder; the first needs valgrind.h at compile time.
   Outside memlab, or with NVALGRIND defined, each macro does nothing and gives 0. Each is an expression that
   evaluates its arguments once, and may be used in any thread. A label is a string, or NULL. */

#ifndef MEMLAB_H
#define MEMLAB_H

#include <stddef.h>
#include <stdint.h>

#ifndef NVALGRIND
#if defined(__has_include)
#if !defined(__VALGRIND_H) && __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#endif
#elif !defined(__VALGRIND_H)
#include <valgrind/valgrind.h>
#endif
#if defined(__linux__) && __STDC_HOSTED__
#define MEMLAB_DETAIL_HAS_LIBC
#include <errno.h>
#include <unistd.h>
#endif
#endif

/* The exit status of a program that --heap-limit has ended. */
#define MEMLAB_HEAP_LIMIT_STATUS 87

/* Gives 1 under memlab. */
#define MEMLAB_IS_RUNNING() memlab_detail_is_running()

/* Writes a checkpoint now. Gives its number, from 1, or 0 if it could not be written. */
#define MEMLAB_CHECKPOINT(label) memlab_detail_checkpoint(label)

/* Blocks that any thread allocates while profiling is stopped stay out of the heap profile. They are still
   checked for leaks. The calls do not nest; both give 1 if profiling was on before. */
#define MEMLAB_START_PROFILING() memlab_detail_set_profiling(1)
#define MEMLAB_STOP_PROFILING() memlab_detail_set_profiling(0)

/* Of the heap profile. Bytes are those that the program asked for. Later versions add fields at the end. */
struct memlab_totals {
   uint64_t live, live_blocks;
   uint64_t peak, peak_blocks;
   uint64_t allocated, allocations;
};

/* Fills in a struct memlab_totals and gives 1. Outside memlab it sets every field to 0. */
#define MEMLAB_GET_TOTALS(totals) memlab_detail_get_totals(totals)

typedef size_t memlab_leak_scope;

/* A scope has the blocks that any thread allocates between these two. Its end reports those that are then
   definitely or indirectly lost as errors, and gives their number. Scopes may nest and overlap.

      memlab_leak_scope scope = MEMLAB_LEAK_SCOPE_BEGIN();
      handle_request();
      if (MEMLAB_LEAK_SCOPE_END(scope, "one request") != 0)
         abort();
*/
#define MEMLAB_LEAK_SCOPE_BEGIN() memlab_detail_leak_scope_begin()
#define MEMLAB_LEAK_SCOPE_END(scope, label) memlab_detail_leak_scope_end(scope, label)

/* For bindings in other languages. These numbers never change. Under the native recorder,
   sysconf(MEMLAB_REQUEST_IS_RUNNING) gives the address of a function `size_t (size_t code, size_t a, size_t
   b)` that takes the requests. */
enum {
   MEMLAB_REQUEST_IS_RUNNING = 0x4D4C0000, /* 'M', 'L' */
   MEMLAB_REQUEST_CHECKPOINT,              /* label */
   MEMLAB_REQUEST_SET_PROFILING,           /* 0 or 1 */
   MEMLAB_REQUEST_GET_TOTALS,              /* address, size */
   MEMLAB_REQUEST_LEAK_SCOPE_BEGIN,
   MEMLAB_REQUEST_LEAK_SCOPE_END /* scope, label */
};

/* Names with "detail" in them are not part of the interface. */

#ifdef __GNUC__
#define MEMLAB_DETAIL_FUNCTION static __inline__ __attribute__((__unused__))
#else
#define MEMLAB_DETAIL_FUNCTION static
#endif

#ifdef __cplusplus
#define MEMLAB_DETAIL_CAST(type, value) reinterpret_cast<type>(value)
#else
#define MEMLAB_DETAIL_CAST(type, value) ((type)(value))
#endif
#define MEMLAB_DETAIL_ADDRESS(pointer) MEMLAB_DETAIL_CAST(size_t, pointer)

typedef size_t (*memlab_detail_entry)(size_t code, size_t a, size_t b);

/* A weak symbol would be lost in a program that is not position-independent. The recorder stands in for
   sysconf, which otherwise fails without a system call. */
MEMLAB_DETAIL_FUNCTION long memlab_detail_find_recorder(void)
{
#ifdef MEMLAB_DETAIL_HAS_LIBC
   int saved_errno = errno;
   long entry = sysconf(MEMLAB_REQUEST_IS_RUNNING);
   errno = saved_errno;
   return entry;
#else
   return -1;
#endif
}

MEMLAB_DETAIL_FUNCTION size_t memlab_detail_send(
   size_t code, size_t a, size_t b, size_t c, size_t d, size_t e)
{
   (void)code, (void)a, (void)b, (void)c, (void)d, (void)e;
#ifdef VALGRIND_DO_CLIENT_REQUEST_EXPR
   return VALGRIND_DO_CLIENT_REQUEST_EXPR(0, code, a, b, c, d, e);
#else
   return 0;
#endif
}

/* A call that the compiler cannot see through makes it put each live pointer where a leak search looks, and
   the spare arguments overwrite stale ones. */
MEMLAB_DETAIL_FUNCTION size_t memlab_detail_request(size_t code, size_t a, size_t b)
{
#ifdef NVALGRIND
   return memlab_detail_send(code, a, b, 0, 0, 0);
#else
   size_t (*volatile opaque)(size_t, size_t, size_t, size_t, size_t, size_t) = memlab_detail_send;
   long recorder = memlab_detail_find_recorder();
   if (recorder != -1)
      return MEMLAB_DETAIL_CAST(memlab_detail_entry, recorder)(code, a, b);
   return opaque(code, a, b, 0, 0, 0);
#endif
}

MEMLAB_DETAIL_FUNCTION int memlab_detail_is_running(void)
{
   return memlab_detail_request(MEMLAB_REQUEST_IS_RUNNING, 0, 0) != 0;
}

MEMLAB_DETAIL_FUNCTION size_t memlab_detail_checkpoint(const char* label)
{
   return memlab_detail_request(MEMLAB_REQUEST_CHECKPOINT, MEMLAB_DETAIL_ADDRESS(label), 0);
}

MEMLAB_DETAIL_FUNCTION int memlab_detail_set_profiling(size_t is_on)
{
   return memlab_detail_request(MEMLAB_REQUEST_SET_PROFILING, is_on, 0) != 0;
}

MEMLAB_DETAIL_FUNCTION int memlab_detail_get_totals(struct memlab_totals* totals)
{
   const struct memlab_totals none = {0, 0, 0, 0, 0, 0};
   *totals = none;
   return memlab_detail_request(MEMLAB_REQUEST_GET_TOTALS, MEMLAB_DETAIL_ADDRESS(totals), sizeof none) != 0;
}

MEMLAB_DETAIL_FUNCTION memlab_leak_scope memlab_detail_leak_scope_begin(void)
{
   return memlab_detail_request(MEMLAB_REQUEST_LEAK_SCOPE_BEGIN, 0, 0);
}

MEMLAB_DETAIL_FUNCTION size_t memlab_detail_leak_scope_end(memlab_leak_scope scope, const char* label)
{
   return memlab_detail_request(MEMLAB_REQUEST_LEAK_SCOPE_END, scope, MEMLAB_DETAIL_ADDRESS(label));
}

#ifdef __cplusplus
extern "C++" {
namespace memlab
{

/* A leak scope that ends with the object's life, or earlier with end(). The label must last that long. */
class LeakScope
{
 public:
   explicit LeakScope(const char* label = "") : label_(label), scope_(MEMLAB_LEAK_SCOPE_BEGIN()), n_lost_(0)
   {
   }

   ~LeakScope()
   {
      end();
   }

   /* Gives the number of blocks lost. Only the first call checks. */
   size_t end()
   {
      if (scope_ != 0)
         n_lost_ = MEMLAB_LEAK_SCOPE_END(scope_, label_);
      scope_ = 0;
      return n_lost_;
   }

 private:
   LeakScope(const LeakScope&);
   LeakScope& operator=(const LeakScope&);

   const char* label_;
   memlab_leak_scope scope_;
   size_t n_lost_;
};

} /* namespace memlab */
}
#endif

#endif
