// SPDX-License-Identifier: GPL-2.0-or-later
// Runs glibc's vectorised memcpy, memcmp, strlen and their kin natively.
//
// A fault in one of these helpers is the program's: Valgrind delivers it as if it came at the function's
// first instruction, and a handler that returns makes the call again. So each helper works in steps that stay
// within one page of each operand. A step faults before it changes anything, or not at all. Between steps the
// helper notes its progress in scratch registers, which the signal's frame saves and restores.

#include "capture/string_functions.h"

#include "capture/hooks.h"
#include "capture/objects.h"
#include "capture/stale_slots.h"
#include "platform/results.h"
#include "platform/vectors.h"
#include "setup/options.h"

#include "pub_tool_vki.h"

typedef UWord __attribute__((aligned(1))) LooseWord;
typedef UChar __attribute__((vector_size(32), aligned(1))) LooseVector;

enum { WORD = sizeof(UWord), VECTOR_SIZE = sizeof(LooseVector), SHORT_LENGTH = 4 * VECTOR_SIZE };

// None of these functions has a fourth argument.
enum { PROGRESS_ARGUMENT = 3 };

enum { MAX_LISTENERS = 2 };

static Bool keeps_real;
static const StringListener* listeners[MAX_LISTENERS + 1];

#define tell_listeners(event, ...)                                                   \
   do {                                                                              \
      for (const StringListener* const* listener = listeners; *listener; listener++) \
         if ((*listener)->event)                                                     \
            (*listener)->event(__VA_ARGS__);                                         \
   } while (0)

// Its lowest bit that is set lies in the word's first zero byte.
ALWAYS_INLINE UWord zero_bytes(UWord word)
{
   const UWord ones = ~(UWord)0 / 0xFF;
   return (word - ones) & ~word & ones << 7;
}

// A helper puts this value into the result register to show that the scratch registers hold its progress, and
// not leftovers. A call from a signal handler has another stack pointer, so it does not match. Leaving the
// handler in any way but a return overwrites the register.
ALWAYS_INLINE UWord seal(GuestState* state, SizeT done)
{
   return (UWord)0x9E3779B97F4A7C15ULL ^ cpu_current_frame(state).sp ^ done;
}

ALWAYS_INLINE SizeT bytes_done(GuestState* state)
{
   SizeT done = *cpu_argument(state, PROGRESS_ARGUMENT);
   return UNLIKELY(cpu_result(state) == seal(state, done)) ? done : 0;
}

ALWAYS_INLINE void note_bytes_done(GuestState* state, SizeT done)
{
   __asm__ volatile("" ::: "memory");
   *cpu_argument(state, PROGRESS_ARGUMENT) = done;
   *cpu_result_register(state) = seal(state, done);
   __asm__ volatile("" ::: "memory");
}

// How far both addresses can go up, or down, and stay in their pages.

ALWAYS_INLINE SizeT room_above(Addr a, Addr b)
{
   return VKI_PAGE_SIZE - MAX_OF(a % VKI_PAGE_SIZE, b % VKI_PAGE_SIZE);
}

ALWAYS_INLINE SizeT room_below(Addr a, Addr b)
{
   return 1 + MIN_OF((a - 1) % VKI_PAGE_SIZE, (b - 1) % VKI_PAGE_SIZE);
}

// For two words that differ, on a little-endian CPU.
ALWAYS_INLINE Word first_difference(UWord a, UWord b)
{
   UInt shift = __builtin_ctzl(a ^ b) & ~7U;
   return (Word)(a >> shift & 0xFF) - (Word)(b >> shift & 0xFF);
}

ALWAYS_INLINE Word compare_step(const UChar* a, const UChar* b, SizeT length)
{
   SizeT at = 0;
#pragma GCC unroll 4
   for (SizeT n_words = length / WORD; n_words > 0; n_words--, at += WORD)
      if (*(const LooseWord*)(a + at) != *(const LooseWord*)(b + at))
         return first_difference(*(const LooseWord*)(a + at), *(const LooseWord*)(b + at));
   while (at < length && a[at] == b[at])
      at++;
   return at < length ? a[at] - b[at] : 0;
}

static NEVER_INLINE Addr compare_in_steps(GuestState* state, Addr a, Addr b, SizeT length)
{
   Word difference = 0;
   for (SizeT at = bytes_done(state), step; at < length && !difference; at += step) {
      note_bytes_done(state, at);
      step = MIN_OF(length - at, room_above(a + at, b + at));
      difference = compare_step((const UChar*)a + at, (const UChar*)b + at, step);
   }
   return cpu_return(state, difference);
}

static Addr compare_memory(GuestState* state, const void* data)
{
   Addr a = *cpu_argument(state, 0);
   Addr b = *cpu_argument(state, 1);
   SizeT length = *cpu_argument(state, 2);
   if (UNLIKELY(length > room_above(a, b)))
      return compare_in_steps(state, a, b, length);
   return cpu_return(state, compare_step((const UChar*)a, (const UChar*)b, length));
}

