// SPDX-License-Identifier: GPL-2.0-or-later
// How much more memory the process may take before the kernel kills something.

#include "native/snapshots/headroom.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/system/calls.h"
#include "image/sources/proc_files.h"
#include "native/snapshots/identity.h"

enum { MOST_LIMITS = 3, MARGIN_PARTS = 16, SMALLEST_MARGIN = 4 << 20, LARGEST_MARGIN = 256 << 20 };
enum { LIMIT, USAGE, STATISTICS, N_GROUP_FILES };

#define NO_LIMIT (1ULL << 60)

typedef struct {
   const HChar* line; // what comes before the group's path in /proc/self/cgroup
   const HChar* mount;
   const HChar* files[N_GROUP_FILES];
   const HChar* caches[2]; // the statistics of what the kernel can drop
} Hierarchy;

static const Hierarchy hierarchies[] = {
   {":memory:", "/sys/fs/cgroup/memory", {"memory.limit_in_bytes", "memory.usage_in_bytes", "memory.stat"},
      {"total_inactive_file ", "total_active_file "}},
   {"0::", "/sys/fs/cgroup", {"memory.max", "memory.current", "memory.stat"},
      {"inactive_file ", "active_file "}},
};

static const Hierarchy* hierarchy;
static Int groups[MOST_LIMITS][N_GROUP_FILES] = {
   [0 ... MOST_LIMITS - 1] = {NO_DESCRIPTOR, NO_DESCRIPTOR, NO_DESCRIPTOR}};

static const HChar* read_anew(Int fd, HChar* text, SizeT capacity)
{
   SYSTEM_CALL(lseek, fd, 0, SEEK_SET);
   long length = SYSTEM_CALL(read, fd, text, capacity - 1);
   text[MAX_OF(length, 0)] = '\0';
   return text;
}

static ULong read_bytes(Int fd)
{
   HChar text[32];
   const HChar* at = read_anew(fd, text, sizeof text);
   return is_digit(*at) ? proc_number(&at, 10) : NO_LIMIT;
}

// Gives whether the group has a limit.
static Bool open_group(const HChar* folder, Int* files)
{
   Int fd = (Int)descriptor_open(AT_FDCWD, folder, O_PATH);
   for (UInt i = 0; i < N_GROUP_FILES; i++)
      files[i] = (Int)descriptor_open(fd, hierarchy->files[i], O_RDONLY);
   descriptor_close(&fd);
   if (read_bytes(files[LIMIT]) < NO_LIMIT)
      return True;
   for (UInt i = 0; i < N_GROUP_FILES; i++)
      descriptor_close(&files[i]);
   return False;
}

static void close_one(Int* fd, void* unused)
{
   descriptor_close(fd);
}

// A container may have its own group mounted at the top, so a folder that is missing does not end the climb.
static void open_groups(const HChar* path)
{
   headroom_visit_descriptors(close_one, NULL);
   HChar folder[PATH_CAPACITY];
   text_format(folder, sizeof folder, "%s%.*s", hierarchy->mount, (Int)strcspn(path, "\n"), path);
   for (UInt n = 0; n < MOST_LIMITS && text_starts_with(folder, hierarchy->mount);
        *strrchr(folder, '/') = '\0')
      n += open_group(folder, groups[n]);
}

void headroom_find_limits(void)
{
   HChar* own = proc_read(identity.proc, "self/cgroup", NULL);
   for (UInt i = 0; own && i < COUNT_OF(hierarchies); i++) {
      const HChar* line = strstr(own, hierarchies[i].line);
      if (line && !file_status(AT_FDCWD, hierarchies[i].mount).error) {
         hierarchy = &hierarchies[i];
         open_groups(line + strlen(hierarchy->line));
      }
      if (line)
         break;
   }
   host_free(own);
}

static Long less_margin(Long free_bytes, ULong limit)
{
   return free_bytes - (Long)MIN_OF(MAX_OF(limit / MARGIN_PARTS, SMALLEST_MARGIN), LARGEST_MARGIN);
}

Long headroom_now(void)
{
   HChar text[4096];
   Long least = NO_LIMIT;
   if (descriptor_read_text(identity.proc, "meminfo", text, sizeof text) && proc_field(text, "MemAvailable:"))
      least = less_margin(
         (Long)proc_number_field(text, "MemAvailable:") << 10, proc_number_field(text, "MemTotal:") << 10);
   for (UInt i = 0; i < MOST_LIMITS && groups[i][LIMIT] >= 0; i++) {
      ULong limit = read_bytes(groups[i][LIMIT]);
      ULong usage = read_bytes(groups[i][USAGE]);
      if (limit >= NO_LIMIT || usage >= NO_LIMIT)
         continue;
      read_anew(groups[i][STATISTICS], text, sizeof text);
      ULong cached =
         proc_number_field(text, hierarchy->caches[0]) + proc_number_field(text, hierarchy->caches[1]);
      least = MIN_OF(least, less_margin((Long)(limit + cached) - (Long)usage, limit));
   }
   return least;
}

void headroom_visit_descriptors(DescriptorVisitor visit, void* context)
{
   for (UInt i = 0; i < MOST_LIMITS; i++)
      for (UInt k = 0; k < N_GROUP_FILES; k++)
         visit(&groups[i][k], context);
}
