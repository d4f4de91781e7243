// SPDX-License-Identifier: GPL-2.0-or-later
// Short texts that name holders.

#include "core/holders/labels.h"

#include "core/support/names.h"
#include "core/support/patterns.h"
#include "core/support/short_names.h"
#include "holders/data_symbols.h"
#include "platform/internals.h"

enum { LABEL_SIZE = 512 };

const HChar* label_format(const HChar* format, ...)
{
   HChar text[LABEL_SIZE];
   va_list arguments;
   va_start(arguments, format);
   VG_(vsnprintf)(text, sizeof text, format, arguments);
   va_end(arguments);
   for (HChar* at = text; *at; at++)
      if ((UChar)*at < ' ' || *at == '\x7F')
         *at = '?';
   return name_intern(text);
}

// As in "cache.0" and "cache.lto_priv.0". clang's "function.cache" is the variable's name.
static Bool is_compilers_suffix(const HChar* at)
{
   return at[0] == '.' &&
      (VG_(isdigit)(at[1]) || text_starts_with(at, ".lto_priv.") || text_starts_with(at, ".llvm."));
}

const HChar* label_demangle(const HChar* symbol)
{
   // Leaves out a version, as in "stdout@@GLIBC_2.2.5", and a compiler's additions.
   HChar* plain = VG_(strdup)("memlab.holders", symbol);
   plain[VG_(strcspn)(plain, text_starts_with(plain, "_Z") ? "@." : "@")] = '\0';
   HChar* end = plain;
   while (*end && (end == plain || !is_compilers_suffix(end)))
      end++;
   *end = '\0';
   const HChar* demangled;
   VG_(demangle)(True, False, plain, &demangled);
   demangled = name_intern(demangled);
   VG_(free)(plain);
   return demangled;
}

const HChar* label_shorten(const HChar* name)
{
   return short_name(name);
}

const HChar* label_file_name(const HChar* path)
{
   const HChar* slash = VG_(strrchr)(path, '/');
   return name_intern(slash ? slash + 1 : path);
}

const HChar* label_in_object(const HChar* text, const HChar* path)
{
   const DebugInfo* executable = data_symbols_executable();
   Bool is_library = path && !(executable && VG_STREQ(VG_(DebugInfo_get_filename)(executable), path));
   return is_library ? label_format("%s (in %s)", text, label_file_name(path)) : label_format("%s", text);
}

ULong identity_with_number(ULong identity, ULong number)
{
   ULong mixed = ((identity << 23 | identity >> 41) + number + 1) * 0x9E3779B97F4A7C15ULL;
   return mixed ^ mixed >> 31;
}

ULong identity_with_text(ULong identity, const HChar* text)
{
   for (; *text; text++)
      identity = identity_with_number(identity, (UChar)*text);
   return identity;
}
