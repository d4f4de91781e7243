// SPDX-License-Identifier: GPL-2.0-or-later
// The steps of an attach: check the process, borrow a thread, load the library, and call it.

#include "inspector/attaching/attach.h"

#include "inspector/target/refusal.h"

#ifdef __x86_64__

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/system/attach_request.h"
#include "image/sources/proc_files.h"
#include "inspector/attaching/borrowing.h"
#include "inspector/attaching/filters.h"
#include "inspector/copying/copy.h"

enum { PATIENCE_US = 10000000, BETWEEN_TRIES_US = 10000 };
enum { MEMFD_MAY_EXECUTE = 0x10, CALL_PIDFD_OPEN = 434, CALL_PIDFD_GETFD = 438 };

typedef struct {
   const Target* target;
   Int handle; // a pidfd
   Code code;
   Loan* loan;
   HChar failure[1024]; // empty as long as all goes well
   Int socket;
} Visit;

static Addr find_symbol(const Code* code, const HChar* name, const LoadedObject** owner)
{
   vector_for_each (object, &code->objects) {
      Addr address = object_symbol(&code->image, object, name);
      if (address && owner)
         *owner = object;
      if (address)
         return address;
   }
   return 0;
}

static void read_code(const Target* target, Code* code)
{
   *code = (Code){0};
   copy_objects(target, &code->image);
   objects_list(&code->image, &code->objects);
   if (!find_symbol(code, "gnu_get_libc_version", &code->libc) || code->libc->is_program)
      refuse("process %d is linked statically or does not use glibc, so it cannot load the recorder",
         target->pid);
}

static Int take_descriptor(const Visit* visit, Int theirs)
{
   return (Int)syscall(CALL_PIDFD_GETFD, visit->handle, theirs, 0);
}

static void check_process(Visit* visit)
{
   const Target* target = visit->target;
   HChar* status = proc_read(target->folder, "status", NULL);
   const HChar* features = proc_field(status, "x86_Thread_features:");
   if (features && text_starts_with(features, "shstk"))
      refuse("process %d has a shadow stack, which would kill it at a call of ours; use 'memlab inspect'",
         target->pid);
   host_free(status);
   visit->handle = (Int)syscall(CALL_PIDFD_OPEN, target->pid, 0);
   if (visit->handle >= 0 && take_descriptor(visit, -1) < 0 && errno == EBADF)
      return;
   if (errno == ENOSYS)
      refuse("attaching needs Linux 5.6 or later; 'memlab inspect' works here");
   if (errno == ESRCH && target->task != target->pid)
      refuse("the first thread of process %d has ended, so memlab cannot attach; use 'memlab inspect'",
         target->pid);
   target_refuse_access(target, target->task, errno);
}

// dladdr takes the lock of dlopen, and dl_iterate_phdr that of the list. getpid ends the iteration at once.
static Bool is_loader_free(const Visit* visit)
{
   const Code* code = &visit->code;
   Addr dladdr_at = find_symbol(code, "dladdr", NULL);
   dladdr_at = dladdr_at ? dladdr_at : find_symbol(code, "_dl_addr", NULL);
   Addr iterate_at = object_symbol(&code->image, code->libc, "dl_iterate_phdr");
   return (!dladdr_at || loan_finds_lock_free(visit->loan, dladdr_at, 0, loan_scratch(visit->loan))) &&
      loan_finds_lock_free(visit->loan, iterate_at, object_symbol(&code->image, code->libc, "getpid"), 0);
}

// A thread that holds a lock of the loader, as in a library's constructor, may be waiting for the one that we
// borrow.
static void borrow_thread(Visit* visit, AttachRequest* request)
{
   for (ULong deadline_us = monotonic_us() + PATIENCE_US;; usleep(BETWEEN_TRIES_US)) {
      tracing_begin();
      Tracee tracee = safe_point_find(visit->target, &visit->code);
      filters_check(visit->target, tracee.tid, &request->forbids_mincore);
      visit->loan = loan_begin(visit->target, &visit->code, tracee);
      if (is_loader_free(visit))
         return;
      loan_end(visit->loan);
      tracing_end();
      if (monotonic_us() > deadline_us)
         refuse(
            "a thread of process %d has held the loader's lock for %d s; 'memlab inspect' does not need it",
            visit->target->pid, PATIENCE_US / 1000000);
   }
}

static Addr pass_text(const Visit* visit, const HChar* text)
{
   loan_write(visit->loan, loan_scratch(visit->loan), text, strlen(text) + 1);
   return loan_scratch(visit->loan);
}

