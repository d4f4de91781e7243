// SPDX-License-Identifier: GPL-2.0-or-later
// Sets up, lists and grows block tables.

#include "core/accounts/block_table.h"

enum {
   RECORDS_AT_ONCE = 512,
   FIRST_BUCKET_BITS = 16,
   FIRST_BUCKETS = 1 << FIRST_BUCKET_BITS,
   POINTER_ALIGNMENT_BITS = 4
};

void block_table_start(Ledger* ledger, BlockTable* table, Heap* heap, TableKind kind, SizeT record_size)
{
   ASSERT(record_size >= sizeof(TableBlock) && !heap->table);
   *table = (BlockTable){.buckets = host_map(FIRST_BUCKETS * sizeof(TableBlock*)),
      .bucket_mask = FIRST_BUCKETS - 1,
      .bucket_bits = FIRST_BUCKET_BITS,
      .alignment_bits = kind == TABLE_OF_HANDLES ? 0 : POINTER_ALIGNMENT_BITS,
      .record_size = record_size,
      .heap = heap,
      .kind = kind};
   heap->table = table;
   vector_push(&ledger->tables, table);
   if (strcmp(heap->name, "malloc") == 0)
      ledger->heap_of_malloc = heap;
}

TableBlocks block_table_list(const BlockTable* table)
{
   TableBlocks blocks = {0};
   for (UWord i = 0; i <= table->bucket_mask; i++)
      for (TableBlock* block = table->buckets[i]; block; block = block->same_bucket)
         vector_push(&blocks, block);
   return blocks;
}

// Sorting the records themselves would miss the cache in every comparison.
typedef struct {
   UWord start;
   TableBlock* block;
} SortKey;

// Outer blocks come before those inside them.
static Int compare_blocks(const void* left, const void* right)
{
   const SortKey* a = left;
   const SortKey* b = right;
   return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->block->size, a->block->size);
}

TableBlocks block_table_sorted(const BlockTable* table)
{
   TableBlocks blocks = block_table_list(table);
   SortKey* keys = host_map(blocks.count * sizeof(SortKey));
   for (SizeT i = 0; i < blocks.count; i++)
      keys[i] = (SortKey){blocks.items[i]->start, blocks.items[i]};
   host_sort(keys, blocks.count, sizeof(SortKey), compare_blocks);
   for (SizeT i = 0; i < blocks.count; i++)
      blocks.items[i] = keys[i].block;
   host_unmap(keys, blocks.count * sizeof(SortKey));
   return blocks;
}

static void double_buckets(BlockTable* table)
{
   TableBlock** old = table->buckets;
   SizeT n_old = table->bucket_mask + 1;
   table->buckets = host_map(2 * n_old * sizeof(TableBlock*));
   table->bucket_mask = 2 * n_old - 1;
   table->bucket_bits++;
   for (SizeT i = 0; i < n_old; i++) {
      while (old[i]) {
         TableBlock* block = old[i];
         TableBlock** bucket = block_table_bucket(table, block->start);
         old[i] = block->same_bucket;
         block->same_bucket = *bucket;
         *bucket = block;
      }
   }
   host_unmap(old, n_old * sizeof(TableBlock*));
}

void block_table_make_room(BlockTable* table)
{
   if (2 * (table->count + RECORDS_AT_ONCE) > table->bucket_mask + 1)
      double_buckets(table);
   UChar* records = host_alloc(RECORDS_AT_ONCE * table->record_size);
   for (SizeT i = RECORDS_AT_ONCE; i-- > 0;) {
      TableBlock* block = (TableBlock*)(records + i * table->record_size);
      block->same_bucket = table->spare;
      table->spare = block;
   }
}
