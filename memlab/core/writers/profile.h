// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the native profile, which docs/format.md specifies.

#pragma once

#include "core/accounts/census.h"
#include "core/leaks/loss_records.h"
#include "core/writers/json.h"
#include "core/writers/recording.h"

enum { PROFILE_VERSION = 1 };

typedef struct ProfileContents {
   Ending ending;
   const LossRecords* records; // of the latest search, or NULL if none was made for this profile
} ProfileContents;

// What the host adds to a profile.
typedef struct {
   const ULong* resident; // by site id: the live bytes that lie in pages in memory
   Bool saw_main_heap;    // false if the program's allocator was not found
   // These write more fields of a heap, and of the whole profile. They may resolve more frames.
   void (*write_heap_fields)(Json* json, const Heap* heap);
   void (*write_fields)(Json* json, const ProfileContents* contents);

   // These are for the hosts without Valgrind, which count no instructions.
   const HChar* recorder;
   ULong sample_bytes;          // of the main heap
   Texts estimated, unmeasured; // the fields of its stacks that are
} ProfileAdditions;

void profile_write(
   Out* out, const Recording* recording, const ProfileContents* contents, const ProfileAdditions* additions);

// While the host writes its fields: the site's index in its heap's "stacks", or -1 if it has none.
static inline Int profile_stack_index(const Site* site)
{
   return (Int)site->place_in_profile - 1;
}

// The contents of the field "rss".
void profile_write_rss_fields(Json* json, const Rss* rss);

// The event log has these two as well.
void profile_write_process(Json* json, const Process* process);
void profile_write_frame(Json* json, const Frame* frame);
