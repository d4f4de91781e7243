// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for the calls by which a program gives up rights.
//
// The companion shares the program's memory, so whoever controls the program controls it too. It leaves
// before such a call, and the next one is a copy of the calling thread. The deputy keeps the old rights, in
// memory of its own.
//
// Groups need no stand-ins: a program that may change them may change them back, until it makes one of these
// calls.

#include "native/lifetime/rights.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "common/files/handover.h"
#include "common/system/calls.h"
#include "image/runtime/command_line.h"
#include "image/runtime/runtime.h"
#include "image/sources/proc_files.h"
#include "native/halting/noted_calls.h"
#include "native/halting/signal.h"
#include "native/lifetime/errands.h"
#include "native/lifetime/event_file.h"
#include "native/lifetime/exec.h"
#include "native/lifetime/fatal_signals.h"
#include "native/lifetime/filters.h"
#include "native/lifetime/links.h"
#include "native/lifetime/live_file.h"
#include "native/lifetime/own_deputy.h"
#include "native/lifetime/real_calls.h"
#include "native/profiling/profiling.h"
#include "native/recording/recording.h"
#include "native/snapshots/headroom.h"
#include "native/snapshots/identity.h"
#include "native/snapshots/unforked.h"

enum { OPEN_TREE = 428, COPY_OF_TREE = 1 };
enum { LANDLOCK_RESTRICT_SELF = 446, N_ARGUMENTS = 6, SAME_ID = -1 };

typedef struct Call {
   long number;
   long arguments[N_ARGUMENTS];
   long (*make)(const struct Call* call); // gives the kernel's result
} Call;

static Bool filter_allows_companion = True;
static Bool filter_forbids_timers, filter_forbids_locking;
static Bool proc_is_detached, proc_leads_out;

Bool rights_allow_timers(void)
{
   return !filter_forbids_timers;
}

Bool rights_allow_locking(void)
{
   return !filter_forbids_locking;
}

void rights_in_forked_child(void)
{
   runtime.program_locks_memory = False;
   identity.may_fork = filter_allows_companion;
}

