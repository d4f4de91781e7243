// SPDX-License-Identifier: GPL-2.0-or-later
// Carries out rules.
//
// What a call gives up is worked out at its entry, while the arguments still hold. Where the call may fail it
// takes effect at the return. Another thread may have got the same address by then, so each such target
// carries the serial number of what it meant.

#include "watch/actions.h"

#include "capture/site_lookup.h"
#include "heap/allocator.h"
#include "watch/arena_pointers.h"
#include "watch/bindings.h"
#include "watch/effects.h"
#include "watch/rule_values.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_vki.h"

// Beyond these a size was misread, as when the spec names the wrong argument.
enum { UNCHECKED_SIZE = 1 << 20 };
#define MAX_SIZE (1ULL << 48)

#define ALLOCATING_VERBS (SET_OF(VERB_ALLOC) | SET_OF(VERB_REALLOC))

// What a call's notes hold.
enum { NOTE_TARGETS, NOTE_SERIAL, NOTE_IS_IN_ALLOCATION };

// Beyond this many enclosing calls, they are a recursive destructor's and not wrappers.
enum { MAX_WRAPPERS = 8 };

// A block or a pool that a call was given.
typedef struct Target {
   struct Target* next;
   const Rule* rule;
   BlockKey key;
   ULong serial; // 0 if nothing had the key
   ULong index;
   Bool is_done;
} Target;

static Target* spare_targets;

// Valgrind reuses its thread ids, and these are never reused.
static ULong* thread_numbers;
static ULong n_threads;
static ULong running_thread;

void actions_thread_created(ThreadId parent, ThreadId child)
{
   if (!thread_numbers)
      thread_numbers = VG_(calloc)("memlab.thread_numbers", VG_N_THREADS, sizeof(ULong));
   thread_numbers[child] = ++n_threads;
}

void actions_thread_resumed(ThreadId tid)
{
   running_thread = thread_numbers[tid];
}

ALWAYS_INLINE const Binding* binding_of(const WatchedCall* call)
{
   return call->watcher->data;
}

ALWAYS_INLINE Target* targets_of(const WatchedCall* call)
{
   return (Target*)(UWord)call->notes[NOTE_TARGETS];
}

static Bool is_about_pools(const Rule* rule)
{
   return rule->verb == VERB_RESET || rule->verb == VERB_DESTROY;
}

// True for a function that looks an object up and gives its caller a new reference to it.
static Bool retains_result(const Rule* rule)
{
   return rule->verb == VERB_RETAIN && rule->fields[FIELD_PTR]->uses_result;
}

// A wrapper and the function that it calls may both have a rule for one block, as may a realloc and its free.
// Only one of them must give the block up. A free that waits for its return may yet turn out not to apply, so
// it leaves the block to the inner call.
static Bool is_outer_target(const WatchedCall* outer, const Rule* rule, const BlockKey* key)
{
   for (UInt depth = 0; outer && depth < MAX_WRAPPERS; depth++, outer = watched_call_outer(outer)) {
      for (const Target* target = targets_of(outer); target; target = target->next) {
         Verb verb = target->rule->verb;
         Bool is_same_step = target->serial == 0 ||
            (verb != VERB_FREE && !target->rule->fields[FIELD_ONLY] &&
               (verb == rule->verb || verb == VERB_REALLOC || verb == VERB_DESTROY));
         if (target->key.handle == key->handle && target->key.scope == key->scope &&
            target->key.type == key->type && is_about_pools(target->rule) == is_about_pools(rule) &&
            is_same_step)
            return True;
      }
   }
   return False;
}

static Bool is_inside_allocation(const WatchedCall* call)
{
   return call->notes[NOTE_IS_IN_ALLOCATION];
}

static Target* add_target(WatchedCall* call, const Rule* rule, const BlockKey* key, ULong serial)
{
   Target* target = spare_targets ? spare_targets : VG_(calloc)("memlab.target", 1, sizeof(Target));
   spare_targets = target->next;
   *target = (Target){targets_of(call), rule, *key, serial};
   call->notes[NOTE_TARGETS] = (UWord)target;
   binding_of(call)->resource->n_open_frees++;
   return target;
}

static void drop_targets(const WatchedCall* call)
{
   for (Target* target = targets_of(call); target;) {
      Target* next = target->next;
      target->next = spare_targets;
      spare_targets = target;
      binding_of(call)->resource->n_open_frees--;
      target = next;
   }
}

static void change_block(const WatchedCall* call, Target* target, ResourceBlock* block)
{
   Resource* resource = binding_of(call)->resource;
   Verb verb = target->rule->verb;
   target->is_done = True;
   if (block && (verb == VERB_RETAIN || verb == VERB_RELEASE))
      effects_tell_reference(call, block, verb == VERB_RELEASE);
   if (!block) {
      // An object is known only once it is made, and may be one of a kind that no rule follows.
      resource->n_unknown_frees += verb != VERB_RETAIN && target->serial == 0 && !resource->spec->has_objects;
   } else if (verb == VERB_RETAIN) {
      block->n_references++;
   } else if (verb != VERB_RELEASE || (resource_release(block) && !resource->spec->has_objects)) {
      resource_free(resource, block);
      target->serial = 0;
   }
}

