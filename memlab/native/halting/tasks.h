// SPDX-License-Identifier: GPL-2.0-or-later
// What /proc tells of the program's threads. `process` is a descriptor of its folder there.

#pragma once

#include "native/halting/calls.h"

// False if they cannot be listed, or if the visitor gives False.
Bool tasks_visit(Int process, Bool (*visit)(Int tid, void* context), void* context);

typedef enum {
   TASK_ALIVE,
   TASK_STOPPED,
   TASK_WITHOUT_CODE, // it has exited, or is a worker of the kernel such as io_uring's
} TaskState;

TaskState task_state(Int process, Int tid, ThreadName* name);

Sighting task_sighting(Int process, Int tid);

// Whether our signal is in one of the sets in its status, such as "SigPnd".
Bool task_has_our_signal(Int process, Int tid, const HChar* set);
