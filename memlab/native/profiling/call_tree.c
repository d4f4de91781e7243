// SPDX-License-Identifier: GPL-2.0-or-later
// Counts samples by stack, with no lock.

#include "native/profiling/call_tree.h"

#include "core/support/word_map.h"
#include "image/runtime/runtime.h"

enum { MAX_NODES = sizeof(Addr) == 8 ? 1 << 19 : 1 << 17, N_BUCKETS = MAX_NODES / 8 };

// The first nodes are the roots of whole and of truncated stacks. Below each come nodes whose `ip` stands for
// a stack's tenants, and below those the frames.
enum { NO_NODE, ROOT_OF_WHOLE, ROOT_OF_TRUNCATED, FIRST_NODE };

typedef struct {
   Addr ip;
   UInt parent, same_bucket;
   UInt epoch;
   UInt n_samples;
} Node;

typedef struct {
   UInt n_nodes;
   UInt buckets[N_BUCKETS];
   Node nodes[MAX_NODES];
} Tree;

static Tree* tree;
static __thread UInt last_node;

Bool call_tree_reset(void)
{
   if (tree)
      host_unmap(tree, sizeof *tree);
   last_node = NO_NODE;
   tree = runtime_try_map(sizeof *tree);
   if (tree)
      tree->n_nodes = FIRST_NODE;
   return tree != NULL;
}

// Two threads may add the same node at once. Its stacks are then listed twice, which readers allow.
static UInt child_of(UInt parent, Addr ip, UInt epoch)
{
   UInt* bucket = &tree->buckets[hash_word(hash_step(ip, parent)) % N_BUCKETS];
   UInt first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
   for (UInt index = first; index; index = tree->nodes[index].same_bucket)
      if (tree->nodes[index].ip == ip && tree->nodes[index].parent == parent)
         return index;
   if (__atomic_load_n(&tree->n_nodes, __ATOMIC_RELAXED) >= MAX_NODES)
      return NO_NODE;
   UInt index = __atomic_fetch_add(&tree->n_nodes, 1, __ATOMIC_RELAXED);
   if (index >= MAX_NODES)
      return NO_NODE;
   Node* node = &tree->nodes[index];
   *node = (Node){ip, parent, first, epoch};
   while (!__atomic_compare_exchange_n(
      bucket, &node->same_bucket, index, True, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
      continue;
   return index;
}

Bool call_tree_add_to_last(UInt n_samples)
{
   if (last_node)
      __atomic_fetch_add(&tree->nodes[last_node].n_samples, n_samples, __ATOMIC_RELEASE);
   return last_node != NO_NODE;
}

Bool call_tree_add(const Stack* stack, UInt n_samples)
{
   UInt deepest = stack->is_truncated ? ROOT_OF_TRUNCATED : ROOT_OF_WHOLE;
   UInt next = child_of(deepest, (Addr)(stack->tenants ^ stack->tenants >> 32), stack->epoch);
   for (UInt i = stack->n_ips; next && i-- > 0;) {
      deepest = next;
      next = child_of(deepest, stack->ips[i], stack->epoch);
   }
   last_node = next ? next : deepest;
   call_tree_add_to_last(n_samples);
   return next != NO_NODE;
}

void call_tree_visit(void (*visit)(const Stack* stack, UInt n_samples, void* context), void* context)
{
   Stack* stack = host_alloc(sizeof *stack);
   UInt n_nodes = MIN_OF(__atomic_load_n(&tree->n_nodes, __ATOMIC_RELAXED), (UInt)MAX_NODES);
   for (const Node* leaf = tree->nodes; leaf < tree->nodes + n_nodes; leaf++) {
      UInt n_samples = __atomic_load_n(&leaf->n_samples, __ATOMIC_ACQUIRE);
      if (n_samples == 0)
         continue;
      stack->n_ips = 0;
      stack->epoch = leaf->epoch;
      const Node* node = leaf;
      for (; node->parent >= FIRST_NODE; node = &tree->nodes[node->parent])
         stack->ips[stack->n_ips++] = node->ip;
      stack->is_truncated = node->parent == ROOT_OF_TRUNCATED;
      visit(stack, n_samples, context);
   }
   host_free(stack);
}