static void begin_block_rule(
   WatchedCall* call, const WatchedCall* outer, const Rule* rule, CallValues* values)
{
   Resource* resource = binding_of(call)->resource;
   Bool is_realloc = rule->verb == VERB_REALLOC;
   Bool waits = is_realloc || rule->fields[FIELD_SUCCESS] || rule->fields[FIELD_IF];
   for (ULong count = count_of(rule, values); values->index < count && !values->has_failed; values->index++) {
      BlockKey key = key_of(rule, is_realloc ? FIELD_OLD : FIELD_PTR, values);
      if (!key.handle || values->has_failed || (outer && is_outer_target(outer, rule, &key)))
         continue;
      ResourceBlock* block = resource_find(resource, &key);
      if (!block && is_inside_allocation(call))
         continue;
      Target* target = add_target(call, rule, &key, block ? block->serial : 0);
      target->index = values->index;
      if (!waits)
         change_block(call, target, block);
   }
}

// Clean-up callbacks may still use and free the pool's blocks, so those go only at the return.
static void begin_pool_rule(WatchedCall* call, const WatchedCall* outer, const Rule* rule, CallValues* values)
{
   BlockKey key = {field(rule, FIELD_POOL, values)};
   if (values->has_failed || (outer && is_outer_target(outer, rule, &key)))
      return;
   BlockPool* pool = resource_find_pool(binding_of(call)->resource, key.handle);
   if (!pool)
      return;
   add_target(call, rule, &key, pool->serial);
   if (key.handle && !rule->fields[FIELD_SUCCESS] && !rule->fields[FIELD_IF] && !rule->fields[FIELD_ONLY])
      pool->closing_thread = running_thread;
}

Bool actions_on_entry(WatchedCall* call, const WatchedCall* outer)
{
   const Binding* binding = binding_of(call);
   if (UNLIKELY(binding->thunk.offset || binding->thunk.vtable_slot))
      call->arguments[0] = thunk_object(&binding->thunk, call->arguments[0]);
   call->notes[NOTE_TARGETS] = 0;
   call->notes[NOTE_SERIAL] = binding->resource->serial;
   call->notes[NOTE_IS_IN_ALLOCATION] = outer && !binding->resource->spec->has_objects &&
      (is_inside_allocation(outer) || (binding_of(outer)->verbs & ALLOCATING_VERBS));
   if (binding->verbs == SET_OF(VERB_ALLOC))
      return !is_inside_allocation(call);
   vector_for_each (item, &binding->rules) {
      Rule* rule = *item;
      CallValues values = {call->arguments, .thread = running_thread};
      if (is_about_pools(rule))
         begin_pool_rule(call, outer, rule, &values);
      else if (rule->verb >= VERB_REALLOC && rule->verb <= VERB_RELEASE && !retains_result(rule))
         begin_block_rule(call, outer, rule, &values);
      rule->n_misread += values.has_failed;
   }
   return True;
}

// The target's block, unless it has gone since the entry.
static ResourceBlock* block_of(const Resource* resource, const Target* target)
{
   return resource_find_serial(resource, target->key.handle, target->serial);
}

static Bool is_plausible(const Resource* resource, UWord start, ULong size)
{
   return size <= UNCHECKED_SIZE ||
      (size < MAX_SIZE &&
         (resource->spec->has_handles || VG_(am_is_valid_for_client)(start, size, VKI_PROT_NONE)));
}

ALWAYS_INLINE Bool may_start_an_arena(const NewBlock* block)
{
   Slot slot;
   return !block->pool->was_used || allocator_block_at(block->key.handle, &slot);
}

// `key` has a handle.
ALWAYS_INLINE void add_block(
   const WatchedCall* call, const Rule* rule, const BlockKey* key, const Target* resized, CallValues* values)
{
   const Binding* binding = binding_of(call);
   Resource* resource = binding->resource;
   ULong size = field(rule, FIELD_SIZE, values);
   UWord pool = field(rule, FIELD_POOL, values);
   NewBlock block = {*key, field(rule, FIELD_PART, values), size, field(rule, FIELD_HOLDS, values)};
   values->has_failed |= !is_plausible(resource, key->handle, size);
   if (values->has_failed)
      return;
   block.pool = resource_use_pool(resource, pool, running_thread);
   ResourceBlock* old = resized ? block_of(resource, resized) : NULL;
   if (old && !rule->fields[FIELD_POOL])
      block.pool = old->pool;
   block.site = UNLIKELY(options.check_unwind)
      ? site_of_stack_checked(&resource->heap, &binding->callee, call->caller)
      : site_of_stack(&resource->heap, &binding->callee, call->caller);
   if (UNLIKELY(may_start_an_arena(&block)) && !resource->spec->has_handles &&
      rule->fields[FIELD_PTR]->operation == OP_RESULT)
      arena_pointers_find(&resource->table, call, key->handle, size);
   resource_add(resource, &block, old);
}

