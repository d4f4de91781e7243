// SPDX-License-Identifier: GPL-2.0-or-later
// Names for the code of an image, from memlab-analyser. They are kept for as long as this process lives.

#pragma once

#include "core/stacks/frames.h"
#include "image/model/image.h"

#define STILL_LOADED (~0U)

// An executable or a library as the recorder saw it. It was there in both epochs and in all between.
typedef struct {
   const HChar* path;
   const HChar* build_id; // in hexadecimal; empty if it has none
   Addr bias;
   Addr code_start, code_end;
   UInt first_epoch, last_epoch;
} RecordedObject;

typedef VECTOR(RecordedObject) RecordedObjects;

// Either argument may be NULL, and both must last as long as the names are asked for. An object of the image
// that is not among the recorded ones counts for every epoch. The style comes from `options`.
Symbols* image_symbols_open(const Image* image, const RecordedObjects* recorded);

// Drops all names and the analyser, without freeing or closing anything.
void image_symbols_forget(void);

// Says where memlab-analyser is, which is then started as a child of this process when a name is needed.
// Without this call or the next, frames have only their addresses and objects.
void image_symbols_use_analyser(const HChar* path);

// `start` has the analyser read and write that socket, and gives False if it cannot. We close our copy.
void image_symbols_start_analyser_through(Bool (*start)(Int socket));

// Ends the analyser until it is needed again.
void image_symbols_rest(void);
