// SPDX-License-Identifier: GPL-2.0-or-later
// Takes C and C++ function names apart, and compares them.

#include "watch/function_names.h"

#include "pub_tool_seqmatch.h"

#define ANONYMOUS "(anonymous namespace)::"
#define OPERATOR "operator"

enum { MAX_COMPARED_LENGTH = 100, SHORTEST_TELLING_PART = 5 };

static Bool starts_with(const HChar* text, const HChar* prefix)
{
   return text[0] == prefix[0] && VG_(strncmp)(text, prefix, VG_(strlen)(prefix)) == 0;
}

// The opening bracket of the parameters, or the end of the name.
static const HChar* find_parameters(const HChar* name)
{
   const HChar* closing = VG_(strrchr)(name, ')');
   if (closing && !VG_(strstr)(closing, "::")) {
      Int depth = 0;
      for (const HChar* at = closing; at > name; at--) {
         depth += (*at == ')') - (*at == '(');
         if (depth == 0)
            return at;
      }
   }
   return name + VG_(strlen)(name);
}

static HChar* copy_without_spaces(const HChar* start, const HChar* end)
{
   HChar* copy = VG_(calloc)("memlab.name_parts", end - start + 1, 1);
   for (HChar* out = copy; start < end; start++)
      if (*start != ' ')
         *out++ = *start;
   return copy;
}

static HChar* copy_name(const HChar* start, const HChar* end, Bool keeps_templates)
{
   HChar* copy = VG_(malloc)("memlab.name_parts", end - start + 1);
   HChar* out = copy;
   Int depth = 0;
   Bool is_operator = False;
   while (end > start && end[-1] == ' ')
      end--;
   for (const HChar* at = start; at < end; at++) {
      is_operator |= depth == 0 && starts_with(at, OPERATOR);
      depth += *at == '<' && !is_operator;
      if (starts_with(at, ANONYMOUS))
         at += VG_(strlen)(ANONYMOUS) - 1;
      else if (starts_with(at, "[abi:"))
         at += VG_(strcspn)(at, "]");
      else if (*at == ' ' && depth == 0 && !is_operator)
         out = copy; // that was the return type
      else if (*at != ' ' && (keeps_templates || depth == 0))
         *out++ = *at;
      depth -= at < end && *at == '>' && depth > 0 && !is_operator;
   }
   *out = '\0';
   return copy;
}

NameParts name_parts_of(const HChar* name)
{
   const HChar* parameters = find_parameters(name);
   return (NameParts){copy_name(name, parameters, True), copy_name(name, parameters, False),
      *parameters ? copy_without_spaces(parameters, VG_(strrchr)(name, ')') + 1) : NULL};
}

void name_parts_free(NameParts* parts)
{
   VG_(free)(parts->qualified);
   VG_(free)(parts->plain);
   if (parts->parameters)
      VG_(free)(parts->parameters);
}

const HChar* name_parts_last(const NameParts* parts)
{
   const HChar* colon = VG_(strrchr)(parts->plain, ':');
   return colon ? colon + 1 : parts->plain;
}

Bool name_parts_match(const NameParts* pattern, const NameParts* name)
{
   // A C function's symbol does not tell its parameters.
   if (pattern->parameters && name->parameters && VG_(strcmp)(pattern->parameters, name->parameters) != 0)
      return False;
   return VG_(string_match)(pattern->qualified, name->qualified) ||
      VG_(string_match)(pattern->qualified, name->plain);
}

// Levenshtein's, ignoring case; or NAME_IS_FAR above `most`.
static UInt edit_distance(const HChar* a, const HChar* b, UInt most)
{
   SizeT length_a = VG_(strlen)(a);
   SizeT length_b = VG_(strlen)(b);
   if (length_b > MAX_COMPARED_LENGTH || length_a > length_b + most || length_b > length_a + most)
      return NAME_IS_FAR;
   UInt row[MAX_COMPARED_LENGTH + 1];
   for (UInt j = 0; j <= length_b; j++)
      row[j] = j;
   for (UInt i = 0; i < length_a; i++) {
      UInt diagonal = row[0]++;
      for (UInt j = 1; j <= length_b; j++) {
         UInt replaced = diagonal + (VG_(tolower)(a[i]) != VG_(tolower)(b[j - 1]));
         diagonal = row[j];
         row[j] = MIN_OF(replaced, MIN_OF(row[j], row[j - 1]) + 1);
      }
   }
   return row[length_b] <= most ? row[length_b] : NAME_IS_FAR;
}

UInt name_parts_distance(const NameParts* pattern, const NameParts* name)
{
   const HChar* wanted = name_parts_last(pattern);
   const HChar* found = name_parts_last(name);
   UInt length = VG_(strlen)(wanted);
   UInt most = MIN_OF(1 + length / 5, 3);
   UInt whole = edit_distance(pattern->plain, name->plain, most);
   if (whole != NAME_IS_FAR)
      return whole;
   // The same name in another class or namespace, and then a longer name that has it inside.
   UInt last = edit_distance(wanted, found, most - 1);
   if (last != NAME_IS_FAR)
      return last + 2;
   Bool is_inside = length >= SHORTEST_TELLING_PART && VG_(strcasestr)(found, wanted);
   return is_inside ? most + 2 + (UInt)VG_(strlen)(found) - length : NAME_IS_FAR;
}

Bool name_suffix_is_variant(const HChar* suffix)
{
   static const HChar* const marks[] = {".constprop", ".isra", ".part", ".specialized", ".argprom"};
   for (UInt i = 0; i < COUNT_OF(marks); i++)
      if (VG_(strstr)(suffix, marks[i]))
         return True;
   return False;
}
