// SPDX-License-Identifier: GPL-2.0-or-later
// The wording of unused memory.

#include "core/writers/use_text.h"

#include "core/support/quantity.h"
#include "core/support/text.h"

// Only all is 100%.
UseText use_share_text(ULong bytes, ULong whole)
{
   ULong percent = whole ? (bytes * 100 + whole / 2) / whole : 0;
   UseText result;
   text_format(result.text, sizeof result.text, "%s (%llu%%)", quantity_size_text(bytes).text,
      MIN_OF(percent, bytes < whole ? 99U : 100U));
   return result;
}

// In the biggest unit in which it is whole, or is at least 10. It is rounded down, so that it stays true.
static QuantityText duration_text(ULong ms)
{
   static const struct {
      const HChar* name;
      ULong ms;
   } units[] = {{"h", 3600000}, {"min", 60000}, {"s", 1000}, {"ms", 1}};
   UInt i = 0;
   while (units[i].ms > 1 && ms < 10 * units[i].ms && (ms == 0 || ms % units[i].ms != 0))
      i++;
   QuantityText result;
   text_format(result.text, sizeof result.text, "%s %s", GROUPED(ms / units[i].ms), units[i].name);
   return result;
}

UseText use_window_text(Window window)
{
   UseText result;
   text_format(result.text, sizeof result.text,
      window.kind == WINDOW_OF_TIME ? "not used in the last %s"
                                    : "not used since the last checkpoint, %s ago",
      duration_text(window.ms).text);
   return result;
}

UseText use_unread_text(Unused unused, ULong whole)
{
   UseText result;
   const HChar* format = unused.untouched == 0 ? "%s never read"
      : unused.untouched == unused.unread      ? "%s never read or written"
                                               : "%s never read, %s of it never written either";
   text_format(result.text, sizeof result.text, format, use_share_text(unused.unread, whole).text,
      quantity_size_text(unused.untouched).text);
   return result;
}

void use_write_counts(Json* json, Unused unused)
{
   json_count(json, "unread", unused.unread);
   json_count(json, "untouched", unused.untouched);
   json_count(json, "stale", unused.stale);
   json_count(json, "idle", unused.idle);
}

void use_write_field(Json* json, Window window)
{
   json_open(json, "use", '{');
   if (window.kind != WINDOW_NONE) {
      json_string(json, "stale_since", window.kind == WINDOW_OF_TIME ? "time" : "checkpoint");
      json_number(json, "stale_ms", window.ms);
   }
   json_close(json, '}');
}
