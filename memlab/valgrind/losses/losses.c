// SPDX-License-Identifier: GPL-2.0-or-later
// --track=losses as a feature: its place in a run. docs/design.md explains how it works.

#include "capture/hooks.h"
#include "capture/objects.h"
#include "capture/threads.h"
#include "control/leak_check.h"
#include "errors/leak_log.h"
#include "holders/data_symbols.h"
#include "holders/local_storage.h"
#include "losses/counting.h"
#include "losses/instrument.h"
#include "losses/references.h"
#include "losses/report.h"
#include "losses/steps.h"
#include "losses/trails.h"
#include "platform/tls.h"
#include "setup/feature.h"
#include "setup/options.h"
#include "watch/track.h"

#include "pub_tool_options.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_vkiscnums.h"

static const LossRecords* profiled_records;

static void on_leap(GuestState* state, const void* end)
{
   trails_note_leap((FrameEnd)(UWord)end, cpu_caller_frame(state));
}

static void watch_leaps(const FunctionSymbol* symbol, void* context)
{
   static const struct {
      const HChar* name;
      FrameEnd end;
   } leaps[] = {{"_Unwind_RaiseException", END_EXCEPTION}, {"longjmp", END_LONGJMP},
      {"_longjmp", END_LONGJMP}, {"siglongjmp", END_LONGJMP}, {"__longjmp_chk", END_LONGJMP},
      {"_Unwind_ForcedUnwind", END_THREAD}, {"pthread_exit", END_THREAD}};
   for (UInt i = 0; i < COUNT_OF(leaps); i++) {
      SizeT length = VG_(strlen)(leaps[i].name);
      if (symbol->name[0] == leaps[i].name[0] && VG_STREQN(length, symbol->name, leaps[i].name) &&
         (symbol->name[length] == '\0' || symbol->name[length] == '@'))
         hooks_observe(symbol->start, on_leap, (const void*)(UWord)leaps[i].end);
   }
}

static void on_object_loaded(const DebugInfo* object)
{
   objects_for_each_function(object, watch_leaps, NULL);
}

static Bool start(void)
{
   if (!track_includes(TRACK_LOSSES))
      return False;
   if (options.leak_check == LEAK_CHECK_NO)
      option_refuse(
         "--track=losses", "It explains leaks, and --leak-check=no turns the search for them off.\n");
   // Holders start these if they are on.
   if (options.holders == 0) {
      data_symbols_start();
      local_storage_start();
   }
   // When VEX translates across a jump, the stack pointer is out of date there, and two tests may become one.
   VG_(clo_vex_control).guest_chase = False;
   notes_start();
   spots_start();
   steps_start();
   frames_start();
   trails_start();
   counting_start();
   references_start();
   objects_subscribe(on_object_loaded, NULL);
   leak_log_explain = losses_print;
   leak_check_add_places = losses_add_places;
   return True;
}

static void on_thread_created(ThreadId parent, ThreadId child)
{
   trails_create_thread(child);
   if (parent == VG_INVALID_THREADID && options.holders == 0)
      data_symbols_note_executable();
}

static void on_thread_resumed(ThreadId tid)
{
   Addr top = thread_of(tid)->first_sp;
   Addr low;
   Addr high;
   unwind_stack_bounds(top - 1, &low, &high);
   // The first thread's stack grows as it is used. A stack that the program supplies may be a block.
   NotedBlock block;
   if (thread_of(tid)->number == 0)
      low = VG_(thread_get_stack_max)(tid) - VG_(thread_get_stack_size)(tid);
   else if (notes_find(top - 1, &block))
      low = block.start;
   frames_stack = (Range){high ? low : top, top};
   trails_resume_thread(tid);
}

static void on_thread_ended(ThreadId tid)
{
   // When the process ends, the threads' pointers stay where they are.
   if (thread_of(tid)->was_alive_at_end || !thread_of(tid)->is_exiting)
      return;
   trails_end_thread(tid);
   local_storage_prepare();
   if (cpu_thread_pointer(tid))
      counting_end_thread(tid, cpu_local_storage(cpu_thread_pointer(tid), local_storage_size()));
}

// A call with bad arguments changes nothing.
static void give_up(ThreadId tid, Addr start, SizeT length)
{
   if (VG_IS_PAGE_ALIGNED(start) && VG_PGROUNDUP(length) > 0 && start + VG_PGROUNDUP(length) > start &&
      length >> MARKED_PAGE_SHIFT < N_MARKS)
      counting_unmap(tid, start, start + VG_PGROUNDUP(length));
}

static void before_syscall(ThreadId tid, UInt number, const UWord* arguments)
{
   enum { DONT_NEED = 4 };
   Bool maps = number == __NR_mmap && sizeof(Addr) == 8;
#ifdef __NR_mmap2
   maps |= number == __NR_mmap2;
#endif
   if (number == __NR_munmap || (maps && (arguments[3] & VKI_MAP_FIXED)) ||
      (number == __NR_madvise && arguments[2] == DONT_NEED))
      give_up(tid, arguments[0], arguments[1]);
   else if (number == __NR_mremap && VG_PGROUNDUP(arguments[2]) < arguments[1] && arguments[2] > 0)
      give_up(tid, arguments[0] + VG_PGROUNDUP(arguments[2]), arguments[1] - VG_PGROUNDUP(arguments[2]));
}

static void after_syscall(ThreadId tid, UInt number, const UWord* arguments, SysRes result)
{
   if (number == __NR_mremap && !sr_isError(result) && sr_Res(result) != arguments[0]) {
      notes_copy_marks(sr_Res(result), arguments[0], MIN_OF(arguments[1], arguments[2]));
      notes_clear_marks(arguments[0], arguments[0] + arguments[1]);
   }
}

static void before_profile(const ProfileContents* contents)
{
   profiled_records = contents->records;
}

static void write_heap_fields(Json* json, const Heap* heap)
{
   if (profiled_records && profiled_records->search)
      losses_write_heap_fields(json, heap, profiled_records);
}

static void write_profile_fields(Json* json, const ProfileContents* contents)
{
   profiled_records = NULL;
}

static void finish(const ProfileContents* contents)
{
   if (block_table_of_malloc(&ledger) && options_allow_remarks())
      VG_(umsg)(
         "Warning: --track=losses has followed no pointers, since the program's own allocator runs.\n\n");
}

const Feature losses_feature = {
   .start = start,
   .instrument = losses_instrument,
   .thread_created = on_thread_created,
   .thread_resumed = on_thread_resumed,
   .thread_ended = on_thread_ended,
   .before_syscall = before_syscall,
   .after_syscall = after_syscall,
   .before_profile = before_profile,
   .write_heap_fields = write_heap_fields,
   .write_profile_fields = write_profile_fields,
   .finish = finish,
};
