// SPDX-License-Identifier: GPL-2.0-or-later
// Reads how much memory is left, on the machine and in cgroups of both versions.

#include "inspector/copying/room.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "core/support/quantity.h"
#include "image/sources/proc_files.h"
#include "inspector/target/refusal.h"

#define UNLIMITED (~0ULL)

// The analyser and the report need this much whatever the size of the heap.
enum { FIXED_NEED = 96 << 20 };

// For the search and the holders, once the blocks are listed.
enum { NEED_OF_BLOCK = 28 };

typedef struct {
   const HChar *marker, *mount; // the marker comes before the cgroup's path in /proc/PID/cgroup
   const HChar *limit, *usage, *cache;
} CgroupVersion;

static const CgroupVersion versions[] = {
   {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
      "total_inactive_file "},
   {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file "},
   // Above this limit the kernel slows the whole cgroup down.
   {"0::", "/sys/fs/cgroup", "memory.high", "memory.current", "inactive_file "},
};

static ULong read_number(const HChar* folder, const HChar* name, const HChar* key)
{
   HChar path[PATH_MAX];
   text_format(path, sizeof path, "%s/%s", folder, name);
   HChar* text = proc_read(AT_FDCWD, path, NULL);
   ULong number = proc_number_field(text, key);
   host_free(text);
   return number;
}

// A container may see its own cgroup as the root, so a folder that does not exist is no error.
static ULong room_along_path(const CgroupVersion* version, const HChar* path)
{
   HChar folder[PATH_MAX];
   text_format(folder, sizeof folder, "%s%.*s", version->mount, (Int)strcspn(path, "\n"), path);
   ULong room = UNLIMITED;
   for (; strlen(folder) >= strlen(version->mount); *strrchr(folder, '/') = '\0') {
      ULong limit = read_number(folder, version->limit, "");
      ULong usage = read_number(folder, version->usage, "");
      ULong cache = read_number(folder, "memory.stat", version->cache);
      usage -= MIN_OF(usage, cache);
      if (limit)
         room = MIN_OF(room, limit - MIN_OF(limit, usage));
   }
   return room;
}

static ULong room_in_cgroups(Int folder, const HChar* name)
{
   HChar* memberships = proc_read(folder, name, NULL);
   ULong room = UNLIMITED;
   for (SizeT i = 0; memberships && i < COUNT_OF(versions); i++) {
      const HChar* line = strstr(memberships, versions[i].marker);
      ULong here = line ? room_along_path(&versions[i], line + strlen(versions[i].marker)) : UNLIMITED;
      room = MIN_OF(room, here);
   }
   host_free(memberships);
   return room;
}

static ULong room_on_machine(void)
{
   ULong kibibytes = read_number("/proc", "meminfo", "MemAvailable:");
   return kibibytes ? kibibytes * 1024 : UNLIMITED;
}

ULong room_left(void)
{
   ULong in_cgroups = room_in_cgroups(AT_FDCWD, "/proc/self/cgroup");
   ULong on_machine = room_on_machine();
   return MIN_OF(in_cgroups, on_machine);
}

void room_yield_to_others(void)
{
   Int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
   if (file >= 0 && write(file, "1000", 4) < 0)
      remark("the kernel may end another process before memlab if memory runs out");
   close(file);
}

static void check(const Target* target, ULong need, ULong room, const HChar* place, const HChar* remedy)
{
   if (need > room)
      refuse("inspecting process %d would take about %s of memory, and %s has only %s to spare. %s",
         target->pid, quantity_size_text(need).text, place, quantity_size_text(room).text, remedy);
}

void room_check(const Target* target, const Survey* survey)
{
   ULong need = survey->bytes_in_pause + survey->bytes_in_pause / 2 + FIXED_NEED;
   check(target, need + survey->bytes_in_swap, room_on_machine(), "the machine",
      "Write a core file with gcore, and inspect that");
   check(target, need, room_in_cgroups(AT_FDCWD, "/proc/self/cgroup"), "memlab's cgroup",
      "Run memlab outside that container or service, or inspect a core file");
   check(target, survey->bytes_in_swap, room_in_cgroups(target->folder, "cgroup"), "its cgroup",
      "Reading its pages would bring them back from swap; raise its limit first");
}

void room_check_blocks(SizeT n_blocks)
{
   ULong need = (ULong)n_blocks * NEED_OF_BLOCK;
   ULong room = room_left();
   if (need > room)
      refuse(
         "the analysis of %s blocks would take %s more memory, and only %s is to spare. Inspect a core file "
         "on another machine",
         GROUPED(n_blocks), quantity_size_text(need).text, quantity_size_text(room).text);
}
