// SPDX-License-Identifier: GPL-2.0-or-later
// What /proc tells of the program's threads. `process` is a descriptor of its folder there.

#pragma once

#include "native/halting/calls.h"

// The two differ if /proc belongs to an outer namespace, as after unshare.
typedef struct {
   Int tid;    // as the program knows it
   Int listed; // as /proc does
} Task;

// False if they cannot be listed, or if the visitor gives False.
Bool tasks_visit(Int process, Bool (*visit)(Task task, void* context), void* context);

typedef enum {
   TASK_ALIVE,
   TASK_STOPPED,
   TASK_WITHOUT_CODE, // it has exited, or is a worker of the kernel such as io_uring's
} TaskState;

TaskState task_state(Int process, Task task, ThreadName* name);

Sighting task_sighting(Int process, Task task);

Bool task_has_our_signal_pending(Int process, Task task);
Bool tasks_handle_our_signal(Int process);
