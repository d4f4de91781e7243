// SPDX-License-Identifier: GPL-2.0-or-later
// Gives sites to the blocks of a walk.

#include "image/examiner/unrecorded.h"

#include "core/holders/labels.h"
#include "core/support/quantity.h"
#include "image/symbols/frame_names.h"

static const Callee unknown_callee = {NULL, FAMILY_ANY};

// Blocks that are alike in all that we know of them.
typedef struct {
   UShort node; // as in Origins.node_by_block
   UChar kind;
   const HChar* class_name;
   SizeT size; // 0 for all those above LARGEST_NAMED_SIZE
} Likeness;

typedef struct {
   Likeness likeness;
   VECTOR(UInt) sampled_sites; // one for each of its blocks that was sampled
   UInt n_given;
   Site* site; // for want of those
} Cell;

typedef struct {
   UInt node;
   SiteShare share;
   const HChar* class_name;
} NodeShare;

typedef struct {
   const Subject* subject;
   const Findings* findings;
   Names* names;
   VECTOR(Cell) cells;
   VECTOR(NodeShare) shares;
   PairMap cell_by_likeness, share_by_node_and_site; // counted from 1
} Namer;

// In a forked child, nothing tells whose such blocks are. What the child itself piles up is soon sampled.
static Site* make_site(const Subject* subject, const SiteKey* key)
{
   Bool is_new;
   Site* site = sites_intern(subject->ledger, key, &is_new);
   site->is_inherited = subject->process->forked_from[0] != '\0';
   ASSERT_OR_SAY(site->id < NO_SITE, "too many sites");
   site->is_unrecorded = True;
   return site;
}

static void count_block(Site* site, SizeT size)
{
   site->live.bytes += size;
   site->live.blocks++;
   site->min_size = MIN_OF(site->min_size, size);
   site->max_size = MAX_OF(site->max_size, size);
}

void unrecorded_sort_by_size(Blocks* blocks, const Subject* subject)
{
   Ledger* ledger = subject->ledger;
   Site** by_size = host_alloc((LARGEST_NAMED_SIZE + 2) * sizeof(Site*));
   vector_for_each (block, &blocks->live.blocks) {
      SizeT size = MIN_OF((SizeT)block->size, LARGEST_NAMED_SIZE + 1);
      if (UNLIKELY(!by_size[size]))
         by_size[size] =
            make_site(subject, &(SiteKey){&ledger->ignored_heap, &unknown_callee, .tenants = size});
      count_block(by_size[size], block->size);
      block->site = by_size[size]->id;
   }
   host_free(by_size);
   // A stack's verdicts then add up to its live bytes.
   if (!subject->sample_bytes)
      vector_for_each (known, &blocks->known_sites)
         blocks->live.blocks.items[known->block].size = known->size;
}

static const HolderNode* node_of(const Namer* namer, UShort node)
{
   return node == (UShort)NO_NODE ? NULL : &namer->findings->tree->nodes.items[node & ~IS_BELOW_NODE];
}

static const HolderNode* parent_of(const Namer* namer, const HolderNode* node)
{
   return node_of(namer, node->parent);
}

static Likeness likeness_of(const Namer* namer, BlockId id, Extent block)
{
   const Findings* findings = namer->findings;
   Likeness likeness = {findings->tree->nodes.count ? findings->origins->node_by_block[id] : (UShort)NO_NODE,
      findings->search ? leak_search_kind(findings->search, id) : LEAK_REACHABLE};
   // What is held and big is mostly an array, which must keep its site as it grows.
   Bool is_lost = likeness.kind == LEAK_DEFINITE || likeness.kind == LEAK_INDIRECT;
   likeness.size = block.size <= LARGEST_NAMED_SIZE || is_lost ? block.size : 0;
   const HolderNode* node = likeness.node & IS_BELOW_NODE ? NULL : node_of(namer, likeness.node);
   UWord first;
   if (node && !node->is_mixed)
      likeness.class_name = node->type->class_name;
   else if (view_read(findings->view, block.start, &first))
      likeness.class_name = class_known_by_word(&findings->origins->class_by_word, first);
   return likeness;
}

static Cell* cell_of(Namer* namer, BlockId id, Extent block)
{
   Likeness likeness = likeness_of(namer, id, block);
   UWord* number = pair_map_slot(&namer->cell_by_likeness, (UWord)likeness.class_name,
      (ULong)likeness.size << 24 | (ULong)likeness.kind << 16 | likeness.node);
   if (UNLIKELY(!*number)) {
      vector_push(&namer->cells, (Cell){likeness});
      *number = namer->cells.count;
   }
   return &namer->cells.items[*number - 1];
}

// Such as "in app.sessions[*]", or "under global 'server'".
static const HChar* describe_place(const Namer* namer, UShort place)
{
   const HolderNode* node = node_of(namer, place);
   if (!node)
      return "";
   if (node->path && !(place & IS_BELOW_NODE))
      return label_format(namer->names, " in %s", node->path);
   while (!node->path && node->kind == HOLDER_BLOCKS)
      node = parent_of(namer, node);
   if (node->kind == HOLDER_LOST)
      return namer->findings->view->lacks_memory ? " with no known holder" : " that nothing holds";
   return label_format(
      namer->names, node->kind == HOLDER_SHARED ? " %s" : " under %s", node->path ? node->path : node->label);
}

