// SPDX-License-Identifier: GPL-2.0-or-later
// Compares what an inspection needs with the memory that is left.

#include "inspector/copying/room.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/support/quantity.h"
#include "image/sources/memory_limits.h"
#include "inspector/target/refusal.h"

// The analyser and the report need this much whatever the size of the heap.
enum { FIXED_NEED = 96 << 20 };

// For the search and the holders, once the blocks are listed.
enum { NEED_OF_BLOCK = 16 };

static ULong room_in_cgroups(Int folder, const HChar* name)
{
   MemoryLimits limits = NO_LIMITED_GROUPS;
   memory_limits_find(&limits, folder, name);
   Long least = NO_MEMORY_LIMIT;
   for (UInt i = 0; i < MOST_LIMITED_GROUPS; i++) {
      Long here = memory_room_in_group(&limits, i).free;
      least = MIN_OF(least, here);
   }
   memory_limits_close(&limits);
   return MAX_OF(least, 0);
}

static ULong room_on_machine(void)
{
   return memory_room_on_machine(AT_FDCWD, "/proc/meminfo").free;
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
