// SPDX-License-Identifier: GPL-2.0-or-later
// Finds jemalloc's radix tree, and goes through the extents in it.

#include "image/walkers/jemalloc.h"

typedef struct {
   ULong flags;
   Addr address; // of a large block, which starts at a random place in the first page
   SizeT size;   // with a serial number in the bits below a page
} ExtentRecord;

// jemalloc keeps its own tables in mappings that start with this. `rest` is the part that is still unused.
typedef struct {
   SizeT size;
   Addr next;
   ExtentRecord rest;
} TableMapping;

enum { STATE_ACTIVE, STATE_DIRTY, STATE_MUZZY, STATE_RETAINED };

enum {
   IS_SLAB = 1 << 12,
   SIZE_CLASS_BITS = 8,
   BITMAP_OFFSET = 64, // in a slab's record. A bit is set for each free slot
   RECORD_ALIGNMENT = 64,
   TABLE_ALIGNMENT = 2 << 20,
   BITS_IN_WORD = 8 * WORD,
   MAX_TRIES = 4, // entries of a node that are looked at, when searching for the tree
};

static RadixTree tree_for(UInt address_bits, UInt page_shift)
{
   UInt bits = address_bits - page_shift;
   // With 48 bits, the size class fits into the same word as the record's address.
   RadixTree tree = {page_shift, bits <= 36 ? 2 : 3, .leaf_entry_size = address_bits == 48 ? WORD : 2 * WORD};
   for (UInt level = 0; level < tree.height; level++)
      tree.bits[level] = (bits + level) / tree.height;
   return tree;
}

static UInt shift_of(const RadixTree* tree, UInt level)
{
   UInt shift = tree->page_shift;
   while (++level < tree->height)
      shift += tree->bits[level];
   return shift;
}

static SizeT entry_size(const RadixTree* tree, UInt level)
{
   return level + 1 == tree->height ? tree->leaf_entry_size : WORD;
}

static Range node_range(const RadixTree* tree, UInt level, Addr node)
{
   return (Range){node, node + (entry_size(tree, level) << tree->bits[level])};
}

static SizeT index_at(const RadixTree* tree, UInt level, Addr address)
{
   return address >> shift_of(tree, level) & (((SizeT)1 << tree->bits[level]) - 1);
}

static Addr record_in(const RadixTree* tree, UWord entry)
{
   return (tree->leaf_entry_size == WORD ? entry & (Addr)((1ULL << 48) - 1) : entry) &
      -(Addr)RECORD_ALIGNMENT;
}

// Empty unless it is one that could be.
static Range extent_of(const Jemalloc* jemalloc, const RadixTree* tree, Addr address, ExtentRecord* record)
{
   SizeT page_size = (SizeT)1 << tree->page_shift;
   if (!address || !image_read(jemalloc->survey->image, address, record, sizeof *record))
      return (Range){0};
   Range extent = {
      record->address & -page_size, (record->address & -page_size) + (record->size & -page_size)};
   return is_all_anonymous(jemalloc->survey->image, extent.start, extent.end - extent.start) ? extent
                                                                                             : (Range){0};
}

// If this is a node of such a tree, gives the start of an extent whose way leads through it. Otherwise 0.
// NOLINTNEXTLINE(misc-no-recursion)
static Addr confirm_node(Jemalloc* jemalloc, const RadixTree* tree, UInt level, Addr node)
{
   const Image* image = jemalloc->survey->image;
   Range rest = node_range(tree, level, node);
   if (node % RECORD_ALIGNMENT != 0 || !is_all_anonymous(image, node, rest.end - node))
      return 0;
   UInt n_tries = 0;
   for (Span span; next_span(image, &rest, &span);) {
      for (Addr at = span.start; at < span.end; at += entry_size(tree, level)) {
         UWord entry = word_of(span.bytes + (at - span.start));
         ExtentRecord record;
         if (level + 1 == tree->height)
            entry = record_in(tree, entry);
         if (!entry)
            continue;
         Addr start = level + 1 == tree->height ? extent_of(jemalloc, tree, entry, &record).start
                                                : confirm_node(jemalloc, tree, level + 1, entry);
         if (start && index_at(tree, level, start) == (at - node) / entry_size(tree, level))
            return start;
         if (++n_tries == MAX_TRIES)
            return 0;
      }
   }
   return 0;
}