ALWAYS_INLINE void tell_compared(const UChar* a, const UChar* b, SizeT length)
{
   tell_listeners(read, (Addr)a, length);
   tell_listeners(read, (Addr)b, length);
}

// Each step tells of its own bytes, as the program may have closed their pages again by the end.
ALWAYS_INLINE Addr compare_text(GuestState* state, Bool tells)
{
   const UChar* a = (const UChar*)*cpu_argument(state, 0);
   const UChar* b = (const UChar*)*cpu_argument(state, 1);
   for (SizeT at = bytes_done(state);; note_bytes_done(state, at)) {
      SizeT begin = at;
      SizeT end = at + room_above((Addr)a + at, (Addr)b + at);
      while (at + WORD <= end && *(const LooseWord*)(a + at) == *(const LooseWord*)(b + at) &&
         !zero_bytes(*(const LooseWord*)(a + at)))
         at += WORD;
      while (at < end && a[at] && a[at] == b[at])
         at++;
      if (tells)
         tell_compared(a + begin, b + begin, MIN_OF(at + 1, end) - begin);
      if (at < end)
         return cpu_return(state, a[at] - b[at]);
   }
}

static Addr compare_strings(GuestState* state, const void* data)
{
   return compare_text(state, False);
}

static Addr compare_strings_and_tell(GuestState* state, const void* data)
{
   return compare_text(state, True);
}

static Addr measure_string(GuestState* state, const void* data)
{
   const UChar* start = (const UChar*)*cpu_argument(state, 0);
   for (SizeT at = bytes_done(state);; note_bytes_done(state, at)) {
      SizeT end = at + room_above((Addr)start + at, 0);
#pragma GCC unroll 4
      for (SizeT n_words = (end - at) / WORD; n_words > 0; n_words--, at += WORD) {
         UWord zeros = zero_bytes(*(const LooseWord*)(start + at));
         if (zeros)
            return cpu_return(state, at + __builtin_ctzl(zeros) / 8);
      }
      for (; at < end; at++)
         if (!start[at])
            return cpu_return(state, at);
   }
}

ALWAYS_INLINE SizeT move_pieces(Addr to, Addr from, SizeT length, SizeT done, SizeT piece)
{
   for (; length - done >= piece; done += piece) {
      SizeT at = to < from ? done : length - done - piece;
      if (piece == VECTOR_SIZE)
         *(volatile LooseVector*)(to + at) = *(const volatile LooseVector*)(from + at);
      else if (piece == WORD)
         *(volatile LooseWord*)(to + at) = *(const volatile LooseWord*)(from + at);
      else
         *(volatile UChar*)(to + at) = *(const volatile UChar*)(from + at);
   }
   return done;
}

static NEVER_INLINE CPU_WIDE_VECTORS void move_overlapping(Addr to, Addr from, SizeT length)
{
   SizeT done = move_pieces(to, from, length, 0, VECTOR_SIZE);
   done = move_pieces(to, from, length, done, WORD);
   move_pieces(to, from, length, done, 1);
}

// For at least one vector. A string instruction would take too long to start, for each page again.
static NEVER_INLINE CPU_WIDE_VECTORS void copy_vectors(Addr to, Addr from, SizeT length)
{
   *(volatile LooseVector*)to = *(const volatile LooseVector*)from;
#pragma GCC unroll 4
   for (SizeT at = VECTOR_SIZE - to % VECTOR_SIZE; at < length - VECTOR_SIZE; at += VECTOR_SIZE)
      *(volatile LooseVector*)(to + at) = *(const volatile LooseVector*)(from + at);
   *(LooseVector*)(to + length - VECTOR_SIZE) = *(const LooseVector*)(from + length - VECTOR_SIZE);
}

ALWAYS_INLINE void move_step(Addr to, Addr from, SizeT length)
{
   if (UNLIKELY(to - from < length || from - to < length)) {
      move_overlapping(to, from, length);
   } else if (length > SHORT_LENGTH) {
      copy_vectors(to, from, length);
   } else if (length >= WORD) {
      for (SizeT at = 0; at + WORD < length; at += WORD)
         *(LooseWord*)(to + at) = *(const volatile LooseWord*)(from + at);
      *(LooseWord*)(to + length - WORD) = *(const LooseWord*)(from + length - WORD);
   } else {
      for (SizeT at = 0; at < length; at++)
         ((UChar*)to)[at] = ((const volatile UChar*)from)[at];
   }
}

ALWAYS_INLINE void move_step_and_tell(GuestState* state, Addr to, Addr from, SizeT length, Bool tells)
{
   if (tells)
      tell_listeners(will_copy, state, to, from, length);
   move_step(to, from, length);
   if (tells)
      tell_listeners(copied, state, to, from, length);
}

