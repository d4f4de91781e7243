// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the native profile's field `holders`.

#include "core/holders/profile_fields.h"

#include "core/holders/labels.h"
#include "core/writers/profile.h"
#include "core/writers/use_text.h"

static const HChar* const kind_names[] = {
   [HOLDER_GLOBAL] = "global",
   [HOLDER_DATA] = "data",
   [HOLDER_TLS] = "tls",
   [HOLDER_MAPPING] = "mapping",
   [HOLDER_STACK] = "stack",
   [HOLDER_REGISTERS] = "registers",
   [HOLDER_KERNEL] = "kernel",
   [HOLDER_FORKED] = "forked",
   [HOLDER_LOST] = "lost",
   [HOLDER_SHARED] = "shared",
   [HOLDER_BLOCKS] = "blocks",
   [HOLDER_OTHER] = "other",
};

static void write_amount(Json* json, Amount amount)
{
   json_count(json, "bytes", amount.bytes);
   json_count(json, "blocks", amount.blocks);
}

static void write_frame(Json* json, FrameId frame)
{
   if (frame != NO_FRAME)
      json_number(json, "frame", frame);
}

static void write_type(Json* json, const BlockType* type)
{
   write_frame(json, type->frame);
   json_string(json, "class", type->class_name);
}

static void write_place(Json* json, Place place)
{
   json_string(json, "file", place.file);
   json_count(json, "line", place.line);
}

static void write_root(Json* json, Symbols* symbols, const HolderNode* node)
{
   const RootName* root = &node->root;
   if (root->symbol && root->kind < HOLDER_STACK)
      json_string(json, "symbol", label_demangle(symbols, root->symbol));
   json_string(json, "object", root->path);
   write_place(json, node->place);
   json_count(json, "thread", root->thread);
   write_frame(json, root->frame);
}

static void write_sharers(Json* json, const HolderNode* node)
{
   json_open(json, "holders", '[');
   for (UInt i = 0; i < MAX_NAMED_HOLDERS; i++)
      json_string(json, NULL, node->holders[i]);
   json_close(json, ']');
   json_flag(json, "more_holders", node->has_more_holders);
}

static void write_blocks(Json* json, const HolderNode* node)
{
   write_type(json, node->type);
   json_flag(json, "folded", node->is_folded);
   if (node->has_offset)
      json_number(json, "offset", node->offset);
   json_string(json, "member", node->member);
   json_string(json, "path", node->path);
   json_string(json, "type", node->type_name);
   write_place(json, node->place);
   if (node->has_elements)
      json_number(json, "elements", node->n_elements);
   if (node->way)
      json_number(json, "way", node->way - 1);

   json_open(json, "stacks", '[');
   for (const SiteShare* share = node->stacks; share < node->stacks + MAX_NODE_STACKS && share->site;
        share++) {
      Int index = profile_stack_index(share->site);
      if (index < 0)
         continue;
      json_open(json, NULL, '[');
      json_number(json, NULL, index);
      json_number(json, NULL, share->amount.bytes);
      json_number(json, NULL, share->amount.blocks);
      json_close(json, ']');
   }
   json_close(json, ']');

   if (!node->referrers[0].n_pointers)
      return;
   json_open(json, "referrers", '[');
   for (UInt i = 0; i < MAX_REFERRERS && node->referrers[i].n_pointers; i++) {
      json_open(json, NULL, '[');
      json_number(json, NULL, node->referrers[i].node);
      json_number(json, NULL, node->referrers[i].n_pointers);
      json_close(json, ']');
   }
   json_close(json, ']');
}