// The nodes lie among jemalloc's tables, so most of a program's pointers need no closer look.
static void add_tables(Jemalloc* jemalloc, Ranges* tables)
{
   const Image* image = jemalloc->survey->image;
   vector_for_each (region, &image->regions) {
      if (!is_anonymous(region) || !region->is_writable || !region->pages)
         continue;
      for (Addr at = round_up(region->start, TABLE_ALIGNMENT); at >= region->start && at < region->end;
           at += TABLE_ALIGNMENT) {
         TableMapping header;
         if (image_read(image, at, &header, sizeof header) && header.size % TABLE_ALIGNMENT == 0 &&
            header.rest.address > at && header.rest.size < header.size &&
            header.rest.address + header.rest.size == at + header.size &&
            is_all_anonymous(image, at, header.size))
            vector_push(tables, (Range){at, at + header.size});
      }
   }
   ranges_settle(tables);
}

// The variable at `at` holds `node`. If that is an entry of the root, the address tells where the root
// starts.
static Bool try_root_entry(Jemalloc* jemalloc, Range variables, Addr at, Addr node)
{
   static const UInt address_bits[] = {48, 57};
   static const UInt page_shifts[] = {12, 14, 16};
   for (SizeT i = 0; i < COUNT_OF(address_bits) * COUNT_OF(page_shifts); i++) {
      RadixTree tree =
         tree_for(address_bits[i / COUNT_OF(page_shifts)], page_shifts[i % COUNT_OF(page_shifts)]);
      Addr extent = confirm_node(jemalloc, &tree, 1, node);
      tree.root = at - index_at(&tree, 0, extent) * WORD;
      if (extent && tree.root >= variables.start && node_range(&tree, 0, tree.root).end <= variables.end) {
         jemalloc->tree = tree;
         return True;
      }
   }
   return False;
}

static Bool find_root(Jemalloc* jemalloc, Range variables, const Ranges* tables)
{
   Range rest = variables;
   for (Span span; next_span(jemalloc->survey->image, &rest, &span);) {
      for (Addr at = span.start; at < span.end; at += WORD) {
         Addr node = word_of(span.bytes + (at - span.start));
         if (node && ranges_have(tables, node) && try_root_entry(jemalloc, variables, at, node))
            return True;
      }
   }
   return False;
}

Bool jemalloc_find_tree(Jemalloc* jemalloc, Range variables)
{
   Ranges tables = {0};
   add_tables(jemalloc, &tables);
   Bool is_found = find_root(jemalloc, variables, &tables);
   for (SizeT i = 0; is_found && i < tables.count; i++)
      survey_add_memory(jemalloc->survey, tables.items[i]);
   vector_free(&tables);
   return is_found;
}

typedef struct {
   Jemalloc* jemalloc;
   Addr done_until;
   SizeT nodes_left; // damage could make a tree with the same node in every place
} ExtentWalk;

static UInt arena_of(Jemalloc* jemalloc, const ExtentRecord* record)
{
   UInt number = record->flags % MAX_ARENA_NUMBERS;
   if (!jemalloc->arena_places[number])
      jemalloc->arena_places[number] = survey_add_arena(jemalloc->survey, "jemalloc", number) + 1;
   return jemalloc->arena_places[number] - 1;
}

static UInt field(const ExtentRecord* record, UInt shift, UInt bits)
{
   return record->flags >> shift & ((1U << bits) - 1);
}

// Bits beyond the last slot are left out.
static UWord free_slots(Reader* reader, Addr record, SizeT first, SizeT n_slots)
{
   UWord bits = word_at(reader, record + BITMAP_OFFSET + first / 8);
   return n_slots - first >= BITS_IN_WORD ? bits : bits & (((UWord)1 << (n_slots - first)) - 1);
}

