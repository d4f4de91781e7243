// SPDX-License-Identifier: GPL-2.0-or-later
// Which frame of a stack is the user's own. Keep it in step with scripts/memlab/analysis/attribution.py.

#include "core/stacks/attribution.h"

#include "core/support/patterns.h"
#include "core/support/short_names.h"
#include "core/support/word_map.h"

typedef enum { KIND_OWN_SOURCE = 1, KIND_OWN_BINARY, KIND_LIBRARY, KIND_RUNTIME, KIND_ALLOCATOR } FrameKind;
typedef enum { OF_FUNCTION, OF_FILE, OF_OBJECT, N_TEXTS } TextKind;

enum {
   // A stripped program names only its exported functions. One of those says more than an address, if it is
   // near.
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

// A set of rules has a bit for each, and this one so that it is never 0.
#define IS_KNOWN ((UWord)1 << COUNT_OF(rules))
_Static_assert(COUNT_OF(rules) < 32, "a set of rules must fit in a word");

static Bool fits(UInt rule, TextKind kind, const HChar* text)
{
   HChar start[MAX_TEXT_LENGTH + 1];
   VG_(strlcpy)(start, text, sizeof start);
   return pattern_matches(rules[rule].patterns[kind], start);
}

// The rules that fit a file or an object. Many frames share one, so each is looked at once.
static UWord rules_for_place(TextKind kind, const HChar* path)
{
   static WordMap known[N_TEXTS];
   path = path ? path : "";
   UWord* set = word_map_slot(&known[kind], (UWord)path);
   if (!*set) {
      *set = IS_KNOWN;
      for (UInt rule = 0; rule < COUNT_OF(rules); rule++)
         *set |= (UWord)fits(rule, kind, path) << rule;
   }
   return *set;
}

static FrameKind kind_by_rules(const Frame* frame, UWord candidates)
{
   const HChar* function = frame->function ? bare_name(frame->function) : "";
   for (UInt rule = 0; rule < COUNT_OF(rules); rule++)
      if (candidates >> rule & 1 && fits(rule, OF_FUNCTION, function))
         return rules[rule].kind;
   return KIND_OWN_BINARY;
}

static FrameKind kind_of(const Frame* frame)
{
   static PairMap kinds;
   UWord candidates = rules_for_place(OF_FILE, frame->file) & rules_for_place(OF_OBJECT, frame->object);
   UWord* kind = pair_map_slot(&kinds, (UWord)frame->function, candidates);
   if (!*kind)
      *kind = kind_by_rules(frame, candidates);
   if (*kind != KIND_OWN_BINARY)
      return *kind;
   return frame->file ? KIND_OWN_SOURCE : frame->object ? KIND_OWN_BINARY : KIND_LIBRARY;
}

Bool attribution_is_of_runtime(const Frame* frame)
{
   return kind_of(frame) >= KIND_RUNTIME;
}

// For a nameless frame of the program: a named caller nearby, or else the function that it called.
static SizeT depth_near_address(const FrameId* stack, SizeT count, SizeT depth)
{
   const Frame* frames = all_frames.items;
   for (SizeT outer = depth + 1; outer <= depth + MAX_NAMELESS_FRAMES && outer < count; outer++) {
      const Frame* caller = &frames[stack[outer]];
      if (caller->object != frames[stack[depth]].object)
         break;
      if (caller->function && kind_of(caller) == KIND_OWN_BINARY)
         return outer;
   }
   const Frame* callee = &frames[stack[depth > 0 ? depth - 1 : 0]];
   return callee->function && kind_of(callee) != KIND_ALLOCATOR ? depth - 1 : depth;
}

// A function of the program, or else a library's. An address is the last resort.
static SizeT depth_without_source(const FrameId* stack, SizeT count)
{
   SizeT library = count;
   for (SizeT depth = 0; depth < count; depth++) {
      const Frame* frame = &all_frames.items[stack[depth]];
      FrameKind kind = kind_of(frame);
      if (kind == KIND_OWN_BINARY && frame->function)
         return depth;
      if (kind == KIND_OWN_BINARY)
         return library < count ? library : depth_near_address(stack, count, depth);
      if (library == count && kind == KIND_LIBRARY && frame->function)
         library = depth;
   }
   return library < count ? library : 0;
}

SizeT attribution_site_depth(const FrameId* stack, SizeT count)
{
   for (SizeT depth = 0; depth < count; depth++) {
      const Frame* frame = &all_frames.items[stack[depth]];
      if (frame->file && kind_of(frame) == KIND_OWN_SOURCE)
         return depth;
   }
   return depth_without_source(stack, count);
}
