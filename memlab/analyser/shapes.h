// SPDX-License-Identifier: GPL-2.0-or-later
// A shape says what a stretch of memory holds: one object of a type, or the insides of a container.

#pragma once

#include "analyser/entries.h"
#include "core/holders/slot_kinds.h"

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

// The word is in use only while the byte at this offset in the shape is odd.
typedef struct {
   unsigned count;
   uint64_t offsets[MAX_GUARDS];
} Guards;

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
   bool has_own_allocator; // which may cut many containers' parts out of one block
   Guards guards;
} Slot;

typedef struct {
   const char* name;
   uint64_t size;     // 0 if it fills its block
   uint64_t identity; // the same for a type that several units define
   bool has_virtual_table;
   bool may_repeat;            // a pointer to one may lead to an array of them
   bool starts_block;          // wherever in the block the pointer leads
   bool is_counted;            // only as many elements as the container has are in use, from the start
   bool is_ring;               // it is not known which of the elements are in use
   const Object* guessed_from; // where the definition is, if only the tag of a C struct has led to it
} ShapeFacts;

static inline void guards_add(Guards* guards, uint64_t offset)
{
   if (guards->count < MAX_GUARDS)
      guards->offsets[guards->count++] = offset;
}

Slot shape_slot(Shape shape, uint64_t offset);
ShapeFacts shape_facts(Shape shape);

// NULL for an unknown shape.
const char* shape_handle(Shape shape);
Shape shape_of_handle(const char* handle);
