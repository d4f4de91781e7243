// SPDX-License-Identifier: GPL-2.0-or-later
// What the log says about a leak scope.

#include "core/writers/scope_report.h"

#include "core/support/quantity.h"

Amount scope_report_lost(const LossRecords* records)
{
   Amount lost = {0};
   vector_for_each (record, &records->sorted) {
      lost.bytes += (*record)->is_suppressed ? 0 : (*record)->now.direct.bytes;
      lost.blocks += (*record)->is_suppressed ? 0 : (*record)->now.direct.blocks;
   }
   return lost;
}

void scope_report_print_headline(Amount lost, const HChar* label)
{
   host_log("Leak scope%s", label ? " '" : "");
   for (const HChar* at = label; at && *at; at++)
      host_log((UChar)*at < ' ' || *at == '\x7F' ? "\\x%02x" : "%c", (UChar)*at);
   host_log("%s lost %s bytes in %s block%s:\n", label ? "'" : "", GROUPED(lost.bytes), GROUPED(lost.blocks),
      lost.blocks == 1 ? "" : "s");
}
