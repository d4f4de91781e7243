// SPDX-License-Identifier: GPL-2.0-or-later
// An image is a process at one instant: its mappings with their contents, and its threads with their
// registers. It comes from a forked snapshot, from a copy or from a core file, and nothing in it is trusted.

#pragma once

#include "core/accounts/ledger.h"
#include "core/support/text.h"

typedef enum { CPU_AMD64, CPU_ARM64, CPU_ARM } Cpu;

typedef struct {
   Addr start, end;
} Range;

typedef VECTOR(Range) Ranges;

// What is known of one page. With none of these, the program never wrote it: it is zero, or as in its file.
enum {
   PAGE_AT_HAND = 1,  // its bytes can be read, with no fault and no cost in memory
   PAGE_RESIDENT = 2, // it counts towards the process's RSS
   PAGE_MISSING = 4,  // it has contents that the image lacks, as in a truncated core file
};

typedef struct {
   Addr start, end;
   Bool is_readable, is_writable, is_executable, is_shared;
   const HChar* path;  // of its file; or the kernel's name, such as "[heap]"; or NULL
   ULong offset;       // in that file
   const UChar* bytes; // where the contents are in our own address space. Read only pages that are at hand
   UChar* pages;       // the flags of each page, or NULL if no page has any
   // Where its file can be opened; or NULL for the image's root and `path`; or empty if the right file is
   // gone.
   const HChar* file;
} Region;

enum { MAX_REGISTERS = 33 };

typedef struct {
   Int tid;
   UInt number; // from 1, as the profile counts threads
   ThreadName name;
   UWord registers[MAX_REGISTERS]; // by their numbers in DWARF
   Addr ip, sp, thread_pointer;
   VECTOR(UWord) vectors; // the words of its vector registers
   Addr signal_stack;     // the one that sigaltstack has set, if known
} ImageThread;

typedef struct {
   Cpu cpu;
   SizeT page_size;
   VECTOR(Region) regions; // in order of address
   VECTOR(ImageThread) threads;
   const HChar* executable; // the program's own file
   const HChar* root;       // put before a path to open the file as the process sees it; or NULL
} Image;

// The lowest region that ends above the address, or NULL.
const Region* image_region_from(const Image* image, Addr address);

// NULL if nothing is mapped there.
const Region* image_region_at(const Image* image, Addr address);

static inline UChar region_page(const Image* image, const Region* region, Addr address)
{
   return region->pages ? region->pages[(address - region->start) >> __builtin_ctzl(image->page_size)] : 0;
}

// Copies memory. Anonymous pages that were never written give zeros. False if any byte is unknown.
Bool image_read(const Image* image, Addr address, void* into, SizeT size);

static inline Bool image_read_word(const Image* image, Addr address, UWord* value)
{
   return image_read(image, address, value, sizeof *value);
}
