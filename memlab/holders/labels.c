// SPDX-License-Identifier: GPL-2.0-or-later
// Short texts that name holders.

#include "holders/labels.h"

#include "holders/data_symbols.h"
#include "platform/internals.h"
#include "support/names.h"

enum { LABEL_SIZE = 512, LONG_NAME = 60 };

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

const HChar* label_demangle(const HChar* symbol)
{
   // Leaves out a version, as in "stdout@@GLIBC_2.2.5", and a compiler's additions, as in "cache.0".
   HChar plain[LABEL_SIZE];
   VG_(snprintf)(plain, sizeof plain, "%s", symbol);
   plain[VG_(strcspn)(plain, VG_STREQN(2, plain, "_Z") ? "@." : "@")] = '\0';
   HChar* dot = VG_(strrchr)(plain, '.');
   if (dot && VG_(isdigit)(dot[1]))
      *dot = '\0';
   const HChar* demangled;
   VG_(demangle)(True, False, plain, &demangled);
   return name_intern(demangled);
}

// Copies the name, less what is inside any pair of the two brackets, and less what only the compiler says.
static void copy_without(HChar* to, const HChar* name, const HChar* brackets, const HChar* instead)
{
   static const HChar anonymous[] = "(anonymous namespace)::";
   static const HChar abi_tag[] = "[abi:";
   const HChar* end = to + LABEL_SIZE - sizeof "<...>";
   UInt depth = 0;
   for (const HChar* at = name; *at && to < end; at++) {
      Bool is_operator = at - name >= 8 && VG_(strncmp)(at - 8, "operator", 8) == 0;
      if (VG_(strncmp)(at, anonymous, sizeof anonymous - 1) == 0) {
         at += sizeof anonymous - 2;
      } else if (VG_(strncmp)(at, abi_tag, sizeof abi_tag - 1) == 0 && VG_(strchr)(at, ']')) {
         at = VG_(strchr)(at, ']');
      } else if (is_operator && depth == 0 && at[1]) {
         *to++ = *at++;
         *to++ = *at;
      } else if (*at == brackets[0]) {
         if (depth++ == 0)
            to += VG_(sprintf)(to, "%s", instead);
      } else if (depth > 0) {
         depth -= *at == brackets[1];
      } else {
         *to++ = *at;
      }
   }
   *to = '\0';
}

const HChar* label_shorten(const HChar* name)
{
   HChar plain[LABEL_SIZE] = "";
   HChar brief[LABEL_SIZE];
   copy_without(plain, name, "()", "");
   if (!plain[0])
      return name_intern(name); // such as "(below main)"
   if ((SizeT)VG_(strlen)(plain) <= LONG_NAME)
      return name_intern(plain);
   copy_without(plain, name, "<>", "<...>");
   copy_without(brief, plain, "()", "");
   return name_intern(brief);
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
