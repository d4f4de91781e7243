// SPDX-License-Identifier: GPL-2.0-or-later
// The files of programs and libraries. An image takes their unchanged pages from there.

#pragma once

#include "image/model/image.h"

enum { HEAD_SIZE = 4096 };

// The start of an ELF file, or of its first mapping.
typedef struct {
   UChar bytes[HEAD_SIZE];
} ObjectHead;

Bool object_head_is_elf(const ObjectHead* head);

// Opens a regular file, and never a device or a pipe that has taken its place. Gives -1 if it cannot.
Int object_file_open(Int folder, const HChar* path);

// Whether the file is the one that was loaded. Stripping does not change the answer if there is a build id.
Bool object_file_matches(Int file, const ObjectHead* loaded);

// The PF_ flags of the segment that has this offset of the file, or 0.
UInt object_segment_flags(const ObjectHead* head, ULong offset, SizeT page_size);

// Puts the file's contents into the pages of `region->bytes` that are not at hand yet, and marks them. That
// memory must be a mapping of our own.
void object_file_fill(Int file, Region* region, SizeT page_size);

// A path under which the analyser, which is another process, can open our descriptor.
const HChar* descriptor_path(Int descriptor);

// Removes the " (deleted)" that the kernel adds.
void path_drop_deleted_mark(HChar* path);
