// SPDX-License-Identifier: GPL-2.0-or-later
// This feature's options and its place in a run.

#include "feature.h"
#include "options.h"
#include "watch/track.h"

static UInt tracked;

Bool track_includes(Tracked what)
{
   return SET_HAS(tracked, what);
}

static const HChar* parse_track(const HChar* text, void* value)
{
   UInt set;
   if (!*text || !VG_(parse_enum_set)(TRACK_WORDS, False, text, &set))
      return "some of " TRACK_WORDS;
   tracked |= set;
   return NULL;
}

static const Option watch_options[] = {
   {"--track", OPTION_CUSTOM, NULL, NULL, "also follow some of " TRACK_WORDS, "<list>", .parse = parse_track},
   {0},
};

const Feature watch_feature = {.title = "memory beyond malloc", .options = watch_options};
