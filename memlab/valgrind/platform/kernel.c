// SPDX-License-Identifier: GPL-2.0-or-later
// System calls that memlab makes for itself, and the descriptors that it keeps from the program.

#include "platform/kernel.h"

#include "platform/internals_process.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"

// scripts/memlab/running/log.py knows how many there are.
enum { N_OWN_DESCRIPTORS = 12 };

enum { DUPLICATE_CLOSED_ON_EXEC = 1030, TEST_LOCK = 36, SET_LOCK = 37 };
typedef enum { LOCK_SHARED, LOCK_ALONE, LOCK_NONE } LockType;

#if VG_WORDSIZE == 4
#define CONTROL(...) KERNEL(fcntl64, __VA_ARGS__)
#else
#define CONTROL(...) KERNEL(fcntl, __VA_ARGS__)
#endif

Word kernel_call(UWord number, UWord a, UWord b, UWord c, UWord d, UWord e, UWord f)
{
   SysRes result = VG_(do_syscall)(number, a, b, c, d, e, f, 0, 0);
   return sr_isError(result) ? -(Word)sr_Err(result) : (Word)sr_Res(result);
}

void kernel_sleep_us(ULong microseconds)
{
   struct vki_timespec time = {(Word)(microseconds / 1000000), (Word)(microseconds % 1000000 * 1000)};
   KERNEL(nanosleep, &time);
}

// As Valgrind does for its own: raise the real limit if that is allowed, or else lower the program's.
void descriptors_reserve(void)
{
   struct vki_rlimit limit;
   if (VG_(getrlimit)(VKI_RLIMIT_NOFILE, &limit) < 0)
      return;
   limit.rlim_cur += N_OWN_DESCRIPTORS;
   if (VG_(setrlimit)(VKI_RLIMIT_NOFILE, &limit) < 0 && VG_(fd_hard_limit) > 2 * N_OWN_DESCRIPTORS) {
      VG_(fd_hard_limit) -= N_OWN_DESCRIPTORS;
      VG_(fd_soft_limit) -= N_OWN_DESCRIPTORS;
   }
}

Int descriptor_hide(Word fd)
{
   if (fd < 0)
      return (Int)fd;
   Word hidden = CONTROL(fd, DUPLICATE_CLOSED_ON_EXEC, VG_(fd_hard_limit));
   VG_(close)((Int)fd);
   return (Int)hidden;
}

void descriptor_keep_on_exec(Int fd)
{
   CONTROL(fd, VKI_F_SETFD, 0);
}

void descriptor_close(Int* fd)
{
   if (*fd >= 0)
      VG_(close)(*fd);
   *fd = NO_DESCRIPTOR;
}

// Gives the type that the kernel leaves in the request, which after TEST_LOCK is that of a rival's lock.
static LockType request_lock(Int fd, Int command, LockType type, ULong position)
{
   struct {
      Short type, whence;
      Long start, length;
      Int pid;
   } lock = {(Short)type, VKI_SEEK_SET, (Long)position, 1};
   return CONTROL(fd, command, &lock) < 0 ? LOCK_NONE : (LockType)lock.type;
}

// A folder cannot be opened for writing, so only shared locks can be set on it. Each contender sets one and
// then looks for others. Two that come at the same instant both step back, and try again at different times.
Bool descriptor_lock_byte(Int fd, ULong position)
{
   while (request_lock(fd, TEST_LOCK, LOCK_ALONE, position) == LOCK_NONE) {
      request_lock(fd, SET_LOCK, LOCK_SHARED, position);
      if (request_lock(fd, TEST_LOCK, LOCK_ALONE, position) == LOCK_NONE)
         return True;
      request_lock(fd, SET_LOCK, LOCK_NONE, position);
      struct vki_timeval now;
      VG_(gettimeofday)(&now, NULL);
      kernel_sleep_us(now.tv_usec * 7919ULL % 2000);
   }
   return False;
}

void descriptors_close_range(UInt first, UInt last)
{
   struct vki_rlimit limit = {0};
   if (KERNEL(close_range, first, last) < 0 && VG_(getrlimit)(VKI_RLIMIT_NOFILE, &limit) == 0)
      for (UWord fd = first; fd <= last && fd < limit.rlim_cur; fd++)
         KERNEL(close, fd);
}
