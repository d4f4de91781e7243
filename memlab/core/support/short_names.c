// SPDX-License-Identifier: GPL-2.0-or-later
// Shortens the demangled names of functions and classes.

#include "core/support/short_names.h"

#include "core/support/text.h"

enum { NAME_SIZE = 512, LONG_NAME = 60 };

// The length of the qualifiers of a member function, if they are what starts the text.
static SizeT qualifiers_length(const HChar* text)
{
   static const HChar* const qualifiers[] = {" const", " volatile", " &&", " &"};
   SizeT length = 0;
   for (UInt i = 0; i < COUNT_OF(qualifiers); i++)
      if (text_starts_with(text + length, qualifiers[i]))
         length += strlen(qualifiers[i]);
   return strchr(" :", text[length]) || !text[length] ? length : 0;
}

static Bool is_clone_suffix(const HChar* text)
{
   static const HChar* const suffixes[] = {".isra", ".constprop", ".part", ".cold", ".lto_priv", ".llvm"};
   for (UInt i = 0; *text == '.' && i < COUNT_OF(suffixes); i++) {
      SizeT length = strlen(suffixes[i]);
      if (text_starts_with(text, suffixes[i]) && (!text[length] || text[length] == '.'))
         return True;
   }
   return False;
}

// The length of an addition by the compiler, such as an ABI tag, if the text starts with one.
static SizeT noise_length(const HChar* text)
{
   static const HChar anonymous[] = "(anonymous namespace)::";
   if (text_starts_with(text, anonymous))
      return sizeof anonymous - 1;
   if (*text == '@' || is_clone_suffix(text)) // a symbol's version, or the number of a specialised copy
      return strlen(text);
   const HChar* end =
      text_starts_with(text, "[abi:") || text_starts_with(text, " [clone ") ? strchr(text, ']') : NULL;
   return end ? end + 1 - text : 0;
}

static Bool follows_operator(const HChar* name, const HChar* at)
{
   enum { LENGTH = sizeof "operator" - 1 };
   const HChar* word = at - name >= LENGTH ? at - LENGTH : NULL;
   return word && text_starts_with(word, "operator") && (word == name || word[-1] == ':' || word[-1] == ' ');
}

// The name of a function template starts with the type of its result.
static const HChar* without_result_type(const HChar* name)
{
   const HChar* start = name;
   UInt parentheses = 0; // braces too, as in "{unnamed type}"
   UInt angles = 0;
   for (const HChar* at = name; *at; at++) {
      Bool is_outside = parentheses == 0 && angles == 0;
      if (is_outside && (follows_operator(name, at) || (*at == '(' && at > name && at[-1] == '>')))
         return start;
      if (is_outside && *at == ' ' && qualifiers_length(at) == 0)
         start = at + 1;
      parentheses += (*at == '(' || *at == '{') - ((*at == ')' || *at == '}') && parentheses > 0);
      if (parentheses == 0)
         angles += (*at == '<') - (*at == '>' && angles > 0);
   }
   return name;
}

// Copies the name without the compiler's additions. Each outermost pair of the two brackets, with all that is
// inside it, becomes `instead`.
static void copy_without(HChar* to, const HChar* name, const HChar* brackets, const HChar* instead)
{
   const HChar* end = to + NAME_SIZE - sizeof "<...>";
   UInt depth = 0;
   for (const HChar* at = name; *at && to < end; at++) {
      if (noise_length(at) > 0) {
         at += noise_length(at) - 1;
      } else if (depth == 0 && follows_operator(name, at) && at[1]) {
         *to++ = *at++;
         *to++ = *at;
      } else if (*at == brackets[0]) {
         if (depth++ == 0)
            to += text_format(to, sizeof "<...>", "%s", instead);
      } else if (depth == 0) {
         *to++ = *at;
      } else if (*at == brackets[1] && --depth == 0 && *at == ')') {
         at += qualifiers_length(at + 1);
      }
   }
   *to = '\0';
}

static const HChar* without_arguments(Names* names, const HChar* name, const HChar* instead)
{
   HChar plain[NAME_SIZE] = "";
   HChar brief[NAME_SIZE];
   copy_without(plain, without_result_type(name), "<>", instead);
   copy_without(brief, plain, "()", "");
   return names_intern(names, brief);
}

// A note such as "(below main)", Rust's "<T as Trait>::f" and Go's "main.(*T).f" need their brackets.
static Bool is_kept_whole(const HChar* name)
{
   return (name[0] == '(' && !noise_length(name)) || name[0] == '<' || strstr(name, ".(*");
}

const HChar* short_name(Names* names, const HChar* name)
{
   if (is_kept_whole(name))
      return names_intern(names, name);
   HChar plain[NAME_SIZE] = "";
   copy_without(plain, without_result_type(name), "()", "");
   if (!plain[0])
      return names_intern(names, name);
   return strlen(plain) <= LONG_NAME ? names_intern(names, plain) : without_arguments(names, name, "<...>");
}

const HChar* bare_name(Names* names, const HChar* function)
{
   return is_kept_whole(function) ? names_intern(names, function) : without_arguments(names, function, "");
}
