// SPDX-License-Identifier: GPL-2.0-or-later
// Reports errors through Valgrind, in memcheck's words.

#include "errors/errors.h"

#include "capture/blocks.h"
#include "capture/callees.h"
#include "errors/leak_log.h"
#include "errors/suppressions.h"
#include "symbols/contexts.h"

#include "pub_tool_addrinfo.h"
#include "pub_tool_options.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_tooliface.h"

static const struct {
   const HChar* xml_kind;
   const HChar* headline;
} wording[] = {
   [ERROR_INVALID_FREE] = {"InvalidFree", "Invalid free() / delete / delete[] / realloc()"},
   [ERROR_MISMATCHED_FREE] = {"MismatchedFree", "Mismatched free() / delete / delete []"},
   [ERROR_BAD_POOL] = {"InvalidMemPool", "Illegal memory pool address"},
};

static Bool (*is_excused_site)(const Site* site);

static ExeContext* freeing_context(const Site* site, Addr start)
{
   const HeldBlock* held = quarantine_find(start);
   if (!held || options.keep_stacktraces == KEEP_NONE)
      return VG_(null_ExeContext)();
   if (blocks_record_free_stacks())
      return site_context((Site*)held->freed_by);
   const Callee* callee = site->family == FAMILY_NEW ? &callee_delete
      : site->family == FAMILY_NEW_ARRAY             ? &callee_delete_array
                                                     : &callee_free;
   Addr ips[] = {callee->frames[0], held->freed_by};
   return VG_(make_ExeContext_from_StackTrace)(ips, MIN_OF(COUNT_OF(ips), (UInt)VG_(clo_backtrace_size)));
}

static void describe_block(AddrInfo* info, Addr address, Addr start, SizeT size, Site* site, Bool is_freed)
{
   KeptStacks kept = options.keep_stacktraces;
   Bool has_stack = kept != KEEP_NONE && kept != KEEP_FREE && !(is_freed && kept == KEEP_ALLOC_THEN_FREE);
   *info = (AddrInfo){.tag = Addr_Block};
   info->Addr.Block.block_kind = is_freed ? Block_Freed : Block_Mallocd;
   info->Addr.Block.block_desc = "block";
   info->Addr.Block.block_szB = size;
   info->Addr.Block.rwoffset = (PtrdiffT)(address - start);
   info->Addr.Block.allocated_at = has_stack ? site_context(site) : VG_(null_ExeContext)();
   info->Addr.Block.freed_at = is_freed ? freeing_context(site, start) : VG_(null_ExeContext)();
   VG_(initThreadInfo)(&info->Addr.Block.alloc_tinfo);
}

static Bool describe_custom_block(AddrInfo* info, Addr address)
{
   const CustomBlock* innermost = NULL;
   CustomBlocks blocks = pools_all_blocks();
   vector_for_each (block, &blocks)
      if (address - (*block)->start < MAX_OF((*block)->size, 1) &&
         (!innermost || (*block)->size < innermost->size))
         innermost = *block;
   vector_free(&blocks);
   if (innermost)
      describe_block(info, address, innermost->start, innermost->size, innermost->site, False);
   return innermost != NULL;
}

static void describe(AddrInfo* info, Addr address)
{
   Slot slot;
   if (describe_custom_block(info, address))
      return;
   if (allocator_slot_at(address, &slot) && slot.record->state != SLOT_UNUSED) {
      describe_block(info, address, slot.start, slot_block_size(&slot), ledger.sites.items[slot.record->site],
         slot.record->state == SLOT_FREED);
      return;
   }
   *info = (AddrInfo){.tag = range_map_find(regions_all(), address) ? Addr_Unknown : Addr_Undescribed};
   if (info->tag == Addr_Undescribed)
      VG_(describe_addr)(VG_(current_DiEpoch)(), address, info);
}

void errors_describe_address(Addr address)
{
   AddrInfo info;
   describe(&info, address);
   VG_(pp_addrinfo)(address, &info);
   VG_(clear_addrinfo)(&info);
}

// Valgrind has compared kinds and stacks.
static Bool are_equal(VgRes resolution, const Error* a, const Error* b)
{
   return VG_(get_error_string)(a) == VG_(get_error_string)(b);
}

static void before_printing(const Error* error)
{
}

static void print_error(const Error* error)
{
   ErrorType type = VG_(get_error_kind)(error);
   if (type == ERROR_LEAK) {
      leak_log_record(VG_(get_error_extra)(error), VG_(clo_xml));
      return;
   }
   const HChar* headline =
      VG_(get_error_string)(error) ? VG_(get_error_string)(error) : wording[type].headline;
   if (VG_(clo_xml))
      VG_(printf_xml)("  <kind>%s</kind>\n  <what>%pS</what>\n", wording[type].xml_kind, headline);
   else
      VG_(umsg)("%s\n", headline);
   VG_(pp_ExeContext)(VG_(get_error_where)(error));
   VG_(pp_addrinfo)(VG_(get_error_address)(error), VG_(get_error_extra)(error));
}

// Only for an error that is new, since describing an address is slow. Gives the size that Valgrind must keep.
static UInt complete_error(const Error* error)
{
   if (VG_(get_error_kind)(error) == ERROR_LEAK)
      return sizeof(LeakError);
   describe(VG_(get_error_extra)(error), VG_(get_error_address)(error));
   return sizeof(AddrInfo);
}

static void print_location(DiEpoch epoch, Addr address)
{
   errors_describe_address(address);
}

void errors_register(Bool (*is_excused)(const Site* site))
{
   is_excused_site = is_excused;
#ifdef NEEDS_CORE_ERRORS_TAKES_FLAG
   VG_(needs_core_errors)(True);
#else
   VG_(needs_core_errors)();
#endif
   VG_(needs_tool_errors)(are_equal, before_printing, print_error, True, complete_error,
      suppression_recognise, suppression_read_extra, suppression_matches, suppression_kind_for,
      suppression_extra_line_for, suppression_describe_use, suppression_note_use);
   VG_(needs_info_location)(print_location);
   VG_(needs_xml_output)();
}

void errors_report(ThreadId tid, ErrorType type, Addr address, const HChar* problem)
{
   if (type == ERROR_MISMATCHED_FREE && !options.show_mismatched_frees)
      return;
   AddrInfo info = {.tag = Addr_Undescribed};
   VG_(maybe_record_error)(tid, (ErrorKind)type, address, problem, &info);
}

void errors_report_in_call(GuestState* state, const Callee* callee, ErrorType type, Addr address)
{
   // Valgrind unwinds from the thread's registers. The callee's stand-in has a frame just like a function's
   // entry, and gives the stack its standard name.
   Addr ip = *cpu_ip(state);
   *cpu_ip(state) = callee->frames[0];
   errors_report(VG_(get_running_tid)(), type, address, NULL);
   *cpu_ip(state) = ip;
}

void errors_report_overlap(ThreadId tid, const Block* block)
{
   AddrInfo info;
   describe(&info, block->start);
   VG_(unique_error)(tid, ERROR_BAD_POOL, block->start,
      "Custom blocks overlap, so their verdicts may be wrong", &info, site_context(block->site), True, False,
      True);
}

Bool errors_report_leak(ThreadId tid, const LeakError* leak, Bool prints, Bool counts)
{
   if (is_excused_site(leak->record->site))
      return True;
   ExeContext* where = search_keeps_stacks() ? site_context(leak->record->site) : VG_(null_ExeContext)();
   return VG_(unique_error)(tid, ERROR_LEAK, 0, NULL, (void*)leak, where, prints, False, counts);
}
