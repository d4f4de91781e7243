// SPDX-License-Identifier: GPL-2.0-or-later
// Turns an image, a ledger and the live blocks into verdicts, holders, the log and the contents of files.
//
// It follows `options`, logs with host_log and calls nothing of libc. One examination may be open at a time.
// A run ends with these calls: open, search, log_leaks, the writers, log_holders, log_errors and close. A
// checkpoint leaves out those that log, and a quick profile also the search.

#pragma once

#include "core/accounts/process.h"
#include "core/writers/json.h"
#include "image/examiner/kernel_held.h"
#include "image/symbols/symbols.h"
#include "image/walkers/walk.h"

typedef enum { RECORDER_NATIVE, RECORDER_INSPECT, RECORDER_ATTACH } Recorder;

// All of this must last until the examination is closed.
typedef struct {
   Recorder recorder;
   const Process* process;
   // Filled in by the recorder, or only started for an inspection. Its sites' `callee` has the name for the
   // profile's "allocator", and in `frames[0]` any address that no other callee has, such as its hook's.
   // Blocks without a site get new sites here.
   Ledger* ledger;
   const RecordedObjects* objects; // may be NULL if there is an image

   // NULL if the memory is gone or is not wanted. There are then no verdicts, holders or resident bytes.
   const Image* image;
   // The blocks that the recorder knows, or NULL. The examiner takes over the list. It finds the allocator's
   // memory itself, and adds what is in `allocator_memory`.
   LiveBlocks* recorded;
   // NULL, or a sentence that says why the recorder has missed blocks. None is then called lost.
   const HChar* gap;
   // NULL, or a sentence that says why the image may lack pointers. No block is then called lost.
   const HChar* doubt;
   // NULL, or a sentence that says why the recorder cannot see the program's malloc. The heap is then
   // unknown.
   const HChar* unseen;
   // For an inspection. Under --sample and after an attach, the examiner walks the heap if this is NULL, and
   // puts the recorded sites on the blocks that it finds. It takes over `walk->live`.
   HeapWalk* walk;
   // The image is of this very process, so what image/runtime has mapped is no root. Nor is the data of
   // libmemlab.so in any image. Its thread-local variables are roots, so they must not point at blocks.
   Bool is_own_process;
   // The id of the thread that has called exit or made a request, or 0. It has no block in the recorder's
   // frames.
   Int caller;
   HeldPointers held; // as they were when the image was made
   // For a process that has not run since: its folder such as "/proc/123/fdinfo", to read them from. Or NULL.
   const HChar* descriptors;

   ULong sample_bytes; // 0 if every block was recorded
   // Further fields of a stack that the recorder only estimates or does not measure, such as "temporary".
   // Those that follow from `recorder` and `sample_bytes` need not be named.
   Texts estimated, unmeasured;
   const Heap* freeing_stacks; // for --xtree-memory=full, or NULL
   // Writes more top-level fields of the profile, and may resolve more frames. May be NULL.
   void (*write_fields)(Json* json, Symbols* symbols);
} Subject;

typedef struct {
   UInt n_errors, n_suppressed;
} ErrorCounts;

typedef struct Examination Examination;

// Reads the files of --suppressions. Call it once, before the program can change its user or its root. False
// if a file is missing or wrong, which the log then explains.
Bool examiner_read_suppressions(void);

// For a forked child. It drops all that the examiner had under way, and frees and closes nothing.
void examiner_forget(void);

Examination* examination_open(const Subject* subject);
void examination_close(Examination* examination);

// Finds the verdicts and the holders, and logs nothing. False without an image, under --leak-check=no, and if
// the heap could not be walked.
Bool examination_search(Examination* examination);

// The heap summary, and after a search the loss records and the leak summary. Without `prints_records`, the
// records only count as errors, since `memlab run` shows them itself.
ErrorCounts examination_log_leaks(Examination* examination, Bool prints_records);
// The records alone, for when they were withheld and the profile could not be written.
void examination_log_records(Examination* examination);
void examination_log_holders(const Examination* examination);

// The last lines of a log. The counts are those of the whole run, leak scopes included.
void examiner_log_errors(ErrorCounts counts);

// In place of a search: logs the lost blocks among those that a leak scope allocated, and gives their number.
// It adds to `counts`. `label` may be NULL.
ULong examination_check_scope(
   Examination* examination, Bool (*is_in_scope)(Addr start), const HChar* label, ErrorCounts* counts);

// The caller flushes `out` at the end.
void examination_write_profile(Examination* examination, Out* out, Ending ending);
void examination_write_massif(Examination* examination, Out* out);
void examination_write_xtree_memory(Examination* examination, Out* out, Bool as_massif);
void examination_write_xtree_leaks(Examination* examination, Out* out); // needs a search
void examination_write_xml(Examination* examination, Out* out);         // likewise