static Bool add_slab(Jemalloc* jemalloc, Addr record, Range extent, SizeT slot_size, SizeT n_free, UInt arena)
{
   Reader tables = {jemalloc->survey->image};
   SizeT n_slots = (extent.end - extent.start) / slot_size;
   if (n_slots == 0 || n_slots > (SizeT)1 << (jemalloc->tree.page_shift - 3))
      return False;
   for (SizeT first = 0; first < n_slots; first += BITS_IN_WORD)
      n_free -= __builtin_popcountl(free_slots(&tables, record, first, n_slots));
   if (n_free != 0)
      return False;
   UWord bits = 0;
   for (SizeT slot = 0; slot < n_slots; slot++, bits >>= 1) {
      Addr start = extent.start + slot * slot_size;
      if (slot % BITS_IN_WORD == 0)
         bits = free_slots(&tables, record, slot, n_slots);
      if (bits & 1)
         survey_add_free(jemalloc->survey, arena, (Range){start, start + slot_size});
      else
         survey_add_block(jemalloc->survey, start, slot_size, arena);
   }
   return True;
}

// False if its record does not add up.
static Bool add_active_extent(Jemalloc* jemalloc, Addr address, const ExtentRecord* record, Range extent)
{
   UInt shift = jemalloc->version->state_shift + jemalloc->version->state_bits;
   UInt size_class = field(record, shift, SIZE_CLASS_BITS);
   UInt arena = arena_of(jemalloc, record);
   // It is being purged, or waits in a cache of extents.
   if (size_class == jemalloc->n_sizes) {
      survey_add_free(jemalloc->survey, arena, extent);
      return True;
   }
   if (size_class > jemalloc->n_sizes || held_word_in(&jemalloc->held, (Range){address, address + 1}))
      return False;
   SizeT size = jemalloc->sizes[size_class];
   if (record->flags & IS_SLAB) {
      SizeT n_free = field(record, shift + SIZE_CLASS_BITS, jemalloc->tree.page_shift - 2);
      return size_class < jemalloc->n_small_sizes && add_slab(jemalloc, address, extent, size, n_free, arena);
   }
   SizeT page_size = (SizeT)1 << jemalloc->tree.page_shift;
   Bool is_padded = record->address != extent.start;
   jemalloc->pads_large_blocks |= is_padded || (size >= 4 * page_size && size < extent.end - extent.start);
   if (jemalloc->version->has_exact_large_sizes && size_class >= jemalloc->n_small_sizes) {
      // Unless an option forbids it, the extent has a page more than the block, for the random start.
      SizeT room = extent.end - extent.start - (is_padded ? page_size : 0);
      if (!is_padded && room <= size)
         vector_push(&jemalloc->maybe_padded, jemalloc->survey->walk->live.blocks.count);
      size = MIN_OF(size, room);
   }
   if (size == 0 || size > extent.end - record->address)
      return False;
   survey_add_block(jemalloc->survey, record->address, size, arena);
   return True;
}

static void add_extent(Jemalloc* jemalloc, Addr address, const ExtentRecord* record, Range extent)
{
   Survey* survey = jemalloc->survey;
   UInt state = field(record, jemalloc->version->state_shift, jemalloc->version->state_bits);
   survey_add_memory(survey, extent);
   if (state == STATE_RETAINED) {
      // The kernel has these pages back, unless a huge page has brought them in again.
      ULong resident = bytes_with_flag(jemalloc->reader, extent, PAGE_RESIDENT);
      UInt arena = arena_of(jemalloc, record);
      survey->walk->arenas.items[arena].free_bytes += resident;
      survey->walk->arenas.items[arena].resident_free_bytes += resident;
   } else if (state != STATE_ACTIVE) {
      survey_add_free(survey, arena_of(jemalloc, record), extent);
   } else if (!add_active_extent(jemalloc, address, record, extent)) {
      survey_add_unread(survey, extent, jemalloc->held.count > 0 ? UNREAD_CHANGING : UNREAD_DAMAGED);
   }
}

