// SPDX-License-Identifier: GPL-2.0-or-later
// Judges the use of a block, and prints a line for each holder that explains many unused bytes.

#include "core/holders/unused.h"

#include "core/support/quantity.h"
#include "core/writers/use_text.h"

// A holder is left out if it has less than this part of all the unused bytes.
enum { NOTABLE_PART = 50 };

// A node of a tree has three links, and its block may be in a list too.
enum { MAX_LINKS = 5 };

typedef enum { BY_STALE, BY_UNREAD } Measure;

typedef struct {
   const HolderNode* node;
   ULong bytes;
} Entry;

typedef VECTOR(Entry) Entries;

// A link is a pointer to a block, or NULL beside such a pointer. A lone zero is more likely a number.
static Bool only_links_were_used(const View* view, const Block* block)
{
   Addr words[MAX_LINKS + 1];
   UInt count = view->ledger->use->list_used_words(block->start, block->size, words, COUNT_OF(words));
   Bool has_pointer = False;
   for (UInt i = 0; i < count; i++) {
      UWord value;
      Block target;
      if (!view_read(view, words[i], &value) || (value && !view_find(view, value, &target)))
         return False;
      has_pointer |= value != 0;
   }
   return has_pointer && count <= MAX_LINKS;
}

Unused unused_of_block(const View* view, const Block* block)
{
   Unused unused = view->ledger->use->judge(block->start, block->size);
   SizeT used = block->size - unused.stale;
   if (used == 0 ||
      (unused.stale > 0 && used <= MAX_LINKS * sizeof(Addr) && only_links_were_used(view, block)))
      unused.idle = unused.stale;
   return unused;
}

static ULong bytes_of(const HolderNode* node, Measure measure)
{
   return measure == BY_STALE ? node->unused.stale : node->unused.unread;
}

// A variable or a single object is named by its members, if those with a path account for nearly all of its
// unused bytes. A container is named itself, and not by the members of its elements.
static Bool is_named_by_members(const HolderTree* tree, UInt index, Measure measure)
{
   const HolderNode* node = &tree->nodes.items[index];
   if (node->kind == HOLDER_BLOCKS && (node->own.blocks > 1 || node->has_elements))
      return False;
   ULong bytes = 0;
   vector_for_each (child, &tree->nodes)
      if (child->parent == index && child->path)
         bytes += bytes_of(child, measure);
   return bytes >= bytes_of(node, measure) - bytes_of(node, measure) / 10;
}

static Int compare_entries(const void* left, const void* right)
{
   const Entry* a = left;
   const Entry* b = right;
   return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->node, b->node);
}

static Entries entries_of(const HolderTree* tree, Measure measure)
{
   ULong total = 0;
   vector_for_each (node, &tree->nodes)
      total += node->parent == NO_NODE ? bytes_of(node, measure) : 0;
   Entries entries = {0};
   Bool is_split[MAX_HOLDER_NODES] = {False};
   for (UInt i = 0; i < tree->nodes.count; i++) {
      const HolderNode* node = &tree->nodes.items[i];
      Bool is_candidate = node->parent == NO_NODE ? node->kind != HOLDER_LOST && node->kind != HOLDER_OTHER
                                                  : is_split[node->parent] && node->path;
      if (!is_candidate || bytes_of(node, measure) <= total / NOTABLE_PART)
         continue;
      is_split[i] = is_named_by_members(tree, i, measure);
      if (!is_split[i])
         vector_push(&entries, (Entry){node, bytes_of(node, measure)});
   }
   vector_sort(&entries, compare_entries);
   return entries;
}

static void print_entries(const HolderTree* tree, const Entries* entries, Measure measure, UInt limit)
{
   for (UInt i = 0; i < MIN_OF(entries->count, limit); i++) {
      const HolderNode* node = entries->items[i].node;
      ULong retained = node->retained.bytes;
      host_log("   %s %s%s: ", quantity_size_text(retained).text,
         node->kind == HOLDER_SHARED ? "" : "retained by ", node->path ? node->path : node->label);
      if (measure == BY_STALE)
         host_log(
            "%s %s\n", use_share_text(node->unused.stale, retained).text, use_window_text(tree->window).text);
      else
         host_log("%s\n", use_unread_text(node->unused, retained).text);
   }
}

void holders_print_unused(const HolderTree* tree, UInt limit)
{
   if (!tree->knows_use)
      return;
   Entries stale = entries_of(tree, BY_STALE);
   Entries unread = entries_of(tree, BY_UNREAD);
   if (stale.count + unread.count > 0) {
      host_log("HOLDERS of unused memory%s:\n", tree->is_near_peak ? ", near the peak" : "");
      print_entries(tree, &stale, BY_STALE, limit);
      print_entries(tree, &unread, BY_UNREAD, limit);
      host_log("\n");
   }
   vector_free(&stale);
   vector_free(&unread);
}
