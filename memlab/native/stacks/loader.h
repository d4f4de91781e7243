// SPDX-License-Identifier: GPL-2.0-or-later
// Asks the loader's list of objects, without its lock.

#pragma once

#include <link.h>

#include "image/unwinding/program_headers.h"

enum { PATH_BYTES = 4096, BUILD_ID_BYTES = 129 };

typedef struct {
   const struct link_map* record;
   ProgramHeaders headers;
   UnwindTables tables;
} LoaderObject;

void loader_start(void);

// The object whose code has this address.
Bool loader_find(Memory* memory, Addr address, LoaderObject* object);

// Whether that record is still on the list, for an object at that place.
Bool loader_has(Memory* memory, const struct link_map* record, Addr bias);

// Only at the start, while no other thread can change the list.
void loader_visit(Memory* memory, void (*visit)(const LoaderObject* object));

// The path is the one that the kernel shows, with no symbolic link in it, if /proc is there to tell.
void loader_path(const LoaderObject* object, HChar path[PATH_BYTES]);
void loader_build_id(const LoaderObject* object, HChar text[BUILD_ID_BYTES]);
