// SPDX-License-Identifier: GPL-2.0-or-later
// Numbers the spots, and finds the function and the line of an instruction.

#include "losses/spots.h"

#include "capture/objects.h"
#include "platform/internals.h"
#include "symbols/binaries.h"

TailCall spots_tail_calls[N_TAIL_CALLS];

static VECTOR(Spot*) spots;
static WordMap spots_by_ip[N_SPOT_KINDS];
static WordMap routines_by_ip;
static Routine no_routine;
static VECTOR(UChar) lines_by_site; // 0 until it is known, and then 1 more than the answer

static void forget_code(Addr start, Addr end)
{
   for (UInt kind = 0; kind < N_SPOT_KINDS; kind++)
      word_map_remove_range(&spots_by_ip[kind], start, end);
   word_map_remove_range(&routines_by_ip, start, end);
}

void spots_start(void)
{
   vector_push(&spots, NULL);
   objects_subscribe(NULL, forget_code);
}

Spot* spot_at(Addr ip, SpotKind kind)
{
   Spot** spot = (Spot**)word_map_slot(&spots_by_ip[kind], ip);
   if (!*spot) {
      *spot = host_alloc_forever(sizeof(Spot));
      **spot = (Spot){ip, spots.count, VG_(current_DiEpoch)().n, kind};
      vector_push(&spots, *spot);
   }
   return *spot;
}

const Spot* spot_numbered(UInt number)
{
   return spots.items[number];
}

static UInt line_at(Addr ip, const HChar** file)
{
   UInt line;
   return VG_(get_filename_linenum)(VG_(current_DiEpoch)(), ip, file, NULL, &line) ? line : 0;
}

static Routine* new_routine(Addr start)
{
   Routine routine = {start};
   routine.first_line = line_at(start, &routine.file);
   if (!routine.first_line)
      return &no_routine;
   // A cold part can start anywhere in the function.
   const HChar* name;
   routine.is_cold = VG_(get_fnname)(VG_(current_DiEpoch)(), start, &name) && VG_(strstr)(name, ".cold");
   if (routine.is_cold)
      routine.first_line = 1;
   Routine* kept = host_alloc_forever(sizeof routine);
   *kept = routine;
   return kept;
}

static Routine* find_routine(Addr ip)
{
   DiEpoch epoch = VG_(current_DiEpoch)();
   const Binary* binary = binary_of(VG_(find_DebugInfo)(epoch, ip));
   PtrdiffT offset;
   if (!binary || binary->is_runtime || !VG_(get_inst_offset_in_function)(epoch, ip, &offset))
      return &no_routine;
   Routine** known = (Routine**)word_map_slot(&routines_by_ip, ip - offset);
   if (!*known)
      *known = new_routine(ip - offset);
   return *known;
}

Routine* spots_routine_at(Addr ip)
{
   Routine* routine = (Routine*)word_map_get(&routines_by_ip, ip);
   if (UNLIKELY(!routine)) {
      routine = find_routine(ip);
      *word_map_slot(&routines_by_ip, ip) = (UWord)routine;
   }
   return routine == &no_routine ? NULL : routine;
}

Bool spots_stays_in_function(Addr target)
{
   const Routine* routine = spots_routine_at(target);
   return routine && (routine->is_cold || (target | 1) != (routine->start | 1));
}

// What is inlined is mostly defined in a header, or further up in the file.
UInt spots_own_line(const Routine* routine, Addr ip)
{
   const HChar* file;
   UInt line = line_at(ip, &file);
   return line >= routine->first_line && (file == routine->file || VG_STREQ(file, routine->file)) ? line : 0;
}

const Spot* spots_tail_call(Addr top, Addr caller_ip, Addr ip)
{
   const TailCall* call = &spots_tail_calls[(top - CPU_RETURN_POP) / sizeof(TailCall) % N_TAIL_CALLS];
   if (LIKELY(cpu_call_address(call->return_address) != caller_ip))
      return NULL;
   // An earlier call through a pointer may have left it.
   const Spot* spot = spots.items[call->spot];
   return spot && spot->target == (ip ? spots_routine_at(ip) : NULL) ? spot : NULL;
}

static NEVER_INLINE Bool find_lines(const Site* stack)
{
   Bool has_lines = False;
   for (UInt i = 0; i < stack->n_ips && !has_lines; i++)
      has_lines = spots_routine_at(stack->ips[i]) != NULL;
   while (lines_by_site.count <= stack->id)
      vector_push(&lines_by_site, 0);
   lines_by_site.items[stack->id] = has_lines + 1;
   return has_lines;
}

Bool spots_stack_has_lines(const Site* stack)
{
   UChar known = stack->id < lines_by_site.count ? lines_by_site.items[stack->id] : 0;
   return LIKELY(known) ? known - 1 : find_lines(stack);
}
