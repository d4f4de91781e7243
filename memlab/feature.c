// SPDX-License-Identifier: GPL-2.0-or-later
// The list of the tool's optional parts.

#include "feature.h"

#include "platform/internals.h"

#include "pub_tool_threadstate.h"

extern const Feature watch_feature;
extern const Feature residency_feature;
extern const Feature own_mappings_feature;
extern const Feature call_graph_feature;
extern const Feature event_log_feature;
extern const Feature watched_calls_feature;
extern const Feature kernel_feature;
extern const Feature holders_feature;
extern const Feature checkpoint_feature;

// Events reach them in this order.
const Feature* const all_features[] = {
   &watch_feature,
   &residency_feature,
   &own_mappings_feature, // after residency, which finds out what the allocator maps
   &call_graph_feature,   // after the checks for page faults, which would test each access that it adds
   &event_log_feature,
   &watched_calls_feature,
   &kernel_feature,
   &holders_feature,
   &checkpoint_feature,
   NULL,
};

const Feature* active_features[COUNT_OF(all_features)];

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
