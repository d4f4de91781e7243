// SPDX-License-Identifier: GPL-2.0-or-later
// Reads /proc/meminfo, and the files of the cgroups that have a limit on memory.

#include "image/sources/memory_limits.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <unistd.h>

#include "common/system/calls.h"
#include "image/sources/proc_files.h"

typedef struct Hierarchy {
   const HChar* line; // what comes before the group's path in /proc/PID/cgroup
   const HChar* mount;
   const HChar* files[N_GROUP_FILES];
   const HChar* caches[2];   // the statistics of what the kernel can drop
   const HChar* lower_limit; // above it the kernel slows the whole group down
} Hierarchy;

static const Hierarchy hierarchies[] = {
   {":memory:", "/sys/fs/cgroup/memory", {"memory.limit_in_bytes", "memory.usage_in_bytes", "memory.stat"},
      {"total_inactive_file ", "total_active_file "}},
   {"0::", "/sys/fs/cgroup", {"memory.max", "memory.current", "memory.stat"},
      {"inactive_file ", "active_file "}, "memory.high"},
};

static const MemoryRoom unlimited = {NO_MEMORY_LIMIT, NO_MEMORY_LIMIT};

static const HChar* read_anew(Int fd, HChar* text, SizeT capacity)
{
   SYSTEM_CALL(lseek, fd, 0, SEEK_SET);
   long length = SYSTEM_CALL(read, fd, text, capacity - 1);
   text[MAX_OF(length, 0)] = '\0';
   return text;
}

static Long read_bytes(Int fd)
{
   HChar text[32];
   const HChar* at = read_anew(fd, text, sizeof text);
   return is_digit(*at) ? (Long)proc_number(&at, 10) : NO_MEMORY_LIMIT;
}

static void close_group(Int* files)
{
   for (UInt i = 0; i < N_GROUP_FILES; i++)
      descriptor_close(&files[i]);
}

static void prefer_lower_limit(Int folder, const HChar* name, Int* limit)
{
   Int other = (Int)descriptor_open(folder, name, O_RDONLY);
   Bool is_lower = read_bytes(other) < read_bytes(*limit);
   descriptor_close(is_lower ? limit : &other);
   if (is_lower)
      *limit = other;
}

// Gives whether the group has a limit.
static Bool open_group(const Hierarchy* hierarchy, const HChar* path, Int* files)
{
   Int folder = (Int)descriptor_open(AT_FDCWD, path, O_PATH);
   for (UInt i = 0; i < N_GROUP_FILES; i++)
      files[i] = (Int)descriptor_open(folder, hierarchy->files[i], O_RDONLY);
   if (hierarchy->lower_limit)
      prefer_lower_limit(folder, hierarchy->lower_limit, &files[GROUP_LIMIT]);
   descriptor_close(&folder);
   if (read_bytes(files[GROUP_LIMIT]) < NO_MEMORY_LIMIT)
      return True;
   close_group(files);
   return False;
}

void memory_limits_close(MemoryLimits* limits)
{
   for (UInt i = 0; i < MOST_LIMITED_GROUPS; i++)
      close_group(limits->groups[i]);
}

// A container may have its own group mounted at the top, so a folder that is missing does not end the climb.
static void open_groups(MemoryLimits* limits, const Hierarchy* hierarchy, const HChar* path)
{
   memory_limits_close(limits);
   limits->hierarchy = hierarchy;
   HChar folder[PATH_MAX];
   text_format(folder, sizeof folder, "%s%.*s", hierarchy->mount, (Int)strcspn(path, "\n"), path);
   for (UInt n = 0; n < MOST_LIMITED_GROUPS && text_starts_with(folder, hierarchy->mount);
        *strrchr(folder, '/') = '\0')
      n += open_group(hierarchy, folder, limits->groups[n]);
}

void memory_limits_find(MemoryLimits* limits, Int folder, const HChar* name)
{
   HChar* memberships = proc_read(folder, name, NULL);
   const HChar* line = NULL;
   for (UInt i = 0; memberships && !line && i < COUNT_OF(hierarchies); i++) {
      line = strstr(memberships, hierarchies[i].line);
      if (line && !file_status(AT_FDCWD, hierarchies[i].mount).error)
         open_groups(limits, &hierarchies[i], line + strlen(hierarchies[i].line));
   }
   host_free(memberships);
}

MemoryRoom memory_room_in_group(const MemoryLimits* limits, UInt index)
{
   const Int* files = limits->groups[index];
   if (files[GROUP_LIMIT] < 0)
      return unlimited;
   Long size = read_bytes(files[GROUP_LIMIT]);
   Long usage = read_bytes(files[GROUP_USAGE]);
   if (size >= NO_MEMORY_LIMIT || usage >= NO_MEMORY_LIMIT)
      return unlimited;
   HChar text[4096];
   read_anew(files[GROUP_STATISTICS], text, sizeof text);
   const HChar* const* caches = limits->hierarchy->caches;
   Long cached = (Long)(proc_number_field(text, caches[0]) + proc_number_field(text, caches[1]));
   return (MemoryRoom){size, size + cached - usage};
}

MemoryRoom memory_room_on_machine(Int folder, const HChar* meminfo)
{
   HChar text[4096];
   if (!descriptor_read_text(folder, meminfo, text, sizeof text) || !proc_field(text, "MemAvailable:"))
      return unlimited;
   return (MemoryRoom){
      (Long)proc_number_field(text, "MemTotal:") << 10, (Long)proc_number_field(text, "MemAvailable:") << 10};
}
