// SPDX-License-Identifier: GPL-2.0-or-later
// Starts the tool's optional parts.

#include "setup/feature.h"

#include "platform/internals.h"

#include "pub_tool_threadstate.h"

const Feature* active_features[MAX_FEATURES + 1];

void features_start(void)
{
   UInt count = 0;
   for (const Feature* const* feature = all_features; *feature; feature++)
      if ((*feature)->start && (*feature)->start())
         active_features[count++] = *feature;
}

void features_start_late(const Feature* late)
{
   UInt place = 0;
   for (const Feature* const* feature = all_features; *feature != late; feature++)
      place += active_features[place] == *feature;
   if (active_features[place] == late || !late->start())
      return;
   VG_(memmove)(&active_features[place + 1], &active_features[place],
      (COUNT_OF(active_features) - place - 1) * sizeof(Addr));
   active_features[place] = late;
   if (late->thread_resumed)
      late->thread_resumed(VG_(get_running_tid)());
   VG_(discard_translations)(0, ~(Addr)0, "memlab");
}
