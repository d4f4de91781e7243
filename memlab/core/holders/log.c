// SPDX-License-Identifier: GPL-2.0-or-later
// The log's sections on holders, lost cycles and interior pointers.

#include "core/holders/log.h"

#include "core/holders/unused.h"
#include "core/support/quantity.h"

enum {
   LITTLE_MEMORY = 1 << 20,
   SMALL_HOLDER_PARTS = 100, // of all that is held
   SMALL_BRANCH_PARTS = 20,  // of its holder
   MAX_BRANCHES = 12,
   FEW_INTERIOR_POINTERS = 3,
};

// The nodes that are shown under one holder.
typedef struct {
   const HolderTree* tree;
   ULong least; // bytes that a node must retain
   UInt count;
   UInt nodes[MAX_BRANCHES + 1];
} Outline;

// A holder, and the same variable or function in other threads.
typedef struct {
   UInt node;
   UInt n_others;
   Amount others;
   ULong bytes; // of them all
} Entry;

typedef VECTOR(Entry) Entries;

static const HChar* plural(ULong count)
{
   return count == 1 ? "" : "s";
}

static void print_amount(Amount amount)
{
   host_log("%s in %s block%s", quantity_size_text(amount.bytes).text, GROUPED(amount.blocks),
      plural(amount.blocks));
}

static Bool is_in_outline(const Outline* outline, UInt node)
{
   for (UInt i = 0; i < outline->count; i++)
      if (outline->nodes[i] == node)
         return True;
   return False;
}

static Outline outline_of(const HolderTree* tree, UInt holder)
{
   Outline outline = {tree, tree->nodes.items[holder].retained.bytes / SMALL_BRANCH_PARTS, 1, {holder}};
   for (UInt i = holder + 1; i < tree->nodes.count && outline.count < COUNT_OF(outline.nodes); i++) {
      const HolderNode* node = &tree->nodes.items[i];
      if (node->retained.bytes >= outline.least && is_in_outline(&outline, node->parent))
         outline.nodes[outline.count++] = i;
   }
   return outline;
}

static void indent(UInt depth)
{
   host_log("    ");
   for (UInt i = 0; i < depth; i++)
      host_log("  ");
}

static void print_referrer(const HolderTree* tree, const HolderNode* node, UInt depth)
{
   const Referrer* referrer = &node->referrers[0];
   const HolderNode* source = &tree->nodes.items[referrer->node];
   // A group that points at less than half of the blocks does not explain them.
   if (source->kind != HOLDER_BLOCKS || referrer->n_pointers * 2 < node->own.blocks)
      return;
   indent(depth + 2);
   if (source->type->is_unrecorded)
      host_log("pointed at by %s %s\n", GROUPED(source->own.blocks), source->label);
   else
      host_log("pointed at by %s block%s %s %s\n", GROUPED(source->own.blocks), plural(source->own.blocks),
         source->type->class_name ? "of" : "from", source->label);
}

// What the node retains through children that are not shown.
static ULong bytes_not_shown(const Outline* outline, UInt index)
{
   const HolderNode* nodes = outline->tree->nodes.items;
   ULong bytes = nodes[index].retained.bytes - nodes[index].own.bytes;
   for (UInt i = 1; i < outline->count; i++)
      if (nodes[outline->nodes[i]].parent == index)
         bytes -= nodes[outline->nodes[i]].retained.bytes;
   return bytes;
}

static void print_path(const HolderNode* node)
{
   host_log("%s", node->path);
   if (node->place.file)
      host_log(" (%s:%u)", node->place.file, node->place.line);
   if (node->type_name)
      host_log(": %s", node->type_name);
   if (node->has_elements)
      host_log(", %s element%s", GROUPED(node->n_elements), plural(node->n_elements));
   host_log("\n");
}

