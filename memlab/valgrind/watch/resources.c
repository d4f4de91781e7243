// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a described heap's table, its pools and its accounts in step.

#include "watch/resources.h"

// A pool's own header may lie where another pool once had blocks.
enum { POOL_HEADER_SIZE = 256 };

void resource_start(Resource* resource, const HeapSpec* spec)
{
   *resource = (Resource){.spec = spec, .no_pool.serial = 1, .serial = 1};
   heap_start(&ledger, &resource->heap, spec->name);
   block_table_start(&ledger, &resource->table, &resource->heap,
      spec->has_handles ? TABLE_OF_HANDLES : TABLE_OF_POINTERS, sizeof(ResourceBlock));
}

#define ANY_PART (~0U)

ALWAYS_INLINE ResourceBlock* find_part(const Resource* resource, const BlockKey* key, UInt part)
{
   for (TableBlock* found = block_table_find(&resource->table, key->handle); found;
        found = block_table_match(found->same_bucket, key->handle)) {
      ResourceBlock* block = (ResourceBlock*)found;
      if (block->scope == key->scope && block->type == key->type && (part == ANY_PART || block->part == part))
         return block;
   }
   return NULL;
}

ResourceBlock* resource_find(const Resource* resource, const BlockKey* key)
{
   return find_part(resource, key, ANY_PART);
}

ResourceBlock* resource_find_serial(const Resource* resource, UWord handle, ULong serial)
{
   TableBlock* found = block_table_find(&resource->table, handle);
   while (found && ((ResourceBlock*)found)->serial != serial)
      found = block_table_match(found->same_bucket, handle);
   return (ResourceBlock*)found;
}

// Leaves the accounts to the caller.
ALWAYS_INLINE void forget(Resource* resource, ResourceBlock* block)
{
   *block->link = block->next_in_pool;
   if (block->next_in_pool)
      block->next_in_pool->link = block->link;
   if (!resource->spec->has_handles && SET_HAS(options.remedies, REMEDY_FREED_CHUNKS))
      former_blocks_add(&resource->table.former, block->base.start, block->base.size);
   block_table_remove(&resource->table, &block->base);
}

ALWAYS_INLINE void remove_block(Resource* resource, ResourceBlock* block)
{
   BlockAccount account = table_block_account(&block->base);
   heap_remove_block(&ledger, &account);
   if (UNLIKELY(resource->listener))
      resource->listener->on_end(block);
   forget(resource, block);
}

// The parts of a handle share their first reference. Any further references that a part has got are dropped
// first.
Bool resource_release(ResourceBlock* block)
{
   for (TableBlock* found = &block->base; found;
        found = block_table_match(found->same_bucket, found->start)) {
      ResourceBlock* part = (ResourceBlock*)found;
      if (part->scope == block->scope && part->type == block->type && part->n_references > 1) {
         part->n_references--;
         return False;
      }
   }
   return True;
}

void resource_free(Resource* resource, ResourceBlock* block)
{
   while (block) {
      BlockKey key = {block->base.start, block->scope, block->type};
      UWord held = block->held;
      do
         remove_block(resource, block);
      while (resource->spec->has_handles && (block = resource_find(resource, &key)));
      key.handle = held;
      block = held ? resource_find(resource, &key) : NULL;
      if (block && !resource_release(block))
         return;
   }
}

// No rule has this type, so the block stays live, and only a free that has already begun can find it.
#define ORPHAN_TYPE (~0U)

static void orphan(Resource* resource, const BlockKey* key, UWord scope)
{
   for (ResourceBlock* part; (part = resource_find(resource, key));) {
      part->type = ORPHAN_TYPE;
      part->scope = scope;
   }
}

void resource_add(Resource* resource, const NewBlock* fresh, ResourceBlock* old)
{
   ResourceBlock* stale = find_part(resource, &fresh->key, fresh->part);
   if (UNLIKELY(stale && stale != old)) {
      resource->n_reissued += resource->n_open_frees == 0;
      if (resource->spec->reissue_is_leak)
         orphan(resource, &fresh->key, stale->serial);
      else
         remove_block(resource, stale);
   }
   BlockAccount account = block_account(fresh->site, fresh->key.handle, fresh->size);
   UInt n_references = old ? old->n_references : 1;
   UInt history = old ? old->history : 0;
   UWord held = old ? old->held : fresh->held;
   if (old) {
      BlockAccount replaced = table_block_account(&old->base);
      heap_replace_block(&ledger, &replaced, &account);
      forget(resource, old);
   } else {
      heap_add_block(&ledger, &account);
   }
   if (UNLIKELY(fresh->held)) {
      ResourceBlock* owner = resource_find(resource, &(BlockKey){held, fresh->key.scope, fresh->key.type});
      if (owner)
         owner->n_references++;
      else
         held = 0;
   }

   BlockPool* pool = fresh->pool;
   ResourceBlock* block =
      (ResourceBlock*)block_table_add(&resource->table, fresh->key.handle, fresh->size, fresh->site);
   block->next_in_pool = pool->blocks;
   block->link = &pool->blocks;
   block->pool = pool;
   block->serial = ++resource->serial;
   block->scope = fresh->key.scope;
   block->held = held;
   block->type = fresh->key.type;
   block->part = fresh->part;
   block->n_references = n_references;
   block->history = history;
   pool->was_used = True;
   if (pool->blocks)
      pool->blocks->link = &block->next_in_pool;
   pool->blocks = block;
}

