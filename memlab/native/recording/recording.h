// SPDX-License-Identifier: GPL-2.0-or-later
// Starts, stops and reads the recording of this process. The hooks keep it up to date.

#pragma once

#include "image/model/live_blocks.h"
#include "native/recording/reader.h"

// Follows `options` and `native_options`, and calls stacks_start. The tables begin in private memory. False
// if there is no memory for them.
Bool recording_start(void);

// From now on the hooks pass straight through. The tables can still be read.
void recording_stop(void);

// After a stop, gives the memory back so that another recording can start. No thread may be in a hook.
void recording_discard(void);

// Moves the counters, stacks and objects into a new file, where they outlast the process. No other thread may
// be in a hook. The descriptor is not needed afterwards. The file is sparse, and nobody may ever shorten it.
// False if it has no room, and the tables then stay where they are.
Bool recording_move_to_file(Int fd);

// NOTES_BYTES of zeros that move with the tables, for the caller's own use.
void* recording_notes(void);

// The first of these takes the lock of image/runtime, and the others release it. The thread counts as being
// in a hook meanwhile, so call hooks_leave after the second and the third. The child's tables are private,
// and its sites are inherited.
//
// No handler of the program's may run between them, as it could wait for a thread that waits for our locks.
// Leave out the first if the child is not to be recorded.
void recording_before_fork(void);
void recording_after_fork_in_parent(void);
void recording_after_fork_in_child(void);

// A copy of the counters, in private memory. A snapshot needs one from before its fork. While threads run,
// the copy is of no single instant.
typedef struct RecordingCopy RecordingCopy;

RecordingCopy* recording_copy(void); // NULL if there is no memory
void recording_copy_free(RecordingCopy* copy);

// As records_read, with the timeline and the present time. The copy must outlast the records.
void recording_copy_read(const RecordingCopy* copy, Records* records);

// In a snapshot, or while all threads are halted. `records` must be of the same instant. This also adds the
// blocks of the heap `mmap` to its table.
void recording_list_blocks(Records* records, LiveBlocks* live);

// NULL, or a sentence that says why blocks are missing from the recording. No block may then be called lost.
const HChar* recording_gap(void);

// For memlab.h. It gives the earlier setting.
Bool recording_set_profiling(Bool is_on);

typedef struct {
   Amount live, peak, allocated;
} RecordedTotals;

RecordedTotals recording_totals(void);

typedef enum {
   ALARM_OF_PROFILE, // watches the live bytes of the profile
   ALARM_OF_ALL,     // counts ignored blocks too
   N_ALARMS
} AlarmKind;

#define NO_ALARM (~0ULL)

// Once more than `above` bytes are live, the alarm turns itself off, and the thread that allocated calls
// `ring` after it has left the hook.
void recording_set_alarm(AlarmKind kind, ULong above, void (*ring)(AlarmKind kind));
ULong recording_alarm_level(AlarmKind kind); // the bytes that it watches, now
