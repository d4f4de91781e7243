// SPDX-License-Identifier: GPL-2.0-or-later
// The core's basic types, and the few functions that a host must supply. The core needs nothing else: no
// libc, and no header of Valgrind.

#pragma once

#include <stdarg.h>
#include <stddef.h>

// These have the names and the definitions that Valgrind gives them, so its headers and ours can be mixed.
typedef char HChar;
typedef unsigned char UChar;
typedef unsigned char Bool;
typedef unsigned short UShort;
typedef int Int;
typedef unsigned int UInt;
typedef long long Long;
typedef unsigned long long ULong;
typedef unsigned long UWord;
typedef unsigned long SizeT;
typedef unsigned long Addr; // an address in the profiled process. The core never uses one as a pointer

#ifndef True
#define True ((Bool)1)
#define False ((Bool)0)
#endif
#ifndef LIKELY
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define LIKE_PRINTF(format_position) __attribute__((format(printf, format_position, format_position + 1)))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) ((a) < (b) ? -1 : (a) > (b))
#define WORD_BELOW(address) ((address) & ~(Addr)(sizeof(UWord) - 1))
#define WORD_ABOVE(address) WORD_BELOW((address) + sizeof(UWord) - 1)

// A set of the members of an enum, with one bit for each.
#define SET_OF(member) (1U << (member))
#define SET_HAS(set, member) (((set) >> (member)&1U) != 0)

typedef void (*RangeVisitor)(Addr start, Addr end, void* context);

// Memory. A host that runs out ends the process, so none of these gives NULL.
void* host_alloc(SizeT bytes);                // zeroed
void* host_resize(void* memory, SizeT bytes); // `memory` may be NULL
void host_free(void* memory);                 // `memory` may be NULL
void* host_alloc_forever(SizeT bytes);        // for small records that are never freed. Not zeroed

// Zeroed memory for big tables. Only the pages that are written cost anything.
void* host_map(SizeT bytes);
void host_unmap(void* memory, SizeT bytes);

// These are the C library's. A host that has no libc defines them itself.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
size_t strlen(const char* text);
size_t strcspn(const char* text, const char* stops);
int strcmp(const char* a, const char* b);
int strncmp(const char* a, const char* b, size_t length);
char* strchr(const char* text, int character);
char* strrchr(const char* text, int character);
char* strstr(const char* text, const char* part);
int memcmp(const void* a, const void* b, size_t length);
void* memcpy(void* restrict to, const void* restrict from, size_t length);
void* memset(void* memory, int byte, size_t length);
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// As qsort. `items` may be NULL if there are none.
void host_sort(void* items, SizeT count, SizeT item_size, Int (*compare)(const void* a, const void* b));

// Formats as printf does, and gives each character to `put`. The core's formats have only %c, %s, %d, %u, %x
// and %X, with widths and with l or ll.
typedef void (*CharacterSink)(HChar character, void* context);
void host_format(CharacterSink put, void* context, const HChar* format, va_list arguments);

// Adds text to the log that the user reads. A line may take several calls.
void host_log(const HChar* format, ...) LIKE_PRINTF(1);

__attribute__((noreturn)) void host_fail(const HChar* file, Int line, const HChar* message);

#define ASSERT_OR_SAY(condition, message) \
   (LIKELY(condition) ? (void)0 : host_fail(__FILE__, __LINE__, message))
#define ASSERT(condition) ASSERT_OR_SAY(condition, #condition)
