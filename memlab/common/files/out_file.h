// SPDX-License-Identifier: GPL-2.0-or-later
// The one way to write a file: buffered, and under its final name only once it is whole.

#pragma once

#include "core/writers/out.h"
#include "common/files/operations.h"

typedef struct {
   Out out;
   Int fd;
   UWord error; // the first errno met
   HChar* path;
   Bool is_draft; // or else it is written in place
   DraftName draft;
} OutFile;

// Whether the path leads to a pipe, a device or an open descriptor, which is written in place.
Bool out_is_stream(const HChar* path);

// A name such as /dev/stdout keeps the meaning that it has now, whatever the program does with its
// descriptors.
void out_keep_descriptor(const HChar* path);

typedef void (*DescriptorVisitor)(Int* fd, void* context);

// For a host that moves its descriptors from one process to another.
void out_visit_kept_descriptors(DescriptorVisitor visit, void* context);

// Whether a file could be written there. Gives 0 or an errno.
UWord out_try_path(const HChar* path);

// These give NULL after saying why, if the file cannot be made.
OutFile* out_open_path(const HChar* path);
OutFile* out_open_growing(const HChar* path); // it is emptied, and then written in place

// For a file that the run can do without. A failure is silent.
OutFile* out_try_open(const HChar* path);

// For a file that is open already. `name` is for messages.
OutFile* out_adopt(Int fd, const HChar* name);

// Gives the file's path, to be freed with host_free; or NULL after saying what went wrong.
HChar* out_close(OutFile* file);

// The same for a profile that belongs in the run's report.
HChar* out_close_profile(OutFile* file);

// Leaves the file of that name as it was.
void out_abandon(OutFile* file);

// An xtree is in massif's format if the file's name has ".ms" in it, and otherwise in callgrind's.
Bool out_is_named_for_massif(const OutFile* file);

// Says so in the log, and to `memlab run` if the file is one of the run's.
void out_report_failure(const HChar* path, const HChar* cause);

// The words of the last such report.
const HChar* out_last_failure(void);

void out_flush(OutFile* file);