static long make_directly(const Call* call)
{
   const long* a = call->arguments;
   return halting_system_call(call->number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

// Shells and make set the ids that they already have.
static Bool changes_user(const Call* call, UInt n_ids)
{
   UInt real_id = 0, effective = 0, saved = 0;
   system_call(WIDE_IDS(getresuid), (long)&real_id, (long)&effective, (long)&saved, 0, 0, 0);
   Bool changes = real_id != effective || saved != effective;
   for (UInt i = 0; i < n_ids; i++)
      changes |= (Int)call->arguments[i] != SAME_ID && (UInt)call->arguments[i] != effective;
   return changes;
}

static Bool sets_filter(const Call* call)
{
   return (call->number == __NR_prctl && call->arguments[0] == PR_SET_SECCOMP) ||
      (call->number == __NR_seccomp && (UInt)call->arguments[0] <= SECCOMP_SET_MODE_FILTER);
}

static Bool is_strict_mode(const Call* call)
{
   return call->number == __NR_prctl ? call->arguments[1] == SECCOMP_MODE_STRICT
                                     : (UInt)call->arguments[0] == SECCOMP_SET_MODE_STRICT;
}

typedef enum {
   COSTS_NOTHING,
   COSTS_ACCESS,       // for a while, so the files need a deputy
   COSTS_LATER_RIGHTS, // only such as a later program could gain
   COSTS_RIGHTS,
} Cost;

static Cost cost_of_prctl(const long* arguments)
{
   Bool narrows = arguments[0] == PR_CAPBSET_DROP || arguments[0] == PR_SET_NO_NEW_PRIVS ||
      arguments[0] == PR_SET_SECUREBITS ||
      (arguments[0] == PR_CAP_AMBIENT && arguments[1] != PR_CAP_AMBIENT_IS_SET);
   return narrows ? COSTS_LATER_RIGHTS : COSTS_NOTHING;
}

static Cost cost_of(const Call* call)
{
   const long* arguments = call->arguments;
   // A call that is meant to fail is the usual way to ask what the kernel offers.
   if (sets_filter(call))
      return arguments[2] || (is_strict_mode(call) && (call->number == __NR_prctl || !arguments[1]))
         ? COSTS_RIGHTS
         : COSTS_NOTHING;
   switch (call->number) {
   case WIDE_IDS(setuid):
      return changes_user(call, 1) ? COSTS_RIGHTS : COSTS_NOTHING;
   case WIDE_IDS(setreuid):
      return !changes_user(call, 2)                             ? COSTS_NOTHING
         : (Int)arguments[0] == SAME_ID && handover.deputy >= 0 ? COSTS_ACCESS
                                                                : COSTS_RIGHTS;
   case WIDE_IDS(setresuid):
      return !changes_user(call, 3)     ? COSTS_NOTHING
         : (Int)arguments[2] == SAME_ID ? COSTS_ACCESS
                                        : COSTS_RIGHTS;
   case __NR_prctl:
      return cost_of_prctl(arguments);
   case __NR_capset:
   case __NR_chroot:
   case __NR_pivot_root:
   case __NR_unshare:
   case __NR_setns:
   case LANDLOCK_RESTRICT_SELF:
      return COSTS_RIGHTS;
   default:
      return COSTS_NOTHING;
   }
}

static FilterRoom room_after(const Call* call)
{
   if (!sets_filter(call))
      return FILTER_ALLOWS_ALL;
   return is_strict_mode(call) ? FILTER_ALLOWS_NOTHING
                               : filter_room((const struct sock_fprog*)call->arguments[2]);
}

// Without a filter, all is forbidden.
static void drop_forbidden_extras(const struct sock_fprog* filter)
{
   kernel_forbids_mincore |= !filter || !filter_allows_mincore(filter);
   filter_forbids_locking |= !filter || !filter_allows_locking(filter);
   runtime.program_locks_memory &= !filter_forbids_locking;
   if (!native_options.cpu_profile || filter_forbids_timers || (filter && filter_allows_timers(filter)))
      return;
   host_log("Warning: the program's seccomp filter forbids timers, so the CPU profile ends here\n");
   filter_forbids_timers = True;
   profiling_stop();
   HChar* timers = proc_read(identity.proc, "self/timers", NULL);
   for (const HChar* at = timers; at && (at = proc_field(at, "ID:"));) {
      ULong id = proc_number(&at, 10);
      if (proc_number_field(at, "signal:") == OUR_SIGNAL)
         SYSTEM_CALL(timer_delete, id);
   }
   host_free(timers);
}

// The next child of this thread would be the first process of the new namespace, or would land in another.
static Bool changes_pid_namespace(const Call* call)
{
   if (call->number == __NR_unshare)
      return (call->arguments[0] & CLONE_NEWPID) != 0;
   if (call->number != __NR_setns || call->arguments[1])
      return call->number == __NR_setns && call->arguments[1] & CLONE_NEWPID;
   return SYSTEM_CALL(ioctl, call->arguments[0], NS_GET_NSTYPE) == CLONE_NEWPID;
}

// After this call we may make no other, so all is put away before it.
static long seal(const Call* call, FilterRoom room, Turn* turn)
{
   host_log("Warning: the program's seccomp filter forbids memlab's system calls, so %s.\n",
      room == FILTER_ALLOWS_NOTHING ? "the recording ends here" : "there will be no report");
   if (live_file_path())
      host_log("'memlab report' reads the live bytes by stack from %s\n", live_file_path());
   if (room == FILTER_ALLOWS_NOTHING)
      recording_stop();
   event_file_end((Ending){ENDING_UNFINISHED});
   fatal_signals_give_back();
   links_close();
   phase = PHASE_SEALED;
   companion_resume();
   turn_end(turn);
   return call->make(call);
}

// ".." leads nowhere from the top of a mount that is attached to nothing. Making one takes CAP_SYS_ADMIN.
static void detach_proc(void)
{
   Int mount =
      descriptor_hide(system_call(OPEN_TREE, identity.proc, (long)"", COPY_OF_TREE | AT_EMPTY_PATH, 0, 0, 0));
   proc_leads_out = mount < 0 && !proc_is_detached;
   if (mount >= 0) {
      descriptor_close(&identity.proc);
      identity.proc = mount;
      proc_is_detached = True;
   }
}

static long give_up_rights(const Call* call, Cost cost)
{
   ucontext_t context;
   CAPTURE_CONTEXT(&context);
   Turn turn;
   if (!turn_begin(&turn, &context))
      return call->make(call);
   FilterRoom room = room_after(call);
   companion_suspend();
   if (sets_filter(call))
      drop_forbidden_extras(is_strict_mode(call) ? NULL : (const struct sock_fprog*)call->arguments[2]);
   if (room != FILTER_ALLOWS_ALL)
      live_file_make_now();
   if (room >= FILTER_ALLOWS_COUNTING)
      return seal(call, room, &turn);
   with_spare_descriptors(headroom_find_limits);
   if (cost != COSTS_LATER_RIGHTS && identity.may_fork)
      with_spare_descriptors(own_deputy_start);
   if ((call->number == __NR_chroot || call->number == __NR_pivot_root) && !proc_is_detached &&
      filter_allows_companion)
      with_spare_descriptors(detach_proc);
   Bool changes_pids = changes_pid_namespace(call);
   long result = call->make(call);
   if (!system_call_failed(result)) {
      filter_allows_companion &= room == FILTER_ALLOWS_ALL;
      identity.may_fork &= filter_allows_companion && !changes_pids;
   }
   // Root can leave a chroot anyway.
   if (proc_leads_out && kernel_effective_user() != 0)
      descriptor_close(&identity.proc);
   companion_resume();
   turn_end(&turn);
   return result;
}

static long make_call(const Call* call)
{
   Cost cost = phase == PHASE_RECORDING ? cost_of(call) : COSTS_NOTHING;
   if (cost == COSTS_NOTHING || (cost == COSTS_ACCESS && handover.deputy >= 0) || !errands_are_possible())
      return with_errno(call->make(call));
   return with_errno(give_up_rights(call, cost));
}

// glibc makes all threads change their user.
static long make_through_libc(const Call* call)
{
   real_calls_find();
   const long* ids = call->arguments;
   int saved_errno = errno;
   int result = call->number == WIDE_IDS(setuid) ? libc.setuid(ids[0])
      : call->number == WIDE_IDS(setreuid)       ? libc.setreuid(ids[0], ids[1])
                                                 : libc.setresuid(ids[0], ids[1], ids[2]);
   result = result < 0 ? -errno : 0;
   errno = saved_errno;
   return result;
}

#define DIRECTLY(name, ...) ((int)make_call(&(Call){__NR_##name, {__VA_ARGS__}, make_directly}))
#define THROUGH_LIBC(name, ...) ((int)make_call(&(Call){WIDE_IDS(name), {__VA_ARGS__}, make_through_libc}))

// glibc has these two, but declares neither.
STAND_IN int capset(void* header, const void* data);
STAND_IN int pivot_root(const char* new_root, const char* old_root);

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

STAND_IN int setuid(uid_t user)
{
   return THROUGH_LIBC(setuid, user);
}

STAND_IN int seteuid(uid_t user)
{
   return (Int)user == SAME_ID ? (int)with_errno(-EINVAL) : THROUGH_LIBC(setresuid, SAME_ID, user, SAME_ID);
}

STAND_IN int setreuid(uid_t real_id, uid_t effective)
{
   return THROUGH_LIBC(setreuid, real_id, effective);
}

STAND_IN int setresuid(uid_t real_id, uid_t effective, uid_t saved)
{
   return THROUGH_LIBC(setresuid, real_id, effective, saved);
}

STAND_IN int capset(void* header, const void* data)
{
   return DIRECTLY(capset, (long)header, (long)data);
}

STAND_IN int chroot(const char* path)
{
   return DIRECTLY(chroot, (long)path);
}

STAND_IN int pivot_root(const char* new_root, const char* old_root)
{
   return DIRECTLY(pivot_root, (long)new_root, (long)old_root);
}

STAND_IN int unshare(int flags)
{
   return DIRECTLY(unshare, flags);
}

STAND_IN int setns(int fd, int type)
{
   return DIRECTLY(setns, fd, type);
}

STAND_IN int madvise(void* start, size_t length, int advice)
{
   long result = SYSTEM_CALL(madvise, start, length, advice);
   unforked_note_advice(advice);
   return (int)with_errno(result);
}

STAND_IN int epoll_create1(int flags)
{
   identity.has_made_epoll = True;
   return (int)with_errno(SYSTEM_CALL(epoll_create1, flags));
}

STAND_IN int epoll_create(int size)
{
   real_calls_find();
   identity.has_made_epoll = True;
   return libc.epoll_create(size);
}

STAND_IN int prctl(int option, ...)
{
   Call call = {__NR_prctl, {option}, make_directly};
   identity.has_chosen_tracer |= option == PR_SET_PTRACER;
   va_list rest;
   va_start(rest, option);
   for (UInt i = 1; i < N_ARGUMENTS - 1; i++)
      call.arguments[i] = va_arg(rest, long);
   va_end(rest);
   return (int)make_call(&call);
}

STAND_IN long syscall(long number, ...)
{
   Call call = {number, .make = make_directly};
   long* a = call.arguments;
   va_list rest;
   va_start(rest, number);
   for (UInt i = 0; i < N_ARGUMENTS; i++)
      a[i] = va_arg(rest, long);
   va_end(rest);
   switch (number) {
   case __NR_exit_group:
      _exit((int)a[0]);
   case __NR_execve:
      return exec_at(AT_FDCWD, (const char*)a[0], (char* const*)a[1], (char* const*)a[2], 0);
   case __NR_execveat:
      return exec_at((int)a[0], (const char*)a[1], (char* const*)a[2], (char* const*)a[3], (int)a[4]);
   case __NR_epoll_create1:
      return epoll_create1((int)a[0]);
   case __NR_mlockall:
      return mlockall((int)a[0]);
   case __NR_madvise:
      return madvise((void*)a[0], a[1], (int)a[2]);
   default:
      return make_call(&call);
   }
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
