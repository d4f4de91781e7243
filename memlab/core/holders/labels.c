// SPDX-License-Identifier: GPL-2.0-or-later
// Short texts that name holders.

#include "core/holders/labels.h"

enum { LABEL_SIZE = 512 };

const HChar* label_format(Names* names, const HChar* format, ...)
{
   HChar text[LABEL_SIZE];
   va_list arguments;
   va_start(arguments, format);
   text_format_list(text, sizeof text, format, arguments);
   va_end(arguments);
   for (HChar* at = text; *at; at++)
      if ((UChar)*at < ' ' || *at == '\x7F')
         *at = '?';
   return names_intern(names, text);
}

// Compilers add to the names of static variables, as in "cache.0" and "cache.lto_priv.0". In clang's
// "function.cache", what follows the dot is the variable's own name, and must stay.
static Bool is_compilers_suffix(const HChar* at)
{
   return at[0] == '.' &&
      (is_digit(at[1]) || text_starts_with(at, ".lto_priv.") || text_starts_with(at, ".llvm."));
}

const HChar* label_demangle(Symbols* symbols, const HChar* symbol)
{
   // Leaves out a version, as in "stdout@@GLIBC_2.2.5", and a compiler's additions.
   HChar* plain = text_copy(symbol);
   plain[strcspn(plain, text_starts_with(plain, "_Z") ? "@." : "@")] = '\0';
   HChar* end = plain;
   while (*end && (end == plain || !is_compilers_suffix(end)))
      end++;
   *end = '\0';
   const HChar* demangled = symbols->demangle(symbols, plain);
   host_free(plain);
   return demangled;
}

const HChar* label_file_name(Names* names, const HChar* path)
{
   const HChar* slash = strrchr(path, '/');
   return names_intern(names, slash ? slash + 1 : path);
}

const HChar* label_in_object(Symbols* symbols, const HChar* text, const HChar* path)
{
   Names* names = symbols->names;
   Bool is_library = path && !(symbols->executable && text_equals(symbols->executable, path));
   return is_library ? label_format(names, "%s (in %s)", text, label_file_name(names, path))
                     : label_format(names, "%s", text);
}

ULong identity_with_text(ULong identity, const HChar* text)
{
   for (; *text; text++)
      identity = identity_with_number(identity, (UChar)*text);
   return identity;
}
