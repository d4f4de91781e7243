// SPDX-License-Identifier: GPL-2.0-or-later
// The few things that memlab does to a file system. Each is plain data, so that another process can do it.

#pragma once

#include "common/system/descriptors.h"

enum { PATH_CAPACITY = 4096 };

typedef enum {
   FILE_INSPECT,       // sets `kind`
   FILE_BEGIN,         // opens a new draft beside the file, or the file itself if it is a stream
   FILE_FINISH,        // puts the draft in the file's place
   FILE_ABANDON,       // removes the draft
   FILE_BEGIN_GROWING, // opens the file itself, emptied, for a log that grows
   FILE_REMOVE,
   FILE_RENAME, // to `new_path`
   FILE_OPEN_FOLDER,
} FileAction;

// A stream is a pipe, a device or a name of an open descriptor. It is written in place.
typedef enum { FILE_IS_MISSING, FILE_IS_REGULAR, FILE_IS_STREAM } FileKind;

typedef struct {
   UInt pid, serial;
} DraftName;

typedef struct {
   UInt action; // FileAction
   DraftName draft;
   HChar path[PATH_CAPACITY];
   HChar new_path[PATH_CAPACITY];
} FileOperation;

typedef struct {
   UInt error; // an errno
   UInt kind;  // FileKind
   Int fd;     // if the action opens something
} FileOutcome;

// A process that acts for a less privileged one must not follow the links which that one could have made.
FileOutcome file_perform(const FileOperation* operation, Bool follows_only_own_links);

// The path after its symbolic links, to be freed with host_free.
HChar* file_follow_links(const HChar* path, Bool only_own);

// Such as /dev/stdout, which may lead to a regular file that others are writing too.
Bool file_names_a_descriptor(const HChar* target);

// Where an earlier run's file waits until this run has replaced it. To be freed with host_free.
HChar* file_earlier_name(const HChar* target);

// The part after the last slash.
const HChar* path_name(const HChar* path);

// Gives 0, or the errno that writing to the file or folder would meet.
UInt file_write_access(const HChar* path);

// `name` in the folder of `path`, to be freed with host_free.
HChar* file_beside(const HChar* path, const HChar* name);
