// SPDX-License-Identifier: GPL-2.0-or-later
// The memory of the tables of layout.h: private at first, and a file's once there is one. Records keep their
// addresses throughout.

#pragma once

#include "native/recording/state.h"

Bool store_start(void); // sets `recorder.header`
void store_free(void);

// Both need the lock. The record is zeroed but for its size and `record`, and counts once it is committed.
// NULL if there is no room, and the recording then has a gap.
void* store_take(Record record, SizeT bytes);
void store_commit(void);

// The first record if `after` is 0. It needs no lock. Gives NULL at the end.
Record* store_next(SizeT* after);

#define store_for_each(record) \
   for (SizeT after_##record = 0; ((record) = store_next(&after_##record)) != NULL;)

SizeT store_used(void);
void store_copy(void* into, SizeT used);

Bool store_move_to_file(Int fd);
Bool store_is_in_file(void);

// For a forked child: leaves the parent's file, and goes on in private memory from that copy.
Bool store_leave_file(const UChar* copy, SizeT used);
