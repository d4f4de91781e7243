// SPDX-License-Identifier: GPL-2.0-or-later
// The options about checkpoints, and those that memlab gives to itself.

#include "common/checkpoints/settings.h"

#include "common/files/file_list.h"
#include "common/files/handover.h"
#include "core/support/quantity.h"
#include "core/support/text.h"

CheckpointSettings checkpoint_settings;

static const HChar* parse_first_refresh(const HChar* text, void* ms)
{
   if (!text_equals(text, "never"))
      return quantity_parse_duration(text, ms) ? NULL : "never, or a time such as 500ms, 30s or 5m";
   *(ULong*)ms = 0;
   return NULL;
}

static const HChar* parse_bytes(const HChar* text, void* bytes)
{
   checkpoint_settings.has_changed = True;
   return quantity_parse_size(text, bytes) ? NULL : "a size such as 4096, 200M, 200MB or 1.5GiB";
}

static const HChar* parse_kept(const HChar* text, void* count)
{
   ULong value = KEEP_ALL_CHECKPOINTS;
   const HChar* at = text;
   for (; is_digit(*at) && value <= ~0U; at++)
      value = value * 10 + (*at - '0');
   if (!text_equals(text, "all") && (*at || value < 2 || value > ~0U))
      return "all, or a number from 2: the first checkpoint and the newest are always kept";
   *(UInt*)count = (UInt)value;
   return NULL;
}

// clang-format off
const Option checkpoint_options[] = {
   {"--checkpoint-every", OPTION_TIME, &checkpoint_settings.interval_ms, NULL,
      "write a checkpoint this often, such as 30s", "<time>", .dynamic = True},
   {"--checkpoint-growth", OPTION_CUSTOM, &checkpoint_settings.growth, NULL,
      "or when the heap has grown by this since the last", "<size>", .dynamic = True, .parse = parse_bytes},
   {"--keep-checkpoints", OPTION_CUSTOM, &checkpoint_settings.max_files, "all",
      "keep so many: the first and the newest", "all|<number>", .dynamic = True, .parse = parse_kept},
   {"--heap-limit", OPTION_CUSTOM, &checkpoint_settings.limit, NULL,
      "above this, write a last one and exit with status 87", "<size>", .dynamic = True, .parse = parse_bytes},
   {"--profile-at-start", OPTION_FLAG, &checkpoint_settings.profiles_at_start, "yes",
      "no waits for MEMLAB_START_PROFILING()"},
   {"--unfinished-after", OPTION_CUSTOM, &checkpoint_settings.unfinished_after_ms, "10s",
      "from then on, keep a recent profile in case of SIGKILL", "never|<time>", .parse = parse_first_refresh},
   {"--file-list-fd", OPTION_NUMBER, &handover.file_list, .high = 1 << 30, .internal = True},
   {"--leaks-in-report", OPTION_FLAG, &file_list_reports_leaks, .internal = True},
   {HANDOVER_OPTION, OPTION_CUSTOM, .internal = True, .parse = handover_parse},
   {0},
};
// clang-format on

ULong checkpoint_growth_mark(ULong bytes_at_last)
{
   ULong growth = checkpoint_settings.growth;
   return growth && growth < ~bytes_at_last ? bytes_at_last + growth - 1 : ~0ULL;
}
