// SPDX-License-Identifier: GPL-2.0-or-later
// Carries the events of --event-log from the hooks to the companion, which has the file. The log has one
// order for all threads, so here they do share a lock.

#pragma once

#include "common/events/lines.h"

// A block whose `start` is 0 is absent.
typedef struct {
   LoggedBlock old, block;
   UInt thread;
   ULong ms;
} Event;

// Before anything is recorded. A thread calls `on_backlog` after it has left the hook, if many events wait.
void event_queue_start(void (*on_backlog)(void));

// Drops what waits, and queues nothing more.
void event_queue_stop(void);

// Between these, no other thread queues anything. A realloc needs that: it frees its old block, which another
// thread may then get, before it knows its new one.
void event_queue_hold(void);
void event_queue_release(void);

// In a hook. Either may be NULL. It leaves out the blocks that the log does not show.
void event_queue_add(const LoggedBlock* old, const LoggedBlock* block);

void event_queue_relieve(void); // calls `on_backlog`

// For one reader at a time, who never makes a thread wait.
void event_queue_drain(void (*write)(const Event* event));

SizeT event_queue_length(void);

void event_queue_in_forked_child(void);
