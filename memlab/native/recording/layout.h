// SPDX-License-Identifier: GPL-2.0-or-later
// The records of the recorder's tables, as they lie in memory and in the file.
//
// The tables are a row of segments. The first starts with a TablesHeader and the notes, and records fill the
// rest. A record never spans two segments, and a kind of 0 ends a segment early. Records are only ever added,
// and `used` grows after each is complete, so the tables can be read whenever the process is killed.

#pragma once

#include "native/recording/reader.h"

#define TABLES_MAGIC "memlab tables 1"

enum {
   SEGMENT_BYTES = 1 << 20,
   LINE_BYTES = 64, // records are whole cache lines, so that threads share none
   SITE_BITS = 22,
   MAX_SITES = (1 << SITE_BITS) - 1,
   N_NUMBERED_THREADS = 1 << 15,
   MAX_THREAD_RECORDS = 2 * N_NUMBERED_THREADS,
   // Under --sample, a block stands for a fractional number of blocks, so all counts have this many more
   // bits.
   FRACTION_BITS = 8,
};

#define ON_OWN_LINE __attribute__((aligned(LINE_BYTES)))

typedef enum { HEAP_MALLOC, HEAP_MMAP, N_HEAPS } HeapNumber;

// What the threads share about one heap. They read it all the time, and write it seldom.
//
// A peak is noted by the first free after it, and that does not visit the tallies. It only changes the stamp.
// Before a tally next changes, it sees the new stamp, and saves its live amount as its share of the peak.
typedef struct {
   ULong stamp; // peak + own_peak
   Long live;   // without what each thread has yet to publish
   Long level;  // a free that finds more than this live notes a peak
   Long peak;
   Long own_peak;       // of the blocks that are not inherited
   Long inherited_live; // published at once
   ULong peak_us, peak_turnover;
} ON_OWN_LINE Books;

typedef struct {
   HChar magic[sizeof TABLES_MAGIC];
   UInt word_bytes;
   UInt n_inherited_sites;
   ULong used; // the bytes up to the end of the last record
   ULong sample_bytes;
   Bool is_cut, is_forked, tracks_mmap;
   Books books[N_HEAPS];
} TablesHeader;

enum { FIRST_RECORD = sizeof(TablesHeader) + NOTES_BYTES };

typedef enum { RECORD_NONE, RECORD_SITE, RECORD_TALLY, RECORD_LANE, RECORD_THREAD, RECORD_OBJECT } RecordKind;

enum { SITE_IS_IGNORED = 1, SITE_IS_INHERITED = 2, SITE_IS_TRUNCATED = 4, SITE_IS_MAPPING = 8 };

typedef struct {
   UChar kind;  // RecordKind
   UChar flags; // of a site, or of a tally's site
   UShort n_lines;
   UInt number; // of the site, the thread or the lane's heap
} Record;

// Sites are numbered in the order of their records.
typedef struct {
   Record record;
   ULong tenants;
   UInt hash;
   UInt epoch;
   UShort callee; // its index in all_callees
   UShort n_ips;
   Addr ips[];
} SiteRecord;

// What one lane has done with the blocks of one site. Its live amount is negative if it freed the blocks of
// other lanes.
typedef struct {
   Record record;
   ULong stamp;
   Amount live, allocated;
   ULong min_size, max_size;

   ULong temporary;
   Long seen_peak;
   Amount at_peak, at_own_peak;
   ULong reallocs, realloc_copied;
} Tally;

typedef struct {
   Record record;
   ULong last_us; // when the lane last read the clock
   Amount by_size[N_SIZE_BINS];
} LaneRecord;

typedef struct {
   Record record;
   ThreadName name;
   ThreadTotals totals[N_HEAPS];
} ThreadRecord;

typedef struct {
   Record record;
   Addr bias, code_start, code_end;
   UInt first_epoch, last_epoch;
   HChar texts[]; // the path and the build id, each with its NUL
} ObjectRecord;

typedef ULong AmountVector __attribute__((vector_size(sizeof(Amount)), aligned(sizeof(ULong))));

// On a 64-bit CPU this is one load and one store.
ALWAYS_INLINE void amount_add(Amount* amount, Amount more)
{
   *(AmountVector*)amount += (AmountVector){more.bytes, more.blocks};
}

ALWAYS_INLINE HeapNumber heap_of_record(const Record* record)
{
   return record->flags & SITE_IS_MAPPING ? HEAP_MMAP : HEAP_MALLOC;
}

ALWAYS_INLINE Amount tally_at_peak(const Tally* tally, Long peak)
{
   return tally->seen_peak == peak ? tally->at_peak : tally->live;
}

ALWAYS_INLINE Amount tally_at_own_peak(const Tally* tally, Long own_peak)
{
   return (Long)tally->stamp - tally->seen_peak == own_peak ? tally->at_own_peak : tally->live;
}

// Sums over lanes that were read at different instants may be negative.
static inline Amount amount_made_whole(Amount sum, ULong sample_bytes)
{
   if ((Long)sum.bytes < 0 || (Long)sum.blocks <= 0)
      return (Amount){0};
   if (sample_bytes)
      sum.blocks = MAX_OF((sum.blocks + (1 << FRACTION_BITS) / 2) >> FRACTION_BITS, 1);
   return sum;
}

// What only the memory of a living process has. In these timelines, microseconds stand in for instructions.
typedef struct {
   Timeline timelines[N_HEAPS]; // their shares have site numbers in place of sites
   ULong now_us;
} History;

// Free it with host_free.
Site* site_of_record(const SiteRecord* record, Heap* heap);

// As records_read. `history` may be NULL.
const HChar* records_read_with(const void* bytes, SizeT size, const History* history, Records* records);
