// SPDX-License-Identifier: GPL-2.0-or-later
// Follows the table of descriptors. An epoll entry lasts until it is deleted, or until the last descriptor of
// either the watched file or the epoll instance is closed.

#include "kernel/descriptors.h"

#include "core/support/word_map.h"
#include "kernel/rings.h"

#include "pub_tool_vkiscnums.h"

enum { EPOLL_DELETE = 2, DUPLICATE = 0, DUPLICATE_CLOSE_ON_EXEC = 1030, ONLY_CLOSE_ON_EXEC = 4 };

typedef struct {
   struct File* epoll;
   UInt fd; // under which the file was added
   UWord data;
} Watch;

// An open file. It gets a record only once it is duplicated, or the kernel keeps something for it.
typedef struct File {
   UInt n_descriptors;
   UInt n_watched; // by this epoll instance, whose record stays until they are gone
   VECTOR(Watch) watches;
   UWord notice;
   Int notice_signal;
   struct Ring* ring;
} File;

static WordMap files; // by descriptor plus 1
static Bool has_notices;

static File* find(UInt fd)
{
   return fd + 1 ? (File*)word_map_get(&files, fd + 1) : NULL;
}

static File* file_of(UInt fd)
{
   File* file = find(fd);
   if (!file) {
      file = VG_(calloc)("memlab.file", 1, sizeof(File));
      file->n_descriptors = 1;
      *word_map_slot(&files, fd + 1) = (UWord)file;
   }
   return file;
}

static void free_if_unused(File* file)
{
   if (file->n_descriptors == 0 && file->n_watched == 0)
      VG_(free)(file);
}

static void remove_watch(File* file, SizeT index)
{
   File* epoll = file->watches.items[index].epoll;
   file->watches.items[index] = file->watches.items[--file->watches.count];
   epoll->n_watched--;
   free_if_unused(epoll);
}

static void close_descriptor(UInt fd)
{
   File* file = find(fd);
   if (!file)
      return;
   word_map_remove(&files, fd + 1);
   file->notice = 0;
   if (--file->n_descriptors > 0)
      return;
   while (file->watches.count > 0)
      remove_watch(file, 0);
   vector_free(&file->watches);
   if (file->ring)
      rings_end(file->ring);
   free_if_unused(file);
}

static void close_descriptors(UInt first, UInt last)
{
   VECTOR(UInt) open = {0};
   for (SizeT i = 0; i < files.capacity; i++)
      if (files.entries[i].key > first && files.entries[i].key - 1 <= last)
         vector_push(&open, files.entries[i].key - 1);
   vector_for_each (fd, &open)
      close_descriptor(*fd);
   vector_free(&open);
}

static void duplicate(UInt from, UInt to)
{
   if (from == to)
      return;
   close_descriptor(to);
   File* file = file_of(from);
   file->n_descriptors++;
   *word_map_slot(&files, to + 1) = (UWord)file;
}

static void control_epoll(const UWord* arguments)
{
   File* epoll = file_of(arguments[0]);
   UInt fd = arguments[2];
   File* file = file_of(fd);
   for (SizeT i = file->watches.count; i-- > 0;) {
      const Watch* watch = &file->watches.items[i];
      if ((watch->epoll == epoll && watch->fd == fd) || watch->epoll->n_descriptors == 0)
         remove_watch(file, i);
   }
   struct vki_epoll_event event;
   if ((UInt)arguments[1] != EPOLL_DELETE && system_copy_if_readable(arguments[3], &event, sizeof event)) {
      vector_push(&file->watches, (Watch){epoll, fd, (UWord)event.data});
      epoll->n_watched++;
   }
}

static void set_notice(UInt fd, Addr argument)
{
   vki_sigevent_t event = {{0}};
   if (argument)
      system_copy_if_readable(argument, &event, sizeof event);
   File* file = file_of(fd);
   file->notice = (UWord)event.sigev_value.sival_ptr;
   file->notice_signal = event.sigev_signo;
   has_notices = True;
}

void descriptors_after_syscall(UInt number, const UWord* arguments, UWord result)
{
   switch (number) {
   case __NR_close:
      close_descriptor(arguments[0]);
      break;
   case __NR_close_range:
      if (!(arguments[2] & ONLY_CLOSE_ON_EXEC))
         close_descriptors(arguments[0], arguments[1]);
      break;
#ifdef __NR_dup2
   case __NR_dup2:
#endif
   case __NR_dup:
   case __NR_dup3:
      duplicate(arguments[0], result);
      break;
#if VG_WORDSIZE == 4
   case __NR_fcntl64:
#endif
   case __NR_fcntl:
      if ((UInt)arguments[1] == DUPLICATE || (UInt)arguments[1] == DUPLICATE_CLOSE_ON_EXEC)
         duplicate(arguments[0], result);
      break;
   case __NR_epoll_ctl:
      control_epoll(arguments);
      break;
   case __NR_mq_notify:
      set_notice(arguments[0], arguments[1]);
      break;
   default:
      break;
   }
}

void descriptors_set_ring(UInt fd, struct Ring* ring)
{
   close_descriptor(fd);
   file_of(fd)->ring = ring;
}

struct Ring* descriptors_ring(UInt fd)
{
   return find(fd) ? find(fd)->ring : NULL;
}

void descriptors_forget_notices(Int signal)
{
   for (SizeT i = 0; has_notices && i < files.capacity; i++) {
      File* file = (File*)files.entries[i].value;
      if (files.entries[i].key && (signal == ANY_SIGNAL || file->notice_signal == signal))
         file->notice = 0;
   }
}

void descriptors_for_each_held(HeldVisitor visit)
{
   for (SizeT i = 0; i < files.capacity; i++) {
      if (!files.entries[i].key)
         continue;
      const File* file = (const File*)files.entries[i].value;
      vector_for_each (watch, &file->watches)
         if (watch->epoll->n_descriptors > 0)
            visit(&(Keeper){HEURISTIC_KERNEL, "epoll data"}, watch->data);
      if (file->notice)
         visit(&(Keeper){HEURISTIC_KERNEL, "notices of message queues"}, file->notice);
   }
}
