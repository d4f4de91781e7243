// SPDX-License-Identifier: GPL-2.0-or-later
// The names of functions, variables and types, as the source spells them.

#include "analyser/names.h"

#include "analyser/index.h"

#include <ctype.h>

enum { LONGEST_TYPE_NAME = 160 };

// With -fdebug-types-section, a scope may be a stub that has only the signature of the real class.
static Entry scope_around(Entry entry)
{
   Entry scope = index_parent(entry_origin(entry));
   while (entry_tag(scope) == DW_TAG_lexical_block)
      scope = index_parent(scope);
   Entry real = entry_reference(scope, DW_AT_signature);
   return real.object ? real : scope;
}

const char* name_with_scope(Entry entry)
{
   const char* name = entry_name(entry);
   for (unsigned depth = 0; name && depth < MAX_NESTING && (entry = scope_around(entry)).object; depth++) {
      const char* scope = entry_name(entry);
      if (!scope)
         scope = entry_tag(entry) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
      name = text_format("%s::%s", scope, name);
   }
   return name;
}

const char* name_of_library(Entry entry)
{
   Entry outermost = {0};
   for (unsigned depth = 0; depth < MAX_NESTING && (entry = scope_around(entry)).object; depth++)
      outermost = entry;
   const char* name = entry_tag(outermost) == DW_TAG_namespace ? entry_name(outermost) : NULL;
   return name ? name : "";
}

// Rust's mangled names end in a hash, and spell punctuation with dollar signs.
static const char* readable_rust(char* name)
{
   static const char* const spellings[][2] = {{"$LT$", "<"}, {"$GT$", ">"}, {"$RF$", "&"}, {"$BP$", "*"},
      {"$LP$", "("}, {"$RP$", ")"}, {"$C$", ","}, {"..", "::"}, {"_$LT$", "<"}, {"_$u7b$", "{"}};
   char* hash = strrchr(name, ':');
   if (hash && hash > name && hash[1] == 'h' && strlen(hash) == strlen(":h0123456789abcdef"))
      hash[-1] = '\0';
   char* to = name;
   for (const char* at = name; *at;) {
      size_t i = 0;
      bool starts_word = to == name || to[-1] == ':';
      while (
         i < COUNT_OF(spellings) && !(text_starts_with(at, spellings[i][0]) && (*at != '_' || starts_word)))
         i++;
      if (i < COUNT_OF(spellings)) {
         to = mempcpy(to, spellings[i][1], strlen(spellings[i][1]));
         at += strlen(spellings[i][0]);
      } else if (text_starts_with(at, "$u") && isxdigit(at[2]) && isxdigit(at[3]) && at[4] == '$') {
         *to++ = (char)strtoul(at + 2, NULL, 16);
         at += strlen("$u7b$");
      } else {
         *to++ = *at++;
      }
   }
   *to = '\0';
   return name;
}

const char* name_of_symbol(const char* symbol)
{
   enum { HASH_LENGTH = sizeof "17h0123456789abcdefE" - 1 };
   // LLVM adds a number to the name of a function that it has made visible to other units.
   const char* suffix = strstr(symbol, ".llvm.");
   char* plain = text_format("%.*s", (int)(suffix ? (size_t)(suffix - symbol) : strlen(symbol)), symbol);
   size_t length = strlen(plain);
   bool is_rust = length > HASH_LENGTH && text_starts_with(plain + length - HASH_LENGTH, "17h") &&
      strspn(plain + length - HASH_LENGTH + 3, "0123456789abcdef") == 16;
   char* name = text_demangle(is_rust ? plain : symbol);
   return !name ? symbol : is_rust ? readable_rust(name) : name;
}

const char* name_of_function(Entry function)
{
   const char* mangled = entry_linkage_name(function);
   char* name = mangled ? text_demangle(mangled) : NULL;
   if (!name)
      return name_with_scope(function);
   return entry_is_rust(function) ? readable_rust(name) : name;
}

static const char* spell(Entry type, unsigned depth)
{
   if (!type.object)
      return "void";
   Entry real = entry_reference(type, DW_AT_signature);
   const char* name = name_with_scope(real.object ? real : type);
   if (name || depth > MAX_NESTING)
      return name ? name : "?";
   const char* inner = entry_is_class(type) ? "" : spell(entry_type(type), depth + 1);
   switch (entry_tag(type)) {
   case DW_TAG_pointer_type:
      return text_format("%s*", inner);
   case DW_TAG_reference_type:
   case DW_TAG_rvalue_reference_type:
      return text_format("%s&", inner);
   case DW_TAG_array_type:
      return text_format("%s[]", inner);
   case DW_TAG_subroutine_type:
      return text_format("%s()", inner);
   default:
      return *inner ? inner : "{unnamed type}";
   }
}

// The length of one template argument, from the comma before it.
static size_t argument_length(const char* comma)
{
   const char* at = comma + 1;
   for (int depth = 0; *at && (depth > 0 || (*at != ',' && *at != '>')); at++)
      depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
   return at - comma;
}

static void replace_all(char* text, const char* from, const char* shorter)
{
   for (char* at = text; (at = strstr(at, from));) {
      char* rest = mempcpy(at, shorter, strlen(shorter));
      memmove(rest, at + strlen(from), strlen(at + strlen(from)) + 1);
   }
}

const char* name_of_type(Entry type)
{
   static const char* const noise[] = {"__cxx11::", "__1::", "__ndk1::", "(anonymous namespace)::",
      ", alloc::alloc::Global", "alloc::vec::", "alloc::string::", "alloc::boxed::", "alloc::sync::",
      "alloc::rc::", "alloc::collections::vec_deque::", "std::collections::hash::map::",
      "std::collections::hash::set::", "core::option::", "std::hash::random::", ", RandomState"};
   static const char* const defaults[] = {", std::allocator<", ", std::char_traits<", ", std::less<",
      ", std::hash<", ", std::equal_to<", ", std::default_delete<"};
   // gcc's spellings, and clang's.
   static const char* const spellings[][2] = {{" >", ">"}, {" *", "*"},
      {"std::basic_string<char>", "std::string"}, {"long long unsigned int", "unsigned long long"},
      {"long unsigned int", "unsigned long"}, {"short unsigned int", "unsigned short"}, {"long int", "long"},
      {"short int", "short"}};
   char* name = text_format("%s", spell(type, 0));
   for (size_t i = 0; i < COUNT_OF(noise); i++)
      replace_all(name, noise[i], "");
   for (size_t i = 0; i < COUNT_OF(defaults); i++)
      for (char* at = name; (at = strstr(at, defaults[i]));)
         memmove(at, at + argument_length(at), strlen(at + argument_length(at)) + 1);
   for (size_t i = 0; i < COUNT_OF(spellings); i++)
      replace_all(name, spellings[i][0], spellings[i][1]);
   int bare = strcspn(name, "<");
   return strlen(name) > LONGEST_TYPE_NAME && name[bare] ? text_format("%.*s<...>", bare, name) : name;
}