static void print_branch(const Outline* outline, UInt index, UInt depth)
{
   const HolderTree* tree = outline->tree;
   const HolderNode* node = &tree->nodes.items[index];
   indent(depth);
   host_log("%s", depth == 1 ? "via " : "-> ");
   HolderKind above = tree->nodes.items[node->parent].kind;
   if (node->path) {
      print_path(node);
      indent(depth + 1);
      host_log("%s", depth == 1 ? "  " : " ");
   } else if (node->has_offset && node->offset > 0) {
      host_log(above == HOLDER_GLOBAL || above == HOLDER_BLOCKS ? "+%lu: " : "+0x%lx: ", node->offset);
   }
   host_log("%s ", GROUPED(node->own.blocks));
   if (node->kind == HOLDER_OTHER) {
      host_log("in smaller groups: %s\n", quantity_size_text(node->own.bytes).text);
      return;
   }
   host_log("%s", node->is_folded ? "linked " : "");
   const BlockType* type = node->type;
   if (type->is_unrecorded) {
      host_log("%s%sblock%s %s%s", type->class_name ? type->class_name : "", type->class_name ? " " : "",
         plural(node->own.blocks), type->call, node->is_mixed ? " and others" : "");
   } else {
      if (!type->class_name && depth == 1)
         host_log("block%s ", plural(node->own.blocks));
      host_log("%s%s", type->class_name ? "" : "from ", node->label);
   }
   host_log(": %s", quantity_size_text(node->own.bytes).text);
   ULong behind = bytes_not_shown(outline, index);
   if (behind > outline->least / 2)
      host_log(", and %s behind", quantity_size_text(behind).text);
   host_log("\n");
   if (node->own.bytes >= outline->least)
      print_referrer(tree, node, depth);
}

// The recursion is no deeper than the outline is long.
static void print_branches(const Outline* outline, UInt parent, UInt depth)
{
   for (UInt i = 1; i < outline->count; i++) {
      const HolderNode* node = &outline->tree->nodes.items[outline->nodes[i]];
      if (node->parent == parent) {
         print_branch(outline, outline->nodes[i], depth);
         print_branches(outline, outline->nodes[i], depth + 1);
      }
   }
}

static void print_holder(const HolderTree* tree, const Entry* entry)
{
   const HolderNode* node = &tree->nodes.items[entry->node];
   host_log("   ");
   print_amount(node->retained);
   host_log(" %s%s\n", node->kind == HOLDER_SHARED ? "" : "retained by ", node->label);
   Outline outline = outline_of(tree, entry->node);
   print_branches(&outline, entry->node, 1);
   if (entry->n_others == 0)
      return;
   host_log("      and ");
   print_amount(entry->others);
   host_log(" by the same in %s other thread%s\n", GROUPED(entry->n_others), plural(entry->n_others));
}

// At exit, the leak summary has said all about the lost blocks.
static Bool is_holder(const HolderTree* tree, const HolderNode* node)
{
   return node->parent == NO_NODE && (node->kind != HOLDER_LOST || tree->is_near_peak);
}

static Bool is_same_in_another_thread(const RootName* a, const RootName* b)
{
   return a->thread && b->thread && a->thread != b->thread && a->kind == b->kind && a->symbol == b->symbol;
}

static Int compare_entries(const void* left, const void* right)
{
   const Entry* a = left;
   const Entry* b = right;
   return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->node, b->node);
}

// Biggest first. The same variable in many threads makes one entry, since each alone might be too small to
// show.
static Entries entries_of(const HolderTree* tree)
{
   Entries entries = {0};
   const HolderNode* nodes = tree->nodes.items;
   for (UInt i = 0; i < tree->nodes.count; i++) {
      if (!is_holder(tree, &nodes[i]) || nodes[i].kind == HOLDER_OTHER)
         continue;
      Entry* alike = NULL;
      vector_for_each (entry, &entries)
         if (!alike && is_same_in_another_thread(&nodes[entry->node].root, &nodes[i].root))
            alike = entry;
      if (alike) {
         alike->n_others++;
         alike->others.bytes += nodes[i].retained.bytes;
         alike->others.blocks += nodes[i].retained.blocks;
         alike->bytes += nodes[i].retained.bytes;
      } else {
         vector_push(&entries, (Entry){i, .bytes = nodes[i].retained.bytes});
      }
   }
   vector_sort(&entries, compare_entries);
   return entries;
}