// Before glibc 2.34, only a program that links libdl has dlopen. Asking for the error also clears it.
static Addr load(Visit* visit, const HChar* path)
{
   Addr dlopen_at = find_symbol(&visit->code, "dlopen", NULL);
   Addr dlerror_at = find_symbol(&visit->code, "dlerror", NULL);
   dlopen_at = dlopen_at ? dlopen_at : find_symbol(&visit->code, "__libc_dlopen_mode", NULL);
   if (dlopen_at)
      loan_call(visit->loan, dlopen_at, pass_text(visit, path), RTLD_NOW, NULL, NULL);
   read_code(visit->target, &visit->code);
   Addr entry = find_symbol(&visit->code, ATTACH_ENTRY, NULL);
   visit->failure[0] = '\0';
   if (!entry) {
      HChar cause[512] = "dlopen has failed";
      Addr message = dlerror_at ? loan_call(visit->loan, dlerror_at, 0, 0, NULL, NULL) : 0;
      if (message)
         loan_read(visit->loan, message, cause, sizeof cause - 1);
      text_format(visit->failure, sizeof visit->failure, "it cannot load the recorder: %s", cause);
   }
   return entry;
}

static Bool sees_file(const Target* target, const HChar* path)
{
   HChar inside[PATH_MAX + 8];
   text_format(inside, sizeof inside, "root%s", path);
   struct stat ours;
   struct stat theirs;
   return stat(path, &ours) == 0 && fstatat(target->folder, inside, &theirs, 0) == 0 &&
      ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static Bool copy_file(const HChar* path, Int to)
{
   Int from = open(path, O_RDONLY | O_CLOEXEC);
   ssize_t sent;
   while ((sent = sendfile(to, from, NULL, INT_MAX / 2)) > 0)
      continue;
   close(from);
   return sent == 0;
}

// For a process that cannot open our file, as another user or in a container.
static Addr load_from_memory(Visit* visit, const HChar* library)
{
   Addr name = pass_text(visit, "libmemlab.so");
   long theirs = loan_system_call(visit->loan, SYS_memfd_create, name, MFD_CLOEXEC | MEMFD_MAY_EXECUTE);
   if (theirs == -EINVAL)
      theirs = loan_system_call(visit->loan, SYS_memfd_create, name, MFD_CLOEXEC);
   if (theirs < 0) {
      text_format(visit->failure, sizeof visit->failure,
         "it can neither open %s nor make a file in memory: %s", library, strerror((Int)-theirs));
      return 0;
   }
   Int ours = take_descriptor(visit, (Int)theirs);
   // The loader knows a library by this name from now on, so it must be one that the program will not use.
   HChar path[64];
   text_format(path, sizeof path, "/proc/self/./fd/./%ld", theirs);
   Addr entry = 0;
   if (copy_file(library, ours))
      entry = load(visit, path);
   else
      text_format(visit->failure, sizeof visit->failure, "cannot pass it %s: %s", library, strerror(errno));
   close(ours);
   loan_system_call(visit->loan, SYS_close, theirs, 0);
   return entry;
}

static void take_socket(long number, long result, const UWord* arguments, void* context)
{
   Visit* visit = context;
   Int pair[2];
   if (number == SYS_socketpair && result == 0 && visit->socket < 0 &&
      loan_read(visit->loan, arguments[3], pair, sizeof pair))
      visit->socket = take_descriptor(visit, pair[1]);
}

static void start_recorder(Visit* visit, Addr entry, AttachRequest* request)
{
   Addr place = loan_scratch(visit->loan);
   loan_write(visit->loan, place, request, sizeof *request);
   loan_call(visit->loan, entry, place, 0, take_socket, visit);
   loan_read(
      visit->loan, place + offsetof(AttachRequest, refusal), visit->failure, sizeof request->refusal - 1);
}

Int attach_recorder(const Target* target, const HChar* library, const HChar* options)
{
   static AttachRequest request = {.refusal = "the recorder gave no answer"};
   _Static_assert(sizeof request <= SCRATCH_SIZE && PATH_MAX <= SCRATCH_SIZE, "both go into the scratch");
   if (text_format(request.options, sizeof request.options, "%s", options) < strlen(options))
      refuse("the options are longer than the limit of %zu bytes", sizeof request.options - 1);
   Visit visit = {target, .socket = -1};
   check_process(&visit);
   Int turn = target_await_turn(target);
   read_code(target, &visit.code);

   borrow_thread(&visit, &request);
   Addr entry = find_symbol(&visit.code, ATTACH_ENTRY, NULL);
   if (!entry && sees_file(target, library))
      entry = load(&visit, library);
   if (!entry)
      entry = load_from_memory(&visit, library);
   if (entry)
      start_recorder(&visit, entry, &request);
   loan_end(visit.loan);
   tracing_end();
   close(turn);

   if (visit.failure[0])
      refuse("cannot attach to process %d: %s", target->pid, visit.failure);
   return visit.socket;
}

#else

Int attach_recorder(const Target* target, const HChar* library, const HChar* options)
{
   refuse(
      "memlab attaches on amd64 only; use 'memlab inspect', or start the program with 'memlab run --native'");
}

#endif
