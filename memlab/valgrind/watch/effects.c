// SPDX-License-Identifier: GPL-2.0-or-later
// Carries out the rules that act wholly at a call's return.

#include "watch/effects.h"

#include "watch/bindings.h"
#include "watch/rule_values.h"

static void place_pool(Resource* resource, const Rule* rule, CallValues* values, ULong entry_serial)
{
   UWord pool = field(rule, FIELD_POOL, values);
   UWord parent = pool ? field(rule, FIELD_PARENT, values) : 0;
   if (!pool || values->has_failed)
      return;
   if (rule->verb == VERB_CREATE)
      resource_create_pool(resource, pool, parent, values->thread, entry_serial);
   else
      resource_move_pool(resource, pool, parent, values->thread);
}

static void note_lookup(Resource* resource, const Rule* rule, CallValues* values)
{
   Addr function = field(rule, FIELD_PTR, values);
   Addr name = field(rule, FIELD_NAME, values);
   if (function && name && expression_string_length(name, values) > 0 && !values->has_failed)
      bindings_note_lookup(resource, (const HChar*)name, function);
}

void effects_tell_reference(const WatchedCall* call, ResourceBlock* block, Bool is_release)
{
   const Binding* binding = call->watcher->data;
   if (binding->resource->listener)
      binding->resource->listener->on_reference(block, is_release, &binding->callee, call->caller);
}

static void retain(const WatchedCall* call, const Resource* resource, const Rule* rule, CallValues* values)
{
   BlockKey key = key_of(rule, FIELD_PTR, values);
   ResourceBlock* block = values->has_failed ? NULL : resource_find(resource, &key);
   if (block) {
      block->n_references++;
      effects_tell_reference(call, block, False);
   }
}

static void assign(const Rule* rule, CallValues* values)
{
   vector_for_each (assignment, &rule->assignments)
      expression_assign(assignment->entry, expression_value(assignment->value, values), values);
}

void effects_apply(const WatchedCall* call, const Rule* rule, CallValues* values, ULong entry_serial)
{
   Resource* resource = ((const Binding*)call->watcher->data)->resource;
   ULong count = has_succeeded(rule, values) ? count_of(rule, values) : 0;
   for (; values->index < count && !values->has_failed; values->index++) {
      if (!applies(rule, values))
         continue;
      if (rule->verb == VERB_SET)
         assign(rule, values);
      else if (rule->verb == VERB_RETAIN)
         retain(call, resource, rule, values);
      else if (rule->verb == VERB_LOOKUP)
         note_lookup(resource, rule, values);
      else
         place_pool(resource, rule, values, entry_serial);
   }
}
