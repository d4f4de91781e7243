// SPDX-License-Identifier: GPL-2.0-or-later
// A shape says what a stretch of memory holds: one object of a type, or the insides of a container.

#pragma once

#include "analyser/entries.h"

// The letters start the shapes' handles.
typedef enum {
   FORM_OBJECT = 'o',  // exactly of the type
   FORM_POINTEE = 'p', // what a pointer to the type leads to, which may be the base of something bigger
   // In the rest, the type is the container's.
   FORM_ELEMENTS = 'e',   // an array of its elements
   FORM_NODE = 'n',       // links to other nodes, and one element
   FORM_NODE_TABLE = 'h', // pointers to nodes
   FORM_CHUNK_TABLE = 'c' // pointers to arrays of elements
} Form;

// It is unknown if the type is missing.
typedef struct {
   Form form;
   Entry type;
} Shape;

typedef enum {
   SLOT_UNKNOWN,   // the shape says nothing about this offset
   SLOT_ARRAY,     // ask the shape of the elements
   SLOT_DATA,      // a member that is no pointer by its type, such as a number or a union
   SLOT_POINTER,   // a plain pointer or reference
   SLOT_OWNER,     // a smart pointer that alone owns its object
   SLOT_SHARER,    // one that counts references
   SLOT_COMPANION, // the count of the smart pointer in the word before
   SLOT_CONTAINER, // leads from a container to its insides
   SLOT_INSIDE,    // leads from one part of a container's insides to another
   SLOT_BORROWER,  // an iterator, a view or a weak pointer
} SlotKind;

// What a word in a shape is.
typedef struct {
   SlotKind kind;
   const char* path; // from the shape's start, such as ".cache.by_name"
   Place place;      // of the last member of the path
   Shape target;     // what it points at, or an array's elements
   Entry container;

   uint64_t start, stride, length; // of an array; the length is 0 if it is open

   // The container's size is the word at `count_at` bytes from this one. With a `count_unit`, that word is
   // the end of the elements, this word their start, and the unit the size of one.
   bool has_count;
   int64_t count_at;
   uint64_t count_unit;
} Slot;

typedef struct {
   const char* name;
   uint64_t size;     // 0 if it fills its block
   uint64_t identity; // the same for a type that several units define
   bool has_virtual_table;
   bool may_repeat;   // a pointer to one may lead to an array of them
   bool starts_block; // wherever in the block the pointer leads
} ShapeFacts;

Slot shape_slot(Shape shape, uint64_t offset);
ShapeFacts shape_facts(Shape shape);

// NULL for an unknown shape.
const char* shape_handle(Shape shape);
Shape shape_of_handle(const char* handle);