static void write_node(Json* json, Symbols* symbols, const HolderNode* node)
{
   HChar identity[sizeof "0123456789abcdef"];
   text_format(identity, sizeof identity, "%016llx", node->identity);
   json_open(json, NULL, '{');
   json_string(json, "id", identity);
   if (node->parent != NO_NODE)
      json_number(json, "parent", node->parent);
   json_string(json, "kind", kind_names[node->kind]);
   json_string(json, "label", node->label);
   write_amount(json, node->own);
   json_count(json, "retained", node->retained.bytes);
   json_count(json, "retained_blocks", node->retained.blocks);
   use_write_counts(json, node->unused);
   if (node->kind == HOLDER_BLOCKS)
      write_blocks(json, node);
   else if (node->kind == HOLDER_SHARED)
      write_sharers(json, node);
   else if (node->kind != HOLDER_OTHER)
      write_root(json, symbols, node);
   json_close(json, '}');
}

static void write_start_of_way(Json* json, const Way* way)
{
   const RootName* root = &way->root;
   if (way->from) {
      json_number(json, "from", way->from - 1);
   } else if (way->offsets.binary) {
      json_number(json, "object", way->offsets.binary->number);
      json_address(json, "code", way->offsets.code);
   } else if (root->binary) {
      json_number(json, "object", root->binary->number);
      json_address(json, root->kind == HOLDER_TLS ? "tls" : "data", root->in_file);
   }
}

static void write_way(Json* json, const Way* way)
{
   const Offsets* offsets = &way->offsets;
   json_open(json, NULL, '{');
   if (!offsets->is_mixed) {
      write_start_of_way(json, way);
      json_count(json, "first", offsets->first);
      json_count(json, "last", offsets->last);
      json_count(json, "stride", offsets->stride);
      json_count(json, "depth", offsets->depth);
      if (offsets->class && offsets->class->binary) {
         json_string(json, "class", offsets->class->symbol);
         json_number(json, "class_object", offsets->class->binary->number);
      }
      json_flag(json, "other_links", offsets->has_other_links);
      json_open(json, "links", '[');
      for (UInt i = 0; i < offsets->n_links; i++)
         json_number(json, NULL, offsets->links[i]);
      json_close(json, ']');
   }
   json_close(json, '}');
}

static void write_cycle(Json* json, const Cycle* cycle)
{
   json_open(json, NULL, '{');
   json_number(json, "count", cycle->count);
   write_amount(json, cycle->lost);
   json_open(json, "links", '[');
   for (const CycleLink* link = cycle->links; link < cycle->links + cycle->n_links; link++) {
      json_open(json, NULL, '{');
      json_string(json, "label", link->type->label);
      write_type(json, link->type);
      json_number(json, "offset", link->offset);
      json_number(json, "repeats", link->repeats);
      json_close(json, '}');
   }
   json_close(json, ']');
   json_flag(json, "truncated", cycle->is_truncated);
   json_string(json, "path", cycle->path);
   json_close(json, '}');
}

static void write_interior(Json* json, const InteriorPointers* pointers)
{
   json_open(json, NULL, '{');
   json_string(json, "label", pointers->type->label);
   write_type(json, pointers->type);
   write_amount(json, pointers->amount);
   json_string(json, "source", pointers->source);
   if (pointers->has_source_offset)
      json_number(json, "source_offset", pointers->source_offset);
   json_number(json, "offset", pointers->offset);
   json_close(json, '}');
}

void holders_write_field(Json* json, Symbols* symbols, const Holders* holders)
{
   json_open(json, "holders", '{');
   json_string(json, "at", holders->tree.is_near_peak ? "peak" : NULL);
   json_number(json, "ms", holders->tree.ms);
   write_amount(json, holders->tree.total);
   if (holders->tree.knows_use)
      use_write_field(json, holders->tree.window);
   json_open(json, "nodes", '[');
   vector_for_each (node, &holders->tree.nodes)
      write_node(json, symbols, node);
   json_close(json, ']');
   json_open(json, "ways", '[');
   vector_for_each (way, &holders->tree.ways)
      write_way(json, way);
   json_close(json, ']');
   json_open(json, "cycles", '[');
   vector_for_each (cycle, &holders->cycles)
      write_cycle(json, cycle);
   json_close(json, ']');
   json_open(json, "interior", '[');
   vector_for_each (pointers, &holders->interior)
      write_interior(json, pointers);
   json_close(json, ']');
   json_close(json, '}');
}