// Reports leave a name in parentheses whole, where they would shorten a function's.
static Site* name_cell(const Namer* namer, const Likeness* likeness)
{
   Names* names = namer->names;
   const HChar* class_name = likeness->class_name;
   Addr ips[MAX_STACK_DEPTH];
   UInt count = 0;
   ips[count++] = image_symbols_describing_address(label_format(names, "(%s%sblocks %s %s bytes%s)",
      class_name ? class_name : "", class_name ? " " : "", likeness->size ? "of" : "over",
      GROUPED(likeness->size ? likeness->size : LARGEST_NAMED_SIZE), describe_place(namer, likeness->node)));
   const HolderNode* node = node_of(namer, likeness->node);
   if (node && !(likeness->node & IS_BELOW_NODE))
      node = parent_of(namer, node);
   for (; node && node->kind != HOLDER_LOST && count < COUNT_OF(ips); node = parent_of(namer, node))
      ips[count++] = image_symbols_describing_address(label_format(names, "(%s)",
         node->path                       ? node->path
            : node->kind == HOLDER_BLOCKS ? node->type->label
                                          : node->label));

   // Beside a recording, the main heap's figures are the recorder's alone.
   Ledger* ledger = namer->subject->ledger;
   Heap* heap = namer->subject->recorder == RECORDER_INSPECT ? &ledger->main_heap : &ledger->ignored_heap;
   return make_site(namer->subject, &(SiteKey){heap, &unknown_callee, ips, count, .epoch = DESCRIBING_EPOCH});
}

// Blocks that are alike were equally likely to be sampled, so they are dealt out to the stacks of those that
// were.
static Site* site_from_cell(const Namer* namer, Cell* cell)
{
   if (cell->sampled_sites.count > 0)
      return namer->subject->ledger->sites
         .items[cell->sampled_sites.items[cell->n_given++ % cell->sampled_sites.count]];
   if (UNLIKELY(!cell->site))
      cell->site = name_cell(namer, &cell->likeness);
   return cell->site;
}

static void note_share(Namer* namer, const Likeness* likeness, Site* site, SizeT size)
{
   if (likeness->node & IS_BELOW_NODE)
      return;
   UWord* number = pair_map_slot(&namer->share_by_node_and_site, likeness->node, site->id);
   if (UNLIKELY(!*number)) {
      vector_push(&namer->shares, (NodeShare){likeness->node, {site}, likeness->class_name});
      *number = namer->shares.count;
   }
   Amount* amount = &namer->shares.items[*number - 1].share.amount;
   amount->bytes += size;
   amount->blocks++;
}

static Int compare_shares(const void* left, const void* right)
{
   const NodeShare* a = left;
   const NodeShare* b = right;
   if (a->node != b->node)
      return COMPARE(a->node, b->node);
   return a->share.amount.bytes != b->share.amount.bytes
      ? COMPARE(b->share.amount.bytes, a->share.amount.bytes)
      : COMPARE(a->share.site->id, b->share.site->id);
}

static void give_nodes_their_stacks(Namer* namer)
{
   const Findings* findings = namer->findings;
   vector_sort(&namer->shares, compare_shares);
   UInt rank = 0;
   vector_for_each (share, &namer->shares) {
      HolderNode* node = &findings->tree->nodes.items[share->node];
      rank = share > namer->shares.items && share[-1].node == share->node ? rank + 1 : 0;
      if (rank == 0)
         memset(node->stacks, 0, sizeof node->stacks);
      if (rank < MAX_NODE_STACKS)
         node->stacks[rank] = share->share;
      if (rank == 0 && !share->share.site->is_unrecorded) {
         node->type =
            origins_type(findings->origins, findings->view->symbols, share->share.site, share->class_name);
         node->label = label_format(namer->names, "%s%s", node->type->label,
            share->share.amount.blocks < node->own.blocks ? " and others" : "");
      }
   }
}

// An inspection has no history, so its heap is shown as it is now.
static void fill_heap(Ledger* ledger)
{
   Heap* heap = &ledger->main_heap;
   vector_for_each (site, &heap->sites) {
      (*site)->allocated = (*site)->live;
      heap->now.live.bytes += (*site)->live.bytes;
      heap->now.live.blocks += (*site)->live.blocks;
   }
   heap->now.time[TIME_MS] = clock_read_ms(&ledger->clock);
   heap_record_peaks(heap);
}

void unrecorded_name(Blocks* blocks, const Subject* subject, const Findings* findings)
{
   Ledger* ledger = subject->ledger;
   const BlockList* list = &blocks->list;
   Namer namer = {subject, findings, findings->view->symbols->names};
   vector_for_each (site, &ledger->ignored_heap.sites)
      if ((*site)->is_unrecorded)
         (*site)->live = (Amount){0};
   // After an attach, a block without a stack may simply be older than the recording.
   if (subject->recorder == RECORDER_NATIVE) {
      vector_for_each (known, &blocks->known_sites) {
         Cell* cell = cell_of(&namer, known->block, block_list_at(list, known->block));
         vector_push(&cell->sampled_sites, known->site);
      }
   }

   SizeT n_known = 0;
   UInt* sites = block_list_renew_sites(&blocks->list);
   for (BlockId id = 0; id < list->count; id++) {
      Extent block = block_list_at(list, id);
      Cell* cell = cell_of(&namer, id, block);
      Bool is_known = n_known < blocks->known_sites.count && blocks->known_sites.items[n_known].block == id;
      Site* site = is_known ? ledger->sites.items[blocks->known_sites.items[n_known++].site]
                            : site_from_cell(&namer, cell);
      if (site->is_unrecorded)
         count_block(site, block.size);
      sites[id] = site->id;
      note_share(&namer, &cell->likeness, site, block.size);
   }
   give_nodes_their_stacks(&namer);
   if (subject->recorder == RECORDER_INSPECT)
      fill_heap(ledger);

   vector_for_each (cell, &namer.cells)
      vector_free(&cell->sampled_sites);
   vector_free(&namer.cells);
   vector_free(&namer.shares);
   pair_map_free(&namer.cell_by_likeness);
   pair_map_free(&namer.share_by_node_and_site);
}
