// SPDX-License-Identifier: GPL-2.0-or-later
// What the walkers share: the image with its objects, and the results as they come in.

#pragma once

#include "image/walkers/objects.h"
#include "image/walkers/walk.h"

// Until the survey ends, a block's `site` is its arena's place in `walk->arenas`, or one of these.
enum { IN_NO_ARENA = NO_SITE - 2, DOUBTED, WITHDRAWN };

// Neither doubted, nor withdrawn as free or as the allocator's own.
static inline Bool is_live(const LiveBlock* block)
{
   return block && block->site <= IN_NO_ARENA;
}

typedef struct {
   Reader reader;
   const Image* image;
   LoadedObjects objects;
   HeapWalk* walk;
   Ranges unread;
   SizeT first_block; // of the allocator that is being walked. From there on, they are in order of address
} Survey;

// Begins the walk of one allocator, with a name such as "glibc 2.36".
void survey_begin_allocator(Survey* survey, const HChar* name);

// Gives its place.
UInt survey_add_arena(Survey* survey, const HChar* allocator, UInt number);

static inline void survey_add_block(Survey* survey, Addr start, SizeT size, UInt arena)
{
   vector_push(&survey->walk->live.blocks, (LiveBlock){start, size, arena});
}

void survey_add_memory(Survey* survey, Range range);
void survey_add_free(Survey* survey, UInt arena, Range range);
void survey_add_unread(Survey* survey, Range range, UnreadCause cause);

// The place of this allocator's first block that starts at the address or later.
SizeT survey_find(Survey* survey, Addr address);

// This allocator's block that starts there, live or not; or NULL.
LiveBlock* survey_block_at(Survey* survey, Addr start);

// The block may be free, so it must not be called a leak. It may be live, so its words become roots. Does
// nothing unless it counts as live.
void survey_doubt(Survey* survey, LiveBlock* block, UnreadCause cause);

// Where the thread-local variables lie, of the objects that were loaded up to `last`.
Range survey_thread_variables(const Survey* survey, const ImageThread* thread, const LoadedObject* last);

// Always gives False.
Bool survey_refuse(Survey* survey, const HChar* format, ...) LIKE_PRINTF(2);

// Puts the results in their final form.
void survey_finish(Survey* survey);
