// SPDX-License-Identifier: GPL-2.0-or-later
// Merges stacks with costs into a call graph.
//
// Viewers add up the costs of a function's calls, so a function that is on a stack twice would count twice.
// Direct recursion is folded into one frame. A function that comes back through others gets callgrind's
// suffix, as in "parse'2".

#include "core/writers/stack_graph.h"

// The costs of one source line: its own if `callee` is NULL, or else those of its calls to that function.
typedef struct Entry {
   struct Entry* next;
   struct Node* callee;
   UInt line, callee_line;
   ULong n_calls;
   ULong costs[];
} Entry;

typedef struct Node {
   struct Node* same_name;
   CostFunction function;
   WordMap entries; // chains, by a hash of line and callee
   VECTOR(Entry*) in_order;
} Node;

struct StackGraph {
   const Recording* recording;
   UInt n_events;
   WordMap nodes_by_name;
   VECTOR(Node*) nodes;
   WordMap times_on_stack;
};

StackGraph* stack_graph_new(const Recording* recording, UInt n_events)
{
   StackGraph* graph = host_alloc(sizeof(StackGraph));
   graph->recording = recording;
   graph->n_events = n_events;
   return graph;
}

static const HChar* name_of(Names* names, const Frame* frame)
{
   if (frame->function)
      return frame->function;
   HChar address[32];
   text_format(address, sizeof address, "0x%016lx", frame->ip);
   return names_intern(names, address);
}

static const HChar* with_level(Names* names, const HChar* name, UWord level)
{
   if (level == 1)
      return name;
   SizeT size = strlen(name) + 32;
   HChar* text = host_alloc(size);
   text_format(text, size, "%s'%lu", name, level);
   name = names_intern(names, text);
   host_free(text);
   return name;
}

static Node* node_for(StackGraph* graph, const HChar* name, const Frame* frame)
{
   Node** first = (Node**)word_map_slot(&graph->nodes_by_name, (UWord)name);
   for (Node* node = *first; node; node = node->same_name)
      if (node->function.file == frame->file && node->function.object == frame->object)
         return node;
   Node* node = host_alloc(sizeof(Node));
   *node = (Node){*first, {name, frame->file, frame->object}};
   *first = node;
   vector_push(&graph->nodes, node);
   return node;
}

static Entry* entry_for(const StackGraph* graph, Node* node, UInt line, Node* callee)
{
   Entry** first = (Entry**)word_map_slot(&node->entries, ((UWord)callee + 2 * (UWord)line) | 1);
   for (Entry* entry = *first; entry; entry = entry->next)
      if (entry->line == line && entry->callee == callee)
         return entry;
   Entry* entry = host_alloc(sizeof(Entry) + graph->n_events * sizeof(ULong));
   *entry = (Entry){.next = *first, .callee = callee, .line = line};
   *first = entry;
   vector_push(&node->in_order, entry);
   return entry;
}

static void charge(const StackGraph* graph, Entry* entry, const ULong* costs, ULong n_calls)
{
   entry->n_calls += MAX_OF(n_calls, 1);
   for (UInt i = 0; i < graph->n_events; i++)
      entry->costs[i] += costs[i];
}

void stack_graph_add(StackGraph* graph, const FrameIds* frames, const ULong* costs, ULong n_calls)
{
   const Symbols* symbols = graph->recording->symbols;
   const Frame unknown = {0};
   Node* caller = NULL;
   UInt caller_line = 0;
   for (SizeT i = frames->count; i-- > 0;) {
      const Frame* frame = frame_at(symbols, frames->items[i]);
      const HChar* name = name_of(symbols->names, frame);
      if (i > 0 && name == name_of(symbols->names, frame_at(symbols, frames->items[i - 1])))
         continue;
      UWord level = ++*word_map_slot(&graph->times_on_stack, (UWord)name);
      Node* node = node_for(graph, with_level(symbols->names, name, level), frame);
      if (caller) {
         Entry* call = entry_for(graph, caller, caller_line, node);
         call->callee_line = frame->line;
         charge(graph, call, costs, n_calls);
      }
      caller = node;
      caller_line = frame->line;
   }
   if (!caller)
      caller = node_for(graph, name_of(symbols->names, &unknown), &unknown);
   charge(graph, entry_for(graph, caller, caller_line, NULL), costs, n_calls);
   word_map_free(&graph->times_on_stack);
}

void stack_graph_write(StackGraph* graph, Out* out, const CostEvent* events)
{
   CallgrindWriter writer;
   callgrind_begin(&writer, out, graph->recording, events, graph->n_events, NULL);
   vector_for_each (node, &graph->nodes) {
      callgrind_function(&writer, &(*node)->function);
      vector_for_each (item, &(*node)->in_order) {
         Entry* entry = *item;
         if (entry->callee)
            callgrind_call(&writer, entry->line, &entry->callee->function, entry->callee_line, entry->n_calls,
               entry->costs);
         else
            callgrind_line(&writer, entry->line, entry->costs);
         host_free(entry);
      }
   }
   callgrind_end(&writer);

   vector_for_each (node, &graph->nodes) {
      word_map_free(&(*node)->entries);
      vector_free(&(*node)->in_order);
      host_free(*node);
   }
   vector_free(&graph->nodes);
   word_map_free(&graph->nodes_by_name);
   host_free(graph);
}
