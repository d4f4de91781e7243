// SPDX-License-Identifier: GPL-2.0-or-later
// The companion's end of the socket: the commands that call it, and our own processes that ask for links.

#pragma once

#include "common/checkpoints/remote.h"
#include "native/lifetime/lifetime.h"

// On a thread of the program, so that a caller finds the program's pid on the socket.
void callers_listen(void);
void callers_stop_listening(void);
void callers_attach(const Attachment* given);
void callers_visit_descriptors(DescriptorVisitor visit, void* context);

// Whether the companion is writing a quick profile, for which no thread must wait.
Bool callers_keep_us_busy(void);

// The rest is for the companion.
void callers_start_serving(void);

// Answers what needs no snapshot, and queues the other requests.
void callers_poll(Bool is_leaving);

// The oldest in the queue whose caller still waits. Give it back with its answer.
Bool callers_next(Request* request);
void callers_answer(Request* request, const Checkpoint* taken);

// Whether `memlab attach` has asked to stop, or has died.
Bool callers_want_stop(void);

// Its file for the last report, or a negative number. The caller takes it over.
Int callers_take_last_file(void);

void callers_take_leave(Bool is_program_gone);