BlockPool* resource_find_pool(const Resource* resource, UWord handle)
{
   return handle ? (BlockPool*)word_map_get(&resource->pools, handle) : (BlockPool*)&resource->no_pool;
}

void resource_free_blocks_of(Resource* resource, const BlockPool* pool)
{
   while (pool->blocks)
      resource_free(resource, pool->blocks);
}

static void detach(BlockPool* pool)
{
   if (pool->link)
      *pool->link = pool->sibling;
   if (pool->sibling)
      pool->sibling->link = pool->link;
   pool->parent = pool->sibling = NULL;
   pool->link = NULL;
}

// A pool never ends up inside itself.
static void attach(BlockPool* pool, BlockPool* outer)
{
   for (const BlockPool* above = outer; above; above = above->parent)
      if (above == pool)
         return;
   pool->parent = outer;
   pool->sibling = outer->children;
   pool->link = &outer->children;
   if (pool->sibling)
      pool->sibling->link = &pool->sibling;
   outer->children = pool;
}

static void drop_pool(Resource* resource, BlockPool* pool)
{
   detach(pool);
   word_map_remove(&resource->pools, pool->handle);
   VG_(free)(pool);
}

void resource_destroy_pools_in(Resource* resource, BlockPool* pool)
{
   for (BlockPool* inner = pool; pool->children;) {
      while (inner->children)
         inner = inner->children;
      BlockPool* parent = inner->parent;
      resource_free_blocks_of(resource, inner);
      drop_pool(resource, inner);
      inner = parent;
   }
}

void resource_reset_pool(Resource* resource, BlockPool* pool)
{
   resource_destroy_pools_in(resource, pool);
   resource_free_blocks_of(resource, pool);
   pool->closing_thread = 0;
   pool->serial = ++resource->serial;
}

void resource_destroy_pool(Resource* resource, BlockPool* pool)
{
   resource_reset_pool(resource, pool);
   if (pool != &resource->no_pool)
      drop_pool(resource, pool);
}

BlockPool* resource_use_pool(Resource* resource, UWord handle, ULong thread)
{
   if (!handle)
      return &resource->no_pool;
   BlockPool* pool = resource_find_pool(resource, handle);
   if (UNLIKELY(!pool)) {
      pool = VG_(malloc)("memlab.block_pool", sizeof(BlockPool));
      *pool = (BlockPool){handle, ++resource->serial};
      *word_map_slot(&resource->pools, handle) = (UWord)pool;
   }
   // Another thread can use the pool only once the closing call has done its work, returned or not.
   if (UNLIKELY(pool->closing_thread && pool->closing_thread != thread))
      resource_reset_pool(resource, pool);
   return pool;
}

void resource_create_pool(Resource* resource, UWord handle, UWord parent, ULong thread, ULong since)
{
   BlockPool* pool = (BlockPool*)word_map_get(&resource->pools, handle);
   if (pool && (pool->serial <= since || pool->closing_thread))
      resource_destroy_pool(resource, pool);
   BlockPool* outer = parent ? resource_use_pool(resource, parent, thread) : NULL;
   pool = resource_use_pool(resource, handle, thread);
   former_blocks_forget(&resource->table.former, handle, POOL_HEADER_SIZE);
   if (outer && !pool->parent)
      attach(pool, outer);
}

void resource_move_pool(Resource* resource, UWord handle, UWord parent, ULong thread)
{
   BlockPool* outer = parent ? resource_use_pool(resource, parent, thread) : NULL;
   BlockPool* pool = resource_use_pool(resource, handle, thread);
   detach(pool);
   if (outer)
      attach(pool, outer);
}

// A pool has its newest block first.
static void free_older_blocks(Resource* resource, BlockPool* pool, ULong until)
{
   ResourceBlock** link = &pool->blocks;
   while (*link && (*link)->serial > until)
      link = &(*link)->next_in_pool;
   while (*link)
      remove_block(resource, *link);
}

void resource_free_all(Resource* resource, ULong until)
{
   free_older_blocks(resource, &resource->no_pool, until);
   for (SizeT i = 0; i < resource->pools.capacity; i++)
      if (resource->pools.entries[i].key)
         free_older_blocks(resource, (BlockPool*)resource->pools.entries[i].value, until);
}
