// SPDX-License-Identifier: GPL-2.0-or-later
// Which of the program's pages count towards its resident set.

#pragma once

#include "platform/system.h"

enum { PAGE_MAP_WINDOW = 512 };

// Opens the kernel's files, which the program may later put out of reach with chroot or setuid.
void page_map_start(void);

// It knows one aligned stretch of pages at a time, so ask in order of address.
typedef struct {
   Addr start, end;
   ULong entries[PAGE_MAP_WINDOW];
} PageMap;

void page_map_open(PageMap* map);
void page_map_close(PageMap* map);

// How many bytes of the range are in resident pages.
SizeT page_map_resident_bytes(PageMap* map, Addr start, Addr end);

// True only if no page of this process is in swap, so that a private page that is not resident is zero.
Bool page_map_nothing_swapped(void);

// A marked page has no contents, only a note for the kernel, such as that it is a guard.
typedef enum { PAGE_ABSENT, PAGE_MAPPED, PAGE_IN_SWAP, PAGE_MARKED } PageState;

// For up to PAGE_MAP_WINDOW pages. False if the kernel does not tell.
Bool page_map_states(Addr start, SizeT n_pages, PageState* states);

// Sets bit 0 of one byte for each page that takes memory of this process alone, which the page of zeros does
// not. Where the kernel does not tell, every page in memory counts.
Bool page_map_own_pages(Addr start, SizeT length, UChar* pages);
