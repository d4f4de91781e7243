// SPDX-License-Identifier: GPL-2.0-or-later
// A Valgrind tool that calls each of Valgrind's internals as platform/internals.h declares it, and prints
// whether the answer is right. The truth comes from the command line, the client and the public interface.

#include "platform/internals.h"
#include "probe_request.h"

#include "libvex.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_machine.h"
#include "pub_tool_tooliface.h"
#include "pub_tool_vkiscnums.h"

#define PIN(symbol, ...) \
   VG_(printf)("pin %s %s: %s\n", #symbol, (__VA_ARGS__) ? "holds" : "FAILS", #__VA_ARGS__)
#define PAGE VKI_PAGE_SIZE
#define READ_WRITE (VKI_PROT_READ | VKI_PROT_WRITE)

DECLARE_WRAPPER(LibVEX_Translate);
DECLARE_WRAPPER(sanityCheckIRSB);
DECLARE_WRAPPER(vgPlain_disp_run_translations);
DECLARE_WRAPPER(vgPlain_gdbserver_report_signal);

// Each flag has a neighbour that shows a store wider than a byte.
typedef struct {
   Bool value;
   UChar guard[7];
} Flag;
#define UNSET_FLAG ((Flag){2, "guard"})

static Bool flag_is(const Flag* flag, Bool value)
{
   return flag->value == value && VG_(strcmp)((const HChar*)flag->guard, "guard") == 0;
}

typedef struct {
   SymbolAddresses addresses;
   UWord after_addresses;
   UInt size;
   UInt after_size;
   const HChar* name;
   const HChar** aliases;
   Flag is_text, is_ifunc, is_global;
} Symbol;

static struct {
   UInt discarded, kept, chased;
   UInt instrumented, tidied, checked, runs, runs_in_own_state;
   Int signal;
   ThreadId signalled;
} seen;
static Bool (*core_allows_chasing)(void* closure, Addr address);

static Bool starts_function(Addr address, const HChar* wanted)
{
   const HChar* name;
   return VG_(get_fnname_if_entry)(VG_(current_DiEpoch)(), address, &name) && VG_(strcmp)(name, wanted) == 0;
}

static Bool has_name(const Symbol* symbol, const HChar* name)
{
   for (const HChar** alias = symbol->aliases; alias && *alias; alias++)
      if (VG_(strcmp)(*alias, name) == 0)
         return True;
   return symbol->name && VG_(strcmp)(symbol->name, name) == 0;
}

static Symbol symbol_named(const DebugInfo* object, const HChar* name)
{
   for (Int i = 0; i < VG_(DebugInfo_syms_howmany)(object); i++) {
      Symbol s = {.is_text = UNSET_FLAG, .is_ifunc = UNSET_FLAG, .is_global = UNSET_FLAG};
      s.after_addresses = s.after_size = 77;
      VG_(DebugInfo_syms_getidx)(object, i, &s.addresses, &s.size, &s.name, &s.aliases, &s.is_text.value,
         &s.is_ifunc.value, &s.is_global.value);
      if (has_name(&s, name))
         return s;
   }
   return (Symbol){0};
}

static Bool symbols_ascend(const DebugInfo* object)
{
   SymbolAddresses previous = {0};
   for (Int i = 0; i < VG_(DebugInfo_syms_howmany)(object); i++) {
      SymbolAddresses addresses;
      VG_(DebugInfo_syms_getidx)(object, i, &addresses, NULL, NULL, NULL, NULL, NULL, NULL);
      if (addresses.main <= previous.main)
         return False;
      previous = addresses;
   }
   return previous.main != 0;
}

static void pin_symbols(const ClientFacts* facts)
{
   const DebugInfo* object = VG_(find_DebugInfo)(VG_(current_DiEpoch)(), (Addr)facts->function);
   PIN(vgPlain_DebugInfo_syms_howmany, symbols_ascend(object));

   Symbol code = symbol_named(object, "probed");
   Symbol data = symbol_named(object, "probed_data");
   Symbol local = symbol_named(object, "discarded");
   Symbol indirect = symbol_named(object, "indirect");
   PIN(vgPlain_DebugInfo_syms_getidx,
      code.addresses.main == (Addr)facts->function && code.after_addresses == 77);
   PIN(vgPlain_DebugInfo_syms_getidx, has_name(&code, "probed_by_another_name") && !has_name(&code, "main"));
   PIN(vgPlain_DebugInfo_syms_getidx, data.size == PROBE_DATA_SIZE && data.after_size == 77 && !data.aliases);
   PIN(vgPlain_DebugInfo_syms_getidx, flag_is(&code.is_text, True) && flag_is(&data.is_text, False));
   PIN(vgPlain_DebugInfo_syms_getidx, flag_is(&code.is_global, True) && flag_is(&local.is_global, False));
   PIN(vgPlain_DebugInfo_syms_getidx, flag_is(&code.is_ifunc, False) && flag_is(&indirect.is_ifunc, True));

   PtrdiffT offset = -1;
   PIN(vgPlain_get_inst_offset_in_function,
      VG_(get_inst_offset_in_function)(VG_(current_DiEpoch)(), code.addresses.main + 5, &offset) &&
         offset == 5);
   PIN(vgPlain_get_inst_offset_in_function,
      !VG_(get_inst_offset_in_function)(VG_(current_DiEpoch)(), 8, &offset));

   VG_(discard_translations)(local.addresses.main, 1, "probe");
}

static Bool demangles_to(Bool undoes_cxx, const HChar* expected)
{
   const HChar* result;
   VG_(demangle)(undoes_cxx, False, "_ZN4shop3addEi", &result);
   return VG_(strcmp)(result, expected) == 0;
}

static void pin_unwinding(ThreadId tid, const ClientFacts* facts)
{
   GuestState state;
   VG_(get_shadow_regs_area)(tid, (UChar*)&state, 0, 0, sizeof state);
   const UnwindRegs here = cpu_current_frame(&state);
   Addr top = VG_(thread_get_stack_max)(tid);

   struct {
      UnwindRegs regs;
      UWord after;
   } step = {here, 77};
   PIN(vgPlain_use_CF_info, VG_(use_CF_info)(&step.regs, here.sp, top) && step.after == 77);
   PIN(vgPlain_use_CF_info,
      step.regs.ip == (Addr)facts->return_address && step.regs.sp == (Addr)facts->caller_sp);
   PIN(vgPlain_use_CF_info, *cpu_frame_pointer(&step.regs, cpu_index_of_fp(&here)) == (Addr)facts->caller_fp);
   step.regs = here;
   PIN(vgPlain_use_CF_info, !VG_(use_CF_info)(&step.regs, top - sizeof(Addr), top));

   Addr ips[3] = {0};
   Addr sps[3] = {0};
   UnwindStart start = cpu_unwind_start(&here);
   PIN(vgPlain_get_StackTrace_wrk,
      VG_(get_StackTrace_wrk)(tid, ips, 2, sps, NULL, &start, top) == 2 && !ips[2]);
   PIN(vgPlain_get_StackTrace_wrk,
      ips[0] == here.ip && ips[1] == cpu_call_address((Addr)facts->return_address));
   PIN(vgPlain_get_StackTrace_wrk, sps[0] == here.sp && sps[1] == (Addr)facts->caller_sp);
}

static Bool is_segment(Addr start, SizeT length, SegKind kind)
{
   const NSegment* segment = VG_(am_find_nsegment)(start);
   return segment && segment->kind == kind && segment->start == start && segment->end == start + length - 1;
}

// 0 if there is no room.
static Addr advice(MapRequest request)
{
   Flag found = UNSET_FLAG;
   Addr start = VG_(am_get_advisory)(&request, True, &found.value);
   return flag_is(&found, True) ? start : 0;
}

static void pin_address_space(void)
{
   const Addr at = CPU_HEAP_HINT;
   PIN(vgPlain_am_get_advisory, advice((MapRequest){MAP_AT_HINT, at, PAGE}) == at);
   Addr anywhere = advice((MapRequest){MAP_ANYWHERE, at, PAGE});
   PIN(vgPlain_am_get_advisory, anywhere && anywhere != at && !VG_(am_find_nsegment)(anywhere));

   PIN(vgPlain_am_mmap_anon_fixed_client,
      sr_Res(VG_(am_mmap_anon_fixed_client)(at, 2 * PAGE, READ_WRITE)) == at);
   PIN(vgPlain_am_mmap_anon_fixed_client, is_segment(at, 2 * PAGE, SkAnonC) && ++*(UChar*)at == 1);
   VG_(am_mmap_anon_fixed_client)(at, 2 * PAGE, VKI_PROT_READ);
   PIN(vgPlain_am_mmap_anon_fixed_client, *(UChar*)at == 0 && !VG_(am_find_nsegment)(at)->hasW);
   Addr elsewhere = advice((MapRequest){MAP_AT_HINT, at - PAGE, 2 * PAGE});
   PIN(vgPlain_am_get_advisory, elsewhere && elsewhere != at - PAGE);

   Flag had_code = UNSET_FLAG;
   PIN(vgPlain_am_munmap_client, !sr_isError(VG_(am_munmap_client)(&had_code.value, at, PAGE)));
   PIN(vgPlain_am_munmap_client, flag_is(&had_code, False) && is_segment(at + PAGE, PAGE, SkAnonC));

   PIN(vgPlain_am_create_reservation, !VG_(am_create_reservation)(at, PAGE, SmLower, PAGE));
   PIN(vgPlain_am_create_reservation, VG_(am_create_reservation)(at, PAGE, SmLower, 0));
   PIN(vgPlain_am_create_reservation,
      is_segment(at, PAGE, SkResvn) && VG_(am_find_nsegment)(at)->smode == SmLower);

   UChar* own = (UChar*)sr_Res(VG_(am_mmap_anon_float_valgrind)(3 * PAGE));
   const NSegment* last = VG_(am_find_nsegment)((Addr)own + 3 * PAGE - 1);
   PIN(vgPlain_am_mmap_anon_float_valgrind, last && last->kind == SkAnonV && ++own[3 * PAGE - 1] == 1);
}

static void pin_system_calls(void)
{
   Int ends[2];
   VG_(pipe)(ends);
   PIN(
      vgPlain_do_syscall, sr_Res(VG_(do_syscall)(__NR_write, ends[1], (UWord) "abc", 3, 0, 0, 0, 0, 0)) == 3);
   PIN(vgPlain_do_syscall, sr_Err(VG_(do_syscall)(__NR_close, -1, 0, 0, 0, 0, 0, 0, 0)) == VKI_EBADF);
   VG_(close)(ends[0]);
   VG_(close)(ends[1]);
}

static Bool handle_request(ThreadId tid, UWord* arguments, UWord* result)
{
   if (arguments[0] != PROBE_REQUEST)
      return False;
   const ClientFacts* facts = (const ClientFacts*)arguments[1];
   pin_symbols(facts);
   pin_unwinding(tid, facts);
   pin_address_space();
   pin_system_calls();
   PIN(vgPlain_demangle, demangles_to(True, "shop::add(int)") && demangles_to(False, "_ZN4shop3addEi"));
   PIN(vgPlain_brk_base, VG_(brk_base) == (Addr)facts->first_break);
   PIN(vgPlain_brk_limit, VG_(brk_limit) == (Addr)facts->current_break && VG_(brk_limit) > VG_(brk_base));
   *result = 0;
   return True;
}

static Bool allows_chasing(void* closure, Addr address)
{
   return core_allows_chasing(closure, address) && !starts_function(address, "discarded") &&
      !starts_function(address, "kept");
}

static IRSB* count_tidying(IRSB* block)
{
   seen.tidied += seen.tidied + 1 == seen.instrumented;
   return block;
}

VexTranslateResult __wrap_LibVEX_Translate(VexTranslateArgs* args)
{
   core_allows_chasing = args->chase_into_ok;
   args->chase_into_ok = allows_chasing;
   if (!args->finaltidy)
      args->finaltidy = count_tidying;
   return __real_LibVEX_Translate(args);
}

void __wrap_sanityCheckIRSB(const IRSB* block, const HChar* stage, Bool must_be_flat, IRType word)
{
   seen.checked++;
   __real_sanityCheckIRSB(block, stage, must_be_flat, word);
}

void __wrap_vgPlain_disp_run_translations(HWord* outcome, volatile void* state, Addr code)
{
   seen.runs++;
   __real_vgPlain_disp_run_translations(outcome, state, code);
   seen.runs_in_own_state += *cpu_ip((GuestState*)state) == VG_(get_IP)(1) && outcome[0] != 0;
}

Bool __wrap_vgPlain_gdbserver_report_signal(vki_siginfo_t* info, ThreadId tid)
{
   seen.signal = info->si_signo;
   seen.signalled = tid;
   return __real_vgPlain_gdbserver_report_signal(info, tid);
}

static IRSB* instrument(VgCallbackClosure* closure, IRSB* block, const VexGuestLayout* layout,
   const VexGuestExtents* extents, const VexArchInfo* host, IRType guest_word, IRType host_word)
{
   seen.instrumented++;
   seen.discarded += starts_function(closure->nraddr, "discarded");
   seen.kept += starts_function(closure->nraddr, "kept");
   seen.chased += starts_function(closure->nraddr, "chased");
   return block;
}

// The test gives these options.
static void after_options(void)
{
   PIN(vgPlain_clo_read_inline_info, VG_(clo_read_inline_info) == True);
   PIN(vgPlain_clo_toolname, VG_(strcmp)(VG_(clo_toolname), "probe") == 0);
   PIN(vgPlain_clo_soname_synonyms, VG_(strcmp)(VG_(clo_soname_synonyms), "somalloc=NONE") == 0);
   PIN(vgPlain_clo_merge_recursive_frames, VG_(clo_merge_recursive_frames) == 300);
   PIN(vgPlain_clo_sanity_level, VG_(clo_sanity_level) == 2);
}

static void at_exit(Int status)
{
   PIN(vgPlain_discard_translations, seen.discarded == 2 && seen.kept == 1);
   PIN(LibVEX_Translate, seen.kept == 1 && seen.chased == 0 && seen.tidied == seen.instrumented);
   PIN(sanityCheckIRSB, seen.checked >= seen.instrumented);
   PIN(vgPlain_disp_run_translations, seen.runs > 0 && seen.runs_in_own_state == seen.runs);
   PIN(vgPlain_gdbserver_report_signal, seen.signal == VKI_SIGUSR2 && seen.signalled == 1);
}

static void before_options(void)
{
   PIN(vgPlain_clo_read_inline_info, VG_(clo_read_inline_info) == False);
   PIN(vgPlain_clo_soname_synonyms, VG_(clo_soname_synonyms) == NULL);
   PIN(vgPlain_clo_merge_recursive_frames, VG_(clo_merge_recursive_frames) == 0);
   PIN(vgPlain_clo_sanity_level, VG_(clo_sanity_level) == 1);
   VG_(details_name)("Probe");
   VG_(details_description)("a test of the core's internals");
   VG_(details_copyright_author)("Copyright (C) the memlab authors, and GNU GPL'd.");
   VG_(details_bug_reports_to)("memlab's maintainers");
   VG_(basic_tool_funcs)(after_options, instrument, at_exit);
   VG_(needs_client_requests)(handle_request);
}

VG_DETERMINE_INTERFACE_VERSION(before_options)
