// SPDX-License-Identifier: GPL-2.0-or-later
// NAME.live has the recorder's counters while the process runs.

#include "native/lifetime/live_file.h"

#include "common/files/deputy.h"
#include "common/files/out_name.h"
#include "common/files/run_paths.h"
#include "common/options/options.h"
#include "native/lifetime/companion.h"
#include "native/recording/recording.h"
#include "native/snapshots/identity.h"
#include "native/snapshots/live_notes.h"
#include "native/snapshots/snapshot.h"
#include "native/snapshots/waiting.h"
#include "native/threads/threads.h"

// Most forked children have called exec by then.
enum { CHILDHOOD_MS = 50, RETRY_MS = 5000 };

static HChar* path;
static ULong due_ms = NEVER;

const HChar* live_file_path(void)
{
   return path;
}

static OutFile* open_draft(void)
{
   const HChar* profile = out_path(&options.profile_file);
   if (!profile || out_is_stream(profile))
      return NULL;
   HChar* name = path_append(text_copy(profile), LIVE_SUFFIX);
   OutFile* file = out_is_stream(name) ? NULL : out_try_open(name);
   host_free(name);
   return file;
}

static void make(Bool halts)
{
   due_ms = NEVER;
   OutFile* file = open_draft();
   if (!file)
      return;
   live_notes_write(recording_notes(), &process);
   if (halts && snapshot_halt_threads())
      due_ms = monotonic_ms() + RETRY_MS;
   Bool is_moved = due_ms == NEVER && recording_move_to_file(file->fd);
   snapshot_release_threads();
   if (is_moved)
      path = out_close_profile(file);
   else
      out_abandon(file);
}

// A library's constructor may have started a thread already.
void live_file_make(void)
{
   UInt next_number = threads_take_number();
   threads_return_number(next_number);
   if (next_number > 1)
      due_ms = 0;
   else
      make(False);
}

void live_file_make_later(void)
{
   path = NULL;
   due_ms = monotonic_ms() + CHILDHOOD_MS;
}

ULong live_file_poll(void)
{
   if (monotonic_ms() >= due_ms) {
      due_ms = NEVER;
      if (companion_sees_program())
         make(True);
   }
   return due_ms;
}

void live_file_make_now(void)
{
   if (due_ms != NEVER)
      make(True);
}

void live_file_remove(void)
{
   if (path)
      file_remove(path);
   host_free(path);
   path = NULL;
   due_ms = NEVER;
}
