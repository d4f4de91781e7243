// SPDX-License-Identifier: GPL-2.0-or-later
// Descriptors, and the system calls whose names or structures differ between CPUs.

#include "common/system/descriptors.h"

#include <asm/signal.h>
#include <asm/stat.h>
#include <linux/errno.h>
#include <linux/fcntl.h>

#include "common/system/calls.h"

enum { TYPE_BITS = 0170000, OPEN_FILES_LIMIT = 7, CLOSE_RANGE = 436 };

long descriptor_open(Int folder, const HChar* path, Int flags)
{
   return SYSTEM_CALL(openat, folder, path, flags | O_LARGEFILE | O_CLOEXEC, 0600);
}

long descriptor_control(Int fd, Int command, long argument)
{
#ifdef __NR_fcntl64
   return SYSTEM_CALL(fcntl64, fd, command, argument);
#else
   return SYSTEM_CALL(fcntl, fd, command, argument);
#endif
}

void descriptor_keep_on_exec(Int fd)
{
   descriptor_control(fd, F_SETFD, 0);
}

void descriptor_close(Int* fd)
{
   if (*fd >= 0)
      SYSTEM_CALL(close, *fd);
   *fd = NO_DESCRIPTOR;
}

void descriptors_close_range(UInt first, UInt last)
{
   ULong limits[2] = {0};
   if (system_call(CLOSE_RANGE, (long)first, (long)last, 0, 0, 0, 0) < 0 &&
      SYSTEM_CALL(prlimit64, 0, OPEN_FILES_LIMIT, NULL, limits) == 0)
      for (ULong fd = first; fd <= last && fd < limits[0]; fd++)
         SYSTEM_CALL(close, fd);
}

void descriptors_close_all_but(const Int* kept, SizeT count)
{
   for (UInt first = 0, next = 0; next != ~0U; first = next + 1) {
      next = ~0U;
      for (SizeT i = 0; i < count; i++)
         if (kept[i] >= 0 && (UInt)kept[i] >= first)
            next = MIN_OF(next, (UInt)kept[i]);
      if (next > first)
         descriptors_close_range(first, next - 1);
   }
}

// Gives the type that the kernel leaves in the request, which after F_OFD_GETLK is that of a rival's lock.
static Int request_lock(Int fd, Int command, Int type, ULong position)
{
   struct flock64 lock = {.l_type = (short)type, .l_start = (Long)position, .l_len = 1};
   return descriptor_control(fd, command, (long)&lock) < 0 ? F_UNLCK : lock.l_type;
}

// A folder cannot be opened for writing, so only shared locks can be set on it. Each contender sets one and
// then looks for others. Two that come at the same instant both step back, and try again at different times.
Bool descriptor_lock_byte(Int fd, ULong position)
{
   while (request_lock(fd, F_OFD_GETLK, F_WRLCK, position) == F_UNLCK) {
      request_lock(fd, F_OFD_SETLK, F_RDLCK, position);
      if (request_lock(fd, F_OFD_GETLK, F_WRLCK, position) == F_UNLCK)
         return True;
      request_lock(fd, F_OFD_SETLK, F_UNLCK, position);
      kernel_sleep_us(kernel_time_us() % 1000000 * 7919 % 2000);
   }
   return False;
}

UInt descriptor_write(Int fd, const void* bytes, SizeT length)
{
   for (SizeT done = 0; done < length;) {
      long written = SYSTEM_CALL(write, fd, (const HChar*)bytes + done, length - done);
      // The program must not die of our file.
      if (written == -EPIPE || written == -EFBIG)
         kernel_drop_pending_signal(written == -EPIPE ? SIGPIPE : SIGXFSZ);
      if (written > 0)
         done += written;
      else if (written != -EINTR)
         return written ? -written : EIO;
   }
   return 0;
}

Bool descriptor_read_text(Int folder, const HChar* path, HChar* text, SizeT capacity)
{
   Int fd = (Int)descriptor_open(folder, path, O_RDONLY);
   SizeT length = 0;
   for (long more = fd >= 0; more > 0; length += MAX_OF(more, 0))
      more = SYSTEM_CALL(read, fd, text + length, capacity - 1 - length);
   descriptor_close(&fd);
   text[length] = '\0';
   return length > 0;
}

FileStatus file_status(Int fd, const HChar* path)
{
   if (fd == NO_DESCRIPTOR)
      return (FileStatus){EBADF};
#ifdef __NR_fstatat64
   struct stat64 status = {0};
   long result = SYSTEM_CALL(fstatat64, fd, path, &status, *path ? 0 : AT_EMPTY_PATH);
#else
   struct stat status = {0};
   long result = SYSTEM_CALL(newfstatat, fd, path, &status, *path ? 0 : AT_EMPTY_PATH);
#endif
   return (FileStatus){-result, status.st_mode & TYPE_BITS, status.st_uid, status.st_dev, status.st_ino};
}

Bool kernel_forbids_mincore;

long kernel_mincore(Addr start, SizeT length, UChar* states)
{
   return kernel_forbids_mincore ? -ENOSYS : SYSTEM_CALL(mincore, start, length, states);
}

UInt kernel_effective_user(void)
{
#ifdef __NR_geteuid32
   return SYSTEM_CALL(geteuid32);
#else
   return SYSTEM_CALL(geteuid);
#endif
}

ULong kernel_time_us(void)
{
   UWord now[2] = {0};
   SYSTEM_CALL(gettimeofday, now);
   return now[0] * 1000000ULL + now[1];
}

void kernel_sleep_us(ULong microseconds)
{
   UWord time[] = {microseconds / 1000000, microseconds % 1000000 * 1000};
   SYSTEM_CALL(nanosleep, time);
}

void kernel_block_all_signals(void)
{
   ULong all = ~0ULL;
   SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
}

void kernel_drop_pending_signal(Int signal)
{
   ULong only = 1ULL << (signal - 1);
   UWord at_once[2] = {0};
   SYSTEM_CALL(rt_sigtimedwait, &only, NULL, at_once, sizeof only);
}

const HChar* kernel_error_text(UInt error)
{
   static const HChar* const texts[] = {[EPERM] = "Operation not permitted",
      [ENOENT] = "No such file or directory",
      [EIO] = "Input/output error",
      [ENXIO] = "No such device or address",
      [EBADF] = "Bad file descriptor",
      [EAGAIN] = "Resource temporarily unavailable",
      [ENOMEM] = "Cannot allocate memory",
      [EACCES] = "Permission denied",
      [EBUSY] = "Device or resource busy",
      [EEXIST] = "File exists",
      [ENODEV] = "No such device",
      [ENOTDIR] = "Not a directory",
      [EISDIR] = "Is a directory",
      [EINVAL] = "Invalid argument",
      [ENFILE] = "Too many open files in system",
      [EMFILE] = "Too many open files",
      [ETXTBSY] = "Text file busy",
      [EFBIG] = "File too large",
      [ENOSPC] = "No space left on device",
      [EROFS] = "Read-only file system",
      [EPIPE] = "Broken pipe",
      [ENAMETOOLONG] = "File name too long",
      [ELOOP] = "Too many levels of symbolic links",
      [ESTALE] = "Stale file handle",
      [EDQUOT] = "Disk quota exceeded"};
   return error < COUNT_OF(texts) && texts[error] ? texts[error] : "Unusual error of the file system";
}
