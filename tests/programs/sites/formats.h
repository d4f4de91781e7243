// SPDX-License-Identifier: GPL-2.0-or-later
// A type for -fdebug-types-section to put in a unit of its own.
#pragma once

struct Record {
   char* volatile data;
   int calls;
};

static inline int count_call(struct Record* record)
{
   return ++record->calls;
}
