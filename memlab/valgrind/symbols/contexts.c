// SPDX-License-Identifier: GPL-2.0-or-later
// Sites as Valgrind's execution contexts.

#include "symbols/contexts.h"

#include "capture/unwind.h"
#include "symbols/symbols.h"

#include "pub_tool_options.h"

UInt site_context_ips(const Site* site, Addr* ips, UInt depth)
{
   UInt count = 0;
   depth = MIN_OF(depth, (UInt)VG_(clo_backtrace_size));
   for (UInt i = 0; i < COUNT_OF(site->callee->frames) && site->callee->frames[i] && count < depth; i++)
      ips[count++] = site->callee->frames[i];
   for (UInt i = 0; i < site->n_ips && count < depth; i++)
      ips[count++] = site->ips[i];
   return count;
}

ExeContext* site_context_prefix(const Site* site, UInt depth)
{
   Addr ips[MAX_STACK_DEPTH];
   UInt count = site_context_ips(site, ips, depth);
   return count ? VG_(make_ExeContext_from_StackTrace)(ips, count) : VG_(null_ExeContext)();
}

ExeContext* site_context(Site* site)
{
   if (!site->context)
      site->context = site_context_prefix(site, MAX_STACK_DEPTH);
   return site->context;
}

Bool site_context_is_cut(const Site* site)
{
   UInt room = VG_(clo_backtrace_size);
   for (UInt i = 0; i < COUNT_OF(site->callee->frames) && site->callee->frames[i] && room > 0; i++)
      room--;
   return symbols_site_goes_beyond(site, room);
}

void site_context_print(Site* site)
{
   VG_(pp_ExeContext)(site_context(site));
   if (!site_context_is_cut(site))
      return;
   if (VG_(clo_xml))
      VG_(printf_xml)(
         "  <auxwhat>Outer callers were cut at --num-callers=%d</auxwhat>\n", VG_(clo_backtrace_size));
   else
      VG_(umsg)("   (outer callers cut at --num-callers=%d)\n", VG_(clo_backtrace_size));
}
