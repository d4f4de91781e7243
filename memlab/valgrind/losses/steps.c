// SPDX-License-Identifier: GPL-2.0-or-later
// An instruction may be translated several times, and its step has the targets of all of them.

#include "losses/steps.h"

#include "capture/objects.h"
#include "core/support/word_map.h"
#include "platform/registers.h"

static WordMap steps_by_ip;
static WordMap calls_by_address;

static void forget_code(Addr start, Addr end)
{
   word_map_remove_range(&steps_by_ip, start, end);
   word_map_remove_range(&calls_by_address, start, end);
}

void steps_start(void)
{
   objects_subscribe(NULL, forget_code);
}

CodeStep* steps_note(Addr ip, UInt length)
{
   CodeStep** step = (CodeStep**)word_map_slot(&steps_by_ip, ip);
   if (!*step) {
      *step = host_alloc_forever(sizeof(CodeStep));
      **step = (CodeStep){.length = length};
   }
   return *step;
}

void steps_add_target(CodeStep* step, Addr target)
{
   Addr* place = &step->targets[step->targets[0] && step->targets[0] != target];
   if (*place && *place != target)
      step->kind = STEP_UNKNOWN;
   *place = target;
}

void steps_note_call(CodeStep* step, Addr ip)
{
   step->kind = STEP_CALL;
   *word_map_slot(&calls_by_address, cpu_call_address(ip + step->length)) = ip;
}

const CodeStep* step_at(Addr ip)
{
   return (const CodeStep*)word_map_get(&steps_by_ip, ip);
}

Addr steps_call_at(Addr address)
{
   return word_map_get(&calls_by_address, address);
}
