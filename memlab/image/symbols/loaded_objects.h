// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the executable and the libraries of an image, from the headers in its memory.

#pragma once

#include "core/stacks/frames.h"
#include "image/model/image.h"

typedef struct {
   Binary facts;         // its texts are interned, and it has no numbers
   const Binary* binary; // for whoever lists it
   const HChar* name;    // of its file, without the directory
   const HChar* file;    // as in Region
   Addr start, end;      // its zeroed data included
   Range data;           // what was writable when it was loaded
   Range dynamic;
   SizeT tls_size, tls_alignment;
} ImageObject;

typedef VECTOR(ImageObject) ImageObjects;

// In order of address. Free the list.
ImageObjects image_objects_find(const Image* image, Names* names);

// NULL if the address is in none.
const ImageObject* image_object_at(const ImageObjects* objects, Addr address);

// Whether the object defines or needs a dynamic symbol whose name ends so.
Bool image_object_mentions(const Image* image, const ImageObject* object, const HChar* symbol);

// Whether a file of this name belongs to the C or C++ runtime, or to memlab.
Bool object_path_is_of_runtime(const HChar* path);

#define RECORDER_NAME "libmemlab.so"
