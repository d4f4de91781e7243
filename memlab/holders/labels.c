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

static Bool starts_with(const HChar* text, const HChar* prefix)
{
   return VG_(strncmp)(text, prefix, VG_(strlen)(prefix)) == 0;
}

// As in "cache.0" and "cache.lto_priv.0". clang's "function.cache" is the variable's name.
static Bool is_compilers_suffix(const HChar* at)
{
   return at[0] == '.' && (VG_(isdigit)(at[1]) || starts_with(at, ".lto_priv.") || starts_with(at, ".llvm."));
}

const HChar* label_demangle(const HChar* symbol)
{
   // Leaves out a version, as in "stdout@@GLIBC_2.2.5", and a compiler's additions.
   HChar* plain = VG_(strdup)("memlab.holders", symbol);
   plain[VG_(strcspn)(plain, starts_with(plain, "_Z") ? "@." : "@")] = '\0';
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

// The length of the qualifiers of a member function, if they are what starts the text.
static SizeT qualifiers_length(const HChar* text)
{
   static const HChar* const qualifiers[] = {" const", " volatile", " &&", " &"};
   SizeT length = 0;
   for (UInt i = 0; i < COUNT_OF(qualifiers); i++)
      if (starts_with(text + length, qualifiers[i]))
         length += VG_(strlen)(qualifiers[i]);
   return VG_(strchr)(" :", text[length]) || !text[length] ? length : 0;
}

// The length of what only the compiler says, if that is what starts the text.
static SizeT noise_length(const HChar* text)
{
   static const HChar anonymous[] = "(anonymous namespace)::";
   if (starts_with(text, anonymous))
      return sizeof anonymous - 1;
   if (*text == '@') // a symbol's version
      return VG_(strlen)(text);
   const HChar* end =
      starts_with(text, "[abi:") || starts_with(text, " [clone ") ? VG_(strchr)(text, ']') : NULL;
   return end ? end + 1 - text : 0;
}

static Bool follows_operator(const HChar* name, const HChar* at)
{
   enum { LENGTH = sizeof "operator" - 1 };
   const HChar* word = at - name >= LENGTH ? at - LENGTH : NULL;
   return word && starts_with(word, "operator") && (word == name || word[-1] == ':' || word[-1] == ' ');
}

// The name of a function template starts with the type of its result.
static const HChar* without_result_type(const HChar* name)
{
   const HChar* start = name;
   UInt parentheses = 0;
   UInt angles = 0;
   for (const HChar* at = name; *at; at++) {
      Bool is_outside = parentheses == 0 && angles == 0;
      if (is_outside && (follows_operator(name, at) || (*at == '(' && at > name && at[-1] == '>')))
         return start;
      if (is_outside && *at == ' ' && qualifiers_length(at) == 0)
         start = at + 1;
      parentheses += (*at == '(') - (*at == ')' && parentheses > 0);
      if (parentheses == 0)
         angles += (*at == '<') - (*at == '>' && angles > 0);
   }
   return name;
}

// Copies the name, less what is inside any pair of the two brackets, and less what only the compiler says.
static void copy_without(HChar* to, const HChar* name, const HChar* brackets, const HChar* instead)
{
   const HChar* end = to + LABEL_SIZE - sizeof "<...>";
   UInt depth = 0;
   for (const HChar* at = name; *at && to < end; at++) {
      if (noise_length(at) > 0) {
         at += noise_length(at) - 1;
      } else if (depth == 0 && follows_operator(name, at) && at[1]) {
         *to++ = *at++;
         *to++ = *at;
      } else if (*at == brackets[0]) {
         if (depth++ == 0)
            to += VG_(sprintf)(to, "%s", instead);
      } else if (depth == 0) {
         *to++ = *at;
      } else if (*at == brackets[1] && --depth == 0 && *at == ')') {
         at += qualifiers_length(at + 1);
      }
   }
   *to = '\0';
}

static const HChar* without_arguments(const HChar* name, const HChar* instead)
{
   HChar plain[LABEL_SIZE] = "";
   HChar brief[LABEL_SIZE];
   copy_without(plain, without_result_type(name), "<>", instead);
   copy_without(brief, plain, "()", "");
   return name_intern(brief);
}

const HChar* label_shorten(const HChar* name)
{
   HChar plain[LABEL_SIZE] = "";
   copy_without(plain, without_result_type(name), "()", "");
   if (!plain[0])
      return name_intern(name); // such as "(below main)"
   return (SizeT)VG_(strlen)(plain) <= LONG_NAME ? name_intern(plain) : without_arguments(name, "<...>");
}

const HChar* label_bare_name(const HChar* function)
{
   return without_arguments(function, "");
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
