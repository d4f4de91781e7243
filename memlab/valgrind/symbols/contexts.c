// SPDX-License-Identifier: GPL-2.0-or-later
// Sites as Valgrind's execution contexts.

#include "symbols/contexts.h"

#include "symbols/symbols.h"

#include "pub_tool_options.h"

ExeContext* site_context(Site* site)
{
   if (!site->host_data) {
      Addr ips[MAX_STACK_DEPTH];
      UInt count = stack_record_ips(&all_symbols, site, ips, COUNT_OF(ips));
      site->host_data = count ? VG_(make_ExeContext_from_StackTrace)(ips, count) : VG_(null_ExeContext)();
   }
   return site->host_data;
}

void site_context_print(Site* site)
{
   VG_(pp_ExeContext)(site_context(site));
   if (!stack_record_is_cut(&all_symbols, site))
      return;
   if (VG_(clo_xml))
      VG_(printf_xml)(
         "  <auxwhat>Outer callers were cut at --num-callers=%d</auxwhat>\n", VG_(clo_backtrace_size));
   else
      VG_(umsg)("   (outer callers cut at --num-callers=%d)\n", VG_(clo_backtrace_size));
}