static void add_entry(ExtentWalk* walk, Addr page, Addr address)
{
   Jemalloc* jemalloc = walk->jemalloc;
   ExtentRecord record;
   Range extent = extent_of(jemalloc, &jemalloc->tree, address, &record);
   if (extent.start == page) {
      add_extent(jemalloc, address, &record, extent);
      walk->done_until = extent.end;
      return;
   }
   // The last page of an extent has an entry too, and so has every page of a slab.
   Range unread = {page, page + ((SizeT)1 << jemalloc->tree.page_shift)};
   if (range_has(extent, page))
      unread.start = MAX_OF(extent.start, walk->done_until);
   Bool is_missing = bytes_with_flag(jemalloc->reader, (Range){address, address + 1}, PAGE_MISSING) > 0;
   UnreadCause cause = jemalloc->held.count > 0 ? UNREAD_CHANGING : UNREAD_DAMAGED;
   survey_add_unread(jemalloc->survey, unread, is_missing ? UNREAD_MISSING : cause);
   walk->done_until = unread.end;
}

// What lies behind a missing part of the tree may be jemalloc's, as far as it is anonymous memory.
static void add_missing_entries(ExtentWalk* walk, UInt level, Range node, Addr base)
{
   Jemalloc* jemalloc = walk->jemalloc;
   const Image* image = jemalloc->survey->image;
   UInt shift = shift_of(&jemalloc->tree, level);
   SizeT size = entry_size(&jemalloc->tree, level);
   for (Addr at = node.start, end; at < node.end; at = end) {
      end = MIN_OF(round_up(at + 1, image->page_size), node.end);
      if (bytes_with_flag(jemalloc->reader, (Range){at, end}, PAGE_MISSING) == 0)
         continue;
      Range behind = {
         base + ((at - node.start) / size << shift), base + ((end - node.start) / size << shift)};
      vector_for_each (region, &image->regions)
         if (is_anonymous(region) && region->is_writable && region->start < behind.end &&
            region->end > behind.start)
            jemalloc->survey->walk->unread_bytes[UNREAD_MISSING] +=
               MIN_OF(region->end, behind.end) - MAX_OF(region->start, behind.start);
   }
}

static void walk_node(ExtentWalk* walk, UInt level, Addr node, Addr base) // NOLINT(misc-no-recursion)
{
   const RadixTree* tree = &walk->jemalloc->tree;
   Range rest = node_range(tree, level, node);
   SizeT size = entry_size(tree, level);
   UInt shift = shift_of(tree, level);
   if (walk->nodes_left == 0 || node % WORD != 0)
      return;
   walk->nodes_left--;
   add_missing_entries(walk, level, rest, base);
   for (Span span; next_span(walk->jemalloc->survey->image, &rest, &span);) {
      for (Addr at = node + round_up(span.start - node, size); at < span.end; at += size) {
         UWord entry = word_of(span.bytes + (at - span.start));
         if (!entry)
            continue;
         Addr address = base + ((at - node) / size << shift);
         if (level + 1 < tree->height)
            walk_node(walk, level + 1, entry, address);
         else if (address >= walk->done_until && record_in(tree, entry))
            add_entry(walk, address, record_in(tree, entry));
      }
   }
}

void jemalloc_walk_extents(Jemalloc* jemalloc)
{
   const RadixTree* tree = &jemalloc->tree;
   Range leaf = node_range(tree, tree->height - 1, 0);
   ExtentWalk walk = {jemalloc, .nodes_left = tree->height};
   vector_for_each (range, &jemalloc->survey->walk->live.allocator_memory)
      walk.nodes_left += (range->end - range->start) / leaf.end * tree->height;
   walk_node(&walk, 0, tree->root, 0);
   vector_for_each (place, &jemalloc->maybe_padded) {
      LiveBlock* block = &jemalloc->survey->walk->live.blocks.items[*place];
      SizeT page_size = (SizeT)1 << tree->page_shift;
      if (jemalloc->pads_large_blocks && block->size > page_size)
         block->size -= page_size;
   }
   vector_free(&jemalloc->maybe_padded);
}
