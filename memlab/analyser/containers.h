// SPDX-License-Identifier: GPL-2.0-or-later
// What is known about the classes of libstdc++, libc++ and Rust's standard library.

#pragma once

#include "analyser/shapes.h"

typedef enum {
   READ_MEMBERS, // like any class
   READ_CONTAINER,
   READ_SMART_POINTER,
   READ_SHARED_POINTER, // the object's address, and then that of its count
   READ_WRAPPER,        // its members' names are left out of the path
   READ_TUPLE,
   READ_OPTIONAL,
   READ_BORROWER,
   READ_OPAQUE, // the path ends at it
} Reading;

// All take resolved types.
bool library_has(Entry class);
Reading library_reading(Entry class);

// The object in a block that also has its reference counts; otherwise the type itself.
Entry library_payload(Entry type);

// If the class is the block that make_shared allocates, gives the object in it, and where that starts.
Entry library_shared_object(Entry class, uint64_t* start);

// Fills in what the word at the offset of a container is. The container is at `start` in the shape.
void container_describe(Entry container, uint64_t start, uint64_t offset, Slot* slot);

Entry container_element(Entry container);
uint64_t container_links_size(Entry container);

// Whether its pointer leads behind the elements and not to their start.
bool container_points_inside(Entry container);
