// SPDX-License-Identifier: GPL-2.0-or-later
// Which of the program's pages count towards its resident set.

#pragma once

#include "platform/system.h"

enum { PAGE_MAP_WINDOW = 512 };

// It knows one aligned stretch of pages at a time, so ask in order of address.
typedef struct {
   Int fd;
   Addr start, end;
   ULong entries[PAGE_MAP_WINDOW];
} PageMap;

void page_map_open(PageMap* map);
void page_map_close(PageMap* map);

// How many bytes of the range are in resident pages.
SizeT page_map_resident_bytes(PageMap* map, Addr start, Addr end);

// Lets `visit` read a mapped file, and then takes the pages that this brought in out of the resident set.
void page_map_read_without_trace(Addr start, Addr end, RangeVisitor visit, void* context);
