// SPDX-License-Identifier: GPL-2.0-or-later
// The state of a heap that a spec describes: its blocks, their reference counts, and the pools that own them.

#pragma once

#include "heap/accounts.h"
#include "platform/cpu.h"
#include "watch/spec.h"

// What tells a block from all others, apart from its part.
typedef struct {
   UWord handle; // or its address
   UWord scope;
   UInt type;
} BlockKey;

typedef struct BlockPool {
   UWord handle;
   ULong serial;
   ULong closing_thread; // the one that is inside the call that resets or destroys it, or 0
   Bool was_used;
   struct ResourceBlock* blocks;
   struct BlockPool* parent;
   struct BlockPool* children;
   struct BlockPool* sibling;
   struct BlockPool** link; // the pointer to it among its siblings
} BlockPool;

typedef struct ResourceBlock {
   TableBlock base;
   struct ResourceBlock* next_in_pool;
   struct ResourceBlock** link; // the pointer to it in its pool
   BlockPool* pool;
   ULong serial;
   UWord scope;
   UWord held; // the handle that it keeps a reference to, or 0
   UInt type;
   UInt part;
   UInt n_references;
   UInt history; // for the listener; 0 at first
} ResourceBlock;

// Hears of the calls that retain and release a heap's blocks.
typedef struct {
   void (*on_reference)(ResourceBlock* block, Bool is_release, const Callee* callee, UnwindRegs caller);
   void (*on_end)(const ResourceBlock* block);
} ReferenceListener;

typedef struct {
   Heap heap;
   BlockTable table;
   const HeapSpec* spec;
   const ReferenceListener* listener; // or NULL
   WordMap pools;
   BlockPool no_pool;
   ULong serial; // counts the blocks and pools that were made, so that one can be told from its successor
   UInt n_open_frees; // calls that have begun to give blocks up, and have not returned
   ULong n_unknown_frees;
   ULong n_reissued; // blocks that were handed out while they were live
} Resource;

void resource_start(Resource* resource, const HeapSpec* spec);

typedef struct {
   BlockKey key;
   UInt part;
   SizeT size;
   UWord held;
   BlockPool* pool;
   Site* site;
} NewBlock;

// Any one part of the block.
ResourceBlock* resource_find(const Resource* resource, const BlockKey* key);

// The block with this serial number, even if its handle has been given out again.
ResourceBlock* resource_find_serial(const Resource* resource, UWord handle, ULong serial);

// It takes the identity of a live block with the same key and part. `old`, if given, is a block that was
// resized.
void resource_add(Resource* resource, const NewBlock* fresh, ResourceBlock* old);

// Drops a reference to what resource_find gave. True if that was the last, which leaves it to be freed.
Bool resource_release(ResourceBlock* block);

// Frees it with all its parts, whatever its references.
void resource_free(Resource* resource, ResourceBlock* block);

BlockPool* resource_find_pool(const Resource* resource, UWord handle);

// Finds or makes the pool, for a thread that is about to put something in it. The handle 0 is `no_pool`.
BlockPool* resource_use_pool(Resource* resource, UWord handle, ULong thread);

// Ends any pool with this handle that is not newer than `since`, a serial number.
void resource_create_pool(Resource* resource, UWord handle, UWord parent, ULong thread, ULong since);

// A parent of 0 is none.
void resource_move_pool(Resource* resource, UWord handle, UWord parent, ULong thread);

// A pool's own blocks, and the pools inside it with theirs.
void resource_free_blocks_of(Resource* resource, const BlockPool* pool);
void resource_destroy_pools_in(Resource* resource, BlockPool* pool);

// These free the pool's blocks and destroy the pools inside it.
void resource_reset_pool(Resource* resource, BlockPool* pool);
void resource_destroy_pool(Resource* resource, BlockPool* pool);

// Frees the blocks, of any pool, that are not newer than the serial number.
void resource_free_all(Resource* resource, ULong until);