static void finish_alloc(const WatchedCall* call, const Rule* rule, CallValues* values)
{
   ULong count = has_succeeded(rule, values) ? count_of(rule, values) : 0;
   for (; values->index < count && !values->has_failed; values->index++) {
      BlockKey key = applies(rule, values) ? key_of(rule, FIELD_PTR, values) : (BlockKey){0};
      if (key.handle)
         add_block(call, rule, &key, NULL, values);
   }
}

static void finish_realloc(const WatchedCall* call, const Rule* rule, CallValues* values)
{
   Target* target = targets_of(call);
   while (target && target->rule != rule)
      target = target->next;
   // A call inside an allocation is the allocator's own work, and is ignored unless it is about a block that
   // is already known.
   if (!applies(rule, values) || (is_inside_allocation(call) && !(target && target->serial)))
      return;
   Resource* resource = binding_of(call)->resource;
   BlockKey key = key_of(rule, FIELD_PTR, values);
   if (key.handle)
      add_block(call, rule, &key, target, values);
   else if (target && field(rule, FIELD_SIZE, values) == 0 && !values->has_failed)
      change_block(call, target, block_of(resource, target));
}

static void empty_pool(Resource* resource, BlockPool* pool, const Rule* rule, PoolContents contents)
{
   if (rule->verb == VERB_DESTROY)
      resource_destroy_pool(resource, pool);
   else if (contents == CONTENTS_BLOCKS)
      resource_free_blocks_of(resource, pool);
   else if (contents == CONTENTS_POOLS)
      resource_destroy_pools_in(resource, pool);
   else
      resource_reset_pool(resource, pool);
}

static void finish_target(const WatchedCall* call, Target* target, CallValues* values)
{
   Resource* resource = binding_of(call)->resource;
   const Rule* rule = target->rule;
   values->index = target->index;
   if (target->is_done || !applies(rule, values))
      return;
   if (!is_about_pools(rule)) {
      change_block(call, target, block_of(resource, target));
      return;
   }
   BlockPool* pool = resource_find_pool(resource, target->key.handle);
   if (!rule->fields[FIELD_POOL])
      resource_free_all(resource, call->notes[NOTE_SERIAL]);
   else if (pool && pool->serial == target->serial)
      empty_pool(resource, pool, rule, field(rule, FIELD_ONLY, values));
}

static void finish_targets(const WatchedCall* call, const Rule* rule, CallValues* values)
{
   for (Target* target = targets_of(call); target; target = target->next)
      if (target->rule == rule && !target->is_done)
         finish_target(call, target, values);
}

// A dispatching library and the driver behind it may both have the function.
static Bool is_inside_same_rule(const WatchedCall* call, const Rule* rule)
{
   for (const WatchedCall* outer = call; (outer = watched_call_outer(outer));)
      vector_for_each (other, &binding_of(outer)->rules)
         if (*other == rule)
            return True;
   return False;
}

static NEVER_INLINE void finish_rule(const WatchedCall* call, const Rule* rule, CallValues* values)
{
   if (rule->verb == VERB_ALLOC) {
      if (!is_inside_allocation(call))
         finish_alloc(call, rule, values);
   } else if (rule->verb == VERB_REALLOC) {
      finish_realloc(call, rule, values);
   } else if (rule->verb == VERB_SET || retains_result(rule)) {
      if (!is_inside_same_rule(call, rule))
         effects_apply(call, rule, values, call->notes[NOTE_SERIAL]);
   } else if (rule->verb == VERB_CREATE || rule->verb == VERB_MOVE || rule->verb == VERB_LOOKUP) {
      effects_apply(call, rule, values, call->notes[NOTE_SERIAL]);
   } else {
      finish_targets(call, rule, values);
   }
}

void actions_on_return(const WatchedCall* call, UWord result)
{
   const Binding* binding = binding_of(call);
   // A lookup may add to the rules.
   for (SizeT i = 0; i < binding->rules.count; i++) {
      Rule* rule = binding->rules.items[i];
      CallValues values = {call->arguments, result, .thread = running_thread};
      if (binding->verbs == SET_OF(VERB_ALLOC))
         finish_alloc(call, rule, &values);
      else
         finish_rule(call, rule, &values);
      rule->n_misread += values.has_failed;
   }
   drop_targets(call);
}

void actions_on_abandoned(const WatchedCall* call)
{
   for (const Target* target = targets_of(call); target; target = target->next) {
      BlockPool* pool = resource_find_pool(binding_of(call)->resource, target->key.handle);
      if (pool && is_about_pools(target->rule))
         pool->closing_thread = 0;
   }
   drop_targets(call);
}
