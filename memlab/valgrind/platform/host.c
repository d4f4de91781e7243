// SPDX-License-Identifier: GPL-2.0-or-later
// Supplies what core/base.h asks of a host, from Valgrind's own library. system.c has host_map.

#include "platform/host.h"

void* host_alloc(SizeT bytes)
{
   return VG_(calloc)("memlab.core", 1, bytes);
}

void* host_resize(void* memory, SizeT bytes)
{
   return VG_(realloc)("memlab.vector", memory, bytes);
}

void host_free(void* memory)
{
   if (memory)
      VG_(free)(memory);
}

void* host_alloc_forever(SizeT bytes)
{
   return VG_(perm_malloc)(bytes, sizeof(ULong));
}

void host_sort(void* items, SizeT count, SizeT item_size, Int (*compare)(const void* a, const void* b))
{
   VG_(ssort)(items, count, item_size, compare);
}

void host_format(CharacterSink put, void* context, const HChar* format, va_list arguments)
{
   VG_(vcbprintf)(put, context, format, arguments);
}

void host_log(const HChar* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   VG_(vmessage)(Vg_UserMsg, format, arguments);
   va_end(arguments);
}

void host_fail(const HChar* file, Int line, const HChar* message)
{
   VG_(assert_fail)(False, message, file, line, "core", "");
}

// Valgrind defines memcpy and memset itself.

size_t strlen(const char* text)
{
   return VG_(strlen)(text);
}

size_t strcspn(const char* text, const char* stops)
{
   return VG_(strcspn)(text, stops);
}

int strcmp(const char* a, const char* b)
{
   return VG_(strcmp)(a, b);
}

int strncmp(const char* a, const char* b, size_t length)
{
   return VG_(strncmp)(a, b, length);
}

char* strchr(const char* text, int character)
{
   return VG_(strchr)(text, (HChar)character);
}

char* strrchr(const char* text, int character)
{
   return VG_(strrchr)(text, (HChar)character);
}

char* strstr(const char* text, const char* part)
{
   return VG_(strstr)(text, part);
}

int memcmp(const void* a, const void* b, size_t length)
{
   return VG_(memcmp)(a, b, length);
}