static void print_tree(const HolderTree* tree, const HolderStyle* style)
{
   Amount rest = {0};
   vector_for_each (node, &tree->nodes)
      if (is_holder(tree, node))
         rest = (Amount){rest.bytes + node->retained.bytes, rest.blocks + node->retained.blocks};
   if (rest.blocks == 0 || (!style->shows_small_heap && rest.bytes < LITTLE_MEMORY))
      return;
   host_log("HOLDERS of the ");
   print_amount(rest);
   host_log(" %s:\n", tree->is_near_peak ? "in use near the peak" : "that the program still points to");

   ULong least = style->shows_small_shares ? 0 : rest.bytes / SMALL_HOLDER_PARTS;
   Entries entries = entries_of(tree);
   for (UInt i = 0; i < MIN_OF(entries.count, style->limit) && entries.items[i].bytes >= least; i++) {
      const Entry* entry = &entries.items[i];
      print_holder(tree, entry);
      rest.bytes -= entry->bytes;
      rest.blocks -= tree->nodes.items[entry->node].retained.blocks + entry->others.blocks;
   }
   vector_free(&entries);
   if (rest.blocks > 0) {
      host_log("   ");
      print_amount(rest);
      host_log(" under smaller holders\n");
   }
   host_log("\n");
}

static void print_cycle(const Cycle* cycle)
{
   host_log("   ");
   print_amount(cycle->lost);
   host_log(" in and behind %s cycle%s:\n", GROUPED(cycle->count), cycle->count == 1 ? "" : "s like this");
   if (cycle->path)
      host_log("      %s\n", cycle->path);
   for (UInt i = 0; i < cycle->n_links; i++) {
      const CycleLink* link = &cycle->links[i];
      Bool is_last = i + 1 == cycle->n_links && !cycle->is_truncated;
      host_log("      ");
      if (link->repeats > 1)
         host_log("%s times: ", GROUPED(link->repeats));
      const HChar* target = link->repeats > 1 ? "the next, and the last to the first"
         : i > 0                              ? "the first"
                                              : "itself";
      host_log("%s%s points at offset %lu to %s\n", link->type->class_name ? "" : "a block from ",
         link->type->label, link->offset, is_last ? target : "the next");
   }
   if (cycle->is_truncated)
      host_log("      and so on, back to the first\n");
}

static void print_interior(const InteriorPointers* pointers)
{
   host_log("   ");
   print_amount(pointers->amount);
   host_log(" %s %s\n", pointers->type->class_name ? "of" : "from", pointers->type->label);
   host_log("      %s to byte %s is ", pointers->amount.blocks == 1 ? "the pointer" : "one pointer",
      GROUPED(pointers->offset));
   if (pointers->has_source_offset)
      host_log("at offset %lu ", pointers->source_offset);
   host_log("in %s%s\n", pointers->is_source_a_root ? "" : "a block from ", pointers->source);
}

// If there are few places with interior pointers, each may be a bug, and all are shown. If there are many,
// the program uses such pointers on purpose, and only the big ones are shown.
static UInt count_notable_interior(const Holders* holders, Bool shows_small)
{
   if (shows_small || holders->interior.count <= FEW_INTERIOR_POINTERS)
      return holders->interior.count;
   UInt count = 0;
   vector_for_each (pointers, &holders->interior)
      count += pointers->amount.bytes >= holders->tree.total.bytes / SMALL_HOLDER_PARTS;
   return count;
}

void holders_print(const Holders* holders, const HolderStyle* style)
{
   if (holders->cycles.count > 0 && SET_HAS(style->shown_kinds, LEAK_DEFINITE)) {
      host_log("CYCLES among the lost blocks:\n");
      for (UInt i = 0; i < MIN_OF(holders->cycles.count, style->limit); i++)
         print_cycle(&holders->cycles.items[i]);
      host_log("\n");
   }
   UInt n_interior = MIN_OF(count_notable_interior(holders, style->shows_small_shares), style->limit);
   if (n_interior > 0 && SET_HAS(style->shown_kinds, LEAK_POSSIBLE)) {
      host_log("INTERIOR POINTERS, which are all that is left of these blocks' addresses:\n");
      for (UInt i = 0; i < n_interior; i++)
         print_interior(&holders->interior.items[i]);
      host_log("\n");
   }
   print_tree(&holders->tree, style);
   holders_print_unused(&holders->tree, style->limit);
}
