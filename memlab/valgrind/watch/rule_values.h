// SPDX-License-Identifier: GPL-2.0-or-later
// The values of a rule's fields in one call.

#pragma once

#include "watch/resources.h"

// Beyond this a count was misread, as when the spec names the wrong argument.
enum { MAX_COUNT = 1 << 24 };

ALWAYS_INLINE ULong field(const Rule* rule, Field which, CallValues* values)
{
   return expression_value(rule->fields[which], values);
}

ALWAYS_INLINE BlockKey key_of(const Rule* rule, Field handle, CallValues* values)
{
   return (BlockKey){
      field(rule, handle, values), field(rule, FIELD_SCOPE, values), field(rule, FIELD_TYPE, values)};
}

static inline ULong count_of(const Rule* rule, CallValues* values)
{
   Long count = rule->fields[FIELD_COUNT] ? (Long)field(rule, FIELD_COUNT, values) : 1;
   values->has_failed |= count > MAX_COUNT;
   return MAX_OF(count, 0);
}

// A status is an int, which leaves the rest of its register undefined.
ALWAYS_INLINE Bool has_succeeded(const Rule* rule, CallValues* values)
{
   return !rule->fields[FIELD_SUCCESS] || (UInt)values->result == (UInt)field(rule, FIELD_SUCCESS, values);
}

ALWAYS_INLINE Bool applies(const Rule* rule, CallValues* values)
{
   return has_succeeded(rule, values) && (!rule->fields[FIELD_IF] || field(rule, FIELD_IF, values)) &&
      !values->has_failed;
}