static NEVER_INLINE Addr move_in_steps(GuestState* state, Addr to, Addr from, SizeT length, Bool tells)
{
   Bool goes_down = to - from < length;
   for (SizeT done = bytes_done(state), step; done < length; done += step) {
      note_bytes_done(state, done);
      SizeT left = length - done;
      step =
         MIN_OF(left, goes_down ? room_below(to + left, from + left) : room_above(to + done, from + done));
      SizeT at = goes_down ? left - step : done;
      move_step_and_tell(state, to + at, from + at, step, tells);
   }
   return cpu_return(state, to);
}

ALWAYS_INLINE Addr move(GuestState* state, Bool tells)
{
   Addr to = *cpu_argument(state, 0);
   Addr from = *cpu_argument(state, 1);
   SizeT length = *cpu_argument(state, 2);
   stale_slots_note_write(to, length, cpu_current_frame(state).sp);
   if (to == from)
      return cpu_return(state, to);
   if (UNLIKELY(length > room_above(to, from)))
      return move_in_steps(state, to, from, length, tells);
   move_step_and_tell(state, to, from, length, tells);
   return cpu_return(state, to);
}

static Addr move_memory(GuestState* state, const void* data)
{
   return move(state, False);
}

static Addr move_memory_and_tell(GuestState* state, const void* data)
{
   return move(state, True);
}

// How many bytes at the start of both are equal.
ALWAYS_INLINE SizeT equal_bytes(const UChar* a, const UChar* b, SizeT length)
{
   SizeT at = 0;
   for (; at + WORD <= length; at += WORD) {
      UWord different = *(const LooseWord*)(a + at) ^ *(const LooseWord*)(b + at);
      if (different)
         return at + __builtin_ctzl(different) / 8;
   }
   while (at < length && a[at] == b[at])
      at++;
   return at;
}

ALWAYS_INLINE Word compare_step_and_tell(const UChar* a, const UChar* b, SizeT length)
{
   SizeT same = equal_bytes(a, b, length);
   tell_compared(a, b, MIN_OF(same + 1, length));
   return same < length ? a[same] - b[same] : 0;
}

static Addr compare_memory_and_tell(GuestState* state, const void* data)
{
   const UChar* a = (const UChar*)*cpu_argument(state, 0);
   const UChar* b = (const UChar*)*cpu_argument(state, 1);
   SizeT length = *cpu_argument(state, 2);
   if (LIKELY(length <= room_above((Addr)a, (Addr)b)))
      return cpu_return(state, compare_step_and_tell(a, b, length));
   Word difference = 0;
   for (SizeT at = bytes_done(state), step; at < length && !difference; at += step) {
      note_bytes_done(state, at);
      step = MIN_OF(length - at, room_above((Addr)a + at, (Addr)b + at));
      difference = compare_step_and_tell(a + at, b + at, step);
   }
   return cpu_return(state, difference);
}

static Addr measure_string_and_tell(GuestState* state, const void* data)
{
   Addr start = *cpu_argument(state, 0);
   Addr next = measure_string(state, data);
   tell_listeners(read, start, cpu_result(state) + 1);
   return next;
}

static Bool is_listened_to(Bool copies)
{
   for (const StringListener* const* listener = listeners; *listener; listener++)
      if (copies || (*listener)->read)
         return True;
   return False;
}

// These names are local, so they are known only where libc's debug information is installed.
static void replace_function(const FunctionSymbol* symbol, void* context)
{
   static const struct {
      const HChar* name;
      Replacement quiet, telling;
   } functions[] = {
      {"__memcmp_avx2_movbe", compare_memory, compare_memory_and_tell},
      {"__memcmpeq_avx2", compare_memory, compare_memory_and_tell},
      {"__strcmp_avx2", compare_strings, compare_strings_and_tell},
      {"__strlen_avx2", measure_string, measure_string_and_tell},
      {"__memmove_avx_unaligned", move_memory, move_memory_and_tell},
      {"__memmove_avx_unaligned_erms", move_memory, move_memory_and_tell},
   };
   for (UInt i = 0; i < COUNT_OF(functions); i++)
      if (VG_(strcmp)(symbol->name, functions[i].name) == 0)
         hooks_replace(symbol->start,
            is_listened_to(functions[i].quiet == move_memory) ? functions[i].telling : functions[i].quiet,
            NULL);
}

static void on_object_loaded(const DebugInfo* object)
{
   if (!keeps_real && options.native_strings && object_is_named(object, "libc.so*"))
      objects_for_each_function(object, replace_function, NULL);
}

void string_functions_start(void)
{
   objects_subscribe(on_object_loaded, NULL);
}

void string_functions_keep_real(void)
{
   keeps_real = True;
}

void string_functions_note_read(Addr start, SizeT length)
{
   tell_listeners(read, start, length);
}

void string_functions_subscribe(const StringListener* listener)
{
   UInt count = 0;
   while (listeners[count])
      count++;
   tl_assert(count < MAX_LISTENERS);
   listeners[count] = listener;
}
