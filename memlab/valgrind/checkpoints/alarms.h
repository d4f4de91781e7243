// SPDX-License-Identifier: GPL-2.0-or-later
// Calls back when the heap has passed a size, at the first point after that where a leak search is safe.

#pragma once

#include "platform/host.h"

typedef struct {
   void (*ring)(ThreadId tid);
   Bool counts_ignored; // the blocks that the heap profile leaves out count too
   ULong above;
} Alarm;

#define ALARM_OFF (~0ULL)

// The alarm rings once, when more than so many bytes of the main heap are live. It must last for the run.
void alarm_set(Alarm* alarm, ULong above);

// The live bytes as this alarm counts them.
ULong alarm_level(const Alarm* alarm);

Bool alarms_are_due(void);

// Between blocks.
void alarms_ring(ThreadId tid);
