// SPDX-License-Identifier: GPL-2.0-or-later
// Which frame of a stack is the user's own. Keep it in step with scripts/memlab/analysis/attribution.py.

#include "core/stacks/attribution.h"

#include "core/support/patterns.h"
#include "core/support/short_names.h"
#include "core/support/word_map.h"

typedef enum { KIND_OWN_SOURCE = 1, KIND_OWN_BINARY, KIND_LIBRARY, KIND_RUNTIME, KIND_ALLOCATOR } FrameKind;
typedef enum { OF_FUNCTION, OF_FILE, OF_OBJECT, N_TEXTS } TextKind;

enum {
   // A stripped program names only its exported functions. Such a name says more than an address, if it is at
   // most this many frames further out.
   MAX_NAMELESS_FRAMES = 3,
   MAX_TEXT_LENGTH = 500,
};

static const struct {
   FrameKind kind;
   const HChar* patterns[N_TEXTS];
} rules[] = {
#define LIBRARY(...) {KIND_LIBRARY, {__VA_ARGS__}},
#define RUNTIME(...) {KIND_RUNTIME, {__VA_ARGS__}},
#define ALLOCATOR(...) {KIND_ALLOCATOR, {__VA_ARGS__}},
#include "../../../scripts/memlab/analysis/frame_rules.def"
};

// A set of rules has a bit for each rule. It also has this bit, since a map cannot tell 0 from a missing
// value.
#define IS_KNOWN ((UWord)1 << COUNT_OF(rules))
_Static_assert(COUNT_OF(rules) < 32, "a set of rules must fit in a word");

static Bool fits(UInt rule, TextKind kind, const HChar* text)
{
   HChar start[MAX_TEXT_LENGTH + 1];
   SizeT length = MIN_OF(strlen(text), MAX_TEXT_LENGTH);
   memcpy(start, text, length);
   start[length] = '\0';
   return pattern_matches(rules[rule].patterns[kind], start);
}

// The rules that fit a file or an object. Many frames share one, so each is looked at once.
static UWord rules_for_place(WordMap* known, TextKind kind, const HChar* path)
{
   path = path ? path : "";
   UWord* set = word_map_slot(known, (UWord)path);
   if (!*set) {
      *set = IS_KNOWN;
      for (UInt rule = 0; rule < COUNT_OF(rules); rule++)
         *set |= (UWord)fits(rule, kind, path) << rule;
   }
   return *set;
}

static FrameKind kind_by_rules(Symbols* symbols, const Frame* frame, UWord candidates)
{
   const HChar* function = frame->function ? bare_name(symbols->names, frame->function) : "";
   for (UInt rule = 0; rule < COUNT_OF(rules); rule++)
      if (candidates >> rule & 1 && fits(rule, OF_FUNCTION, function))
         return rules[rule].kind;
   return KIND_OWN_BINARY;
}

static FrameKind kind_of(Symbols* symbols, const Frame* frame)
{
   AttributionCache* cache = &symbols->attribution;
   UWord candidates = rules_for_place(&cache->rules_by_file, OF_FILE, frame->file) &
      rules_for_place(&cache->rules_by_object, OF_OBJECT, frame->object);
   UWord* kind = pair_map_slot(&cache->kinds, (UWord)frame->function, candidates);
   if (!*kind)
      *kind = kind_by_rules(symbols, frame, candidates);
   if (*kind != KIND_OWN_BINARY)
      return *kind;
   return frame->file ? KIND_OWN_SOURCE : frame->object ? KIND_OWN_BINARY : KIND_LIBRARY;
}

Bool attribution_is_of_runtime(Symbols* symbols, const Frame* frame)
{
   return kind_of(symbols, frame) >= KIND_RUNTIME;
}

// A frame of the program has no name. Chooses a named caller nearby instead, or else the function that it
// called.
static SizeT depth_near_address(Symbols* symbols, const FrameId* stack, SizeT count, SizeT depth)
{
   const Frame* frames = symbols->frames.items;
   for (SizeT outer = depth + 1; outer <= depth + MAX_NAMELESS_FRAMES && outer < count; outer++) {
      const Frame* caller = &frames[stack[outer]];
      if (caller->object != frames[stack[depth]].object)
         break;
      if (caller->function && kind_of(symbols, caller) == KIND_OWN_BINARY)
         return outer;
   }
   const Frame* callee = &frames[stack[depth > 0 ? depth - 1 : 0]];
   return callee->function && kind_of(symbols, callee) != KIND_ALLOCATOR ? depth - 1 : depth;
}

// No frame has the user's own source. Prefers a named function of the program, then one of a library, and
// only then a bare address.
static SizeT depth_without_source(Symbols* symbols, const FrameId* stack, SizeT count)
{
   SizeT library = count;
   for (SizeT depth = 0; depth < count; depth++) {
      const Frame* frame = frame_at(symbols, stack[depth]);
      FrameKind kind = kind_of(symbols, frame);
      if (kind == KIND_OWN_BINARY && frame->function)
         return depth;
      if (kind == KIND_OWN_BINARY)
         return library < count ? library : depth_near_address(symbols, stack, count, depth);
      if (library == count && kind == KIND_LIBRARY && frame->function)
         library = depth;
   }
   return library < count ? library : 0;
}

SizeT attribution_site_depth(Symbols* symbols, const FrameId* stack, SizeT count)
{
   for (SizeT depth = 0; depth < count; depth++) {
      const Frame* frame = frame_at(symbols, stack[depth]);
      if (frame->file && kind_of(symbols, frame) == KIND_OWN_SOURCE)
         return depth;
   }
   return depth_without_source(symbols, stack, count);
}
