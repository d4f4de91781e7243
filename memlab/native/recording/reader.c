// SPDX-License-Identifier: GPL-2.0-or-later
// Makes a ledger from the recorder's tables, and trusts nothing in them.

#include "common/options/options.h"
#include "native/recording/callees.h"
#include "native/recording/layout.h"

#define DAMAGED "the recorder's tables are damaged"

typedef struct {
   Records* records;
   TablesHeader header;
   Heap* heaps[N_HEAPS]; // NULL for one that is not recorded
   ULong last_us[N_HEAPS];
} Reader;

static ULong sample_bytes_of(const Reader* reader, const Heap* heap)
{
   return heap == &reader->records->mapping_heap ? 0 : reader->header.sample_bytes;
}

Site* site_of_record(const SiteRecord* record, Heap* heap)
{
   Site* site = host_alloc(sizeof *site + record->n_ips * sizeof(Addr));
   *site = (Site){.heap = heap,
      .min_size = ~(SizeT)0,
      .id = record->record.number,
      .family = all_callees[record->callee]->family,
      .is_truncated = (record->record.flags & SITE_IS_TRUNCATED) != 0,
      .callee = all_callees[record->callee],
      .tenants = record->tenants,
      .epoch = record->epoch,
      .n_ips = record->n_ips};
   memcpy(site->ips, record->ips, record->n_ips * sizeof(Addr));
   return site;
}

static Bool read_site(Reader* reader, const SiteRecord* record, SizeT bytes)
{
   Ledger* ledger = &reader->records->ledger;
   SiteRecord fixed = *record;
   Heap* heap = reader->heaps[heap_of_record(&fixed.record)];
   if (fixed.record.number != ledger->sites.count || fixed.record.number >= MAX_SITES || !heap ||
      fixed.callee >= n_callees || fixed.n_ips > MAX_STACK_DEPTH ||
      sizeof fixed + fixed.n_ips * sizeof(Addr) > bytes)
      return False;
   heap = fixed.record.flags & SITE_IS_IGNORED ? &ledger->ignored_heap : heap;
   Site* site = site_of_record(record, heap);
   site->is_inherited = site->id < reader->header.n_inherited_sites;
   vector_push(&ledger->sites, site);
   vector_push(&heap->sites, site);
   reader->records->n_sites++;
   return True;
}

static Bool read_tally(const Reader* reader, const Tally* tally)
{
   const SiteList* sites = &reader->records->ledger.sites;
   UInt number = tally->record.number;
   if (number >= sites->count)
      return False;
   Site* site = sites->items[number];
   const Books* books = &reader->header.books[heap_of_record(&tally->record)];
   amount_add(&site->live, tally->live);
   amount_add(&site->allocated, tally->allocated);
   amount_add(&site->at_peak, tally_at_peak(tally, books->peak));
   amount_add(&site->at_own_peak, tally_at_own_peak(tally, books->own_peak));
   site->temporary += tally->temporary;
   site->reallocs += tally->reallocs;
   site->realloc_copied += tally->realloc_copied;
   site->min_size = MIN_OF(site->min_size, tally->min_size);
   site->max_size = MAX_OF(site->max_size, tally->max_size);
   return True;
}

static Bool read_lane(Reader* reader, const LaneRecord* lane)
{
   UInt number = lane->record.number;
   if (number >= N_HEAPS || !reader->heaps[number])
      return False;
   for (UInt bin = 0; bin < N_SIZE_BINS; bin++)
      amount_add(&reader->heaps[number]->by_size[bin], lane->by_size[bin]);
   reader->last_us[number] = MAX_OF(reader->last_us[number], lane->last_us);
   return True;
}

static void add_threads_up_to(Ledger* ledger, UInt number)
{
   heaps_switch_thread(ledger, number);
   while (ledger->thread_names.count <= number)
      vector_push(&ledger->thread_names, (ThreadName){{0}});
}

static Bool read_thread(const Reader* reader, const ThreadRecord* thread)
{
   Ledger* ledger = &reader->records->ledger;
   UInt number = thread->record.number;
   if (number >= MAX_THREAD_RECORDS)
      return False;
   add_threads_up_to(ledger, number);
   memcpy(ledger->thread_names.items[number].text, thread->name.text, THREAD_NAME_SIZE - 1);
   for (HeapNumber i = 0; i < N_HEAPS; i++) {
      Heap* heap = reader->heaps[i];
      if (heap)
         *heap->thread =
            (ThreadTotals){amount_made_whole(thread->totals[i].allocated, sample_bytes_of(reader, heap)),
               amount_made_whole(thread->totals[i].freed, sample_bytes_of(reader, heap))};
   }
   return True;
}

static const HChar* after_text(const HChar* text, const HChar* end)
{
   while (text < end)
      if (*text++ == '\0')
         return text;
   return NULL;
}

static Bool read_object(const Reader* reader, const ObjectRecord* object, SizeT bytes)
{
   const HChar* end = (const HChar*)object + bytes;
   const HChar* build_id = after_text(object->texts, end);
   if (!build_id || !after_text(build_id, end))
      return False;
   vector_push(&reader->records->objects,
      (RecordedObject){object->texts, build_id, object->bias, object->code_start, object->code_end,
         object->first_epoch, object->last_epoch});
   return True;
}

static Bool read_record(Reader* reader, const Record* record, SizeT bytes)
{
   switch (record->kind) {
   case RECORD_SITE:
      return read_site(reader, (const SiteRecord*)record, bytes);
   case RECORD_TALLY:
      return bytes >= sizeof(Tally) && read_tally(reader, (const Tally*)record);
   case RECORD_LANE:
      return bytes >= sizeof(LaneRecord) && read_lane(reader, (const LaneRecord*)record);
   case RECORD_THREAD:
      return bytes >= sizeof(ThreadRecord) && read_thread(reader, (const ThreadRecord*)record);
   case RECORD_OBJECT:
      return read_object(reader, (const ObjectRecord*)record, bytes);
   default:
      return False;
   }
}

static Bool read_all_records(Reader* reader, const UChar* tables)
{
   SizeT used = reader->header.used;
   for (SizeT at = FIRST_RECORD; at < used;) {
      const Record* record = (const Record*)(tables + at);
      SizeT room = MIN_OF(SEGMENT_BYTES - at % SEGMENT_BYTES, used - at);
      SizeT bytes = record->kind == RECORD_NONE ? room : (SizeT)record->n_lines * LINE_BYTES;
      if (bytes == 0 || bytes > room || (record->kind != RECORD_NONE && !read_record(reader, record, bytes)))
         return False;
      at += bytes;
   }
   return True;
}

// A killed thread may have counted a block as live, and not yet as allocated.
static void make_whole(Site* site, ULong sample_bytes)
{
   site->live = amount_made_whole(site->live, sample_bytes);
   site->at_peak = amount_made_whole(site->at_peak, sample_bytes);
   site->at_own_peak = amount_made_whole(site->at_own_peak, sample_bytes);
   site->allocated = amount_made_whole(site->allocated, sample_bytes);
   site->allocated.bytes = MAX_OF(site->allocated.bytes, site->live.bytes);
   site->allocated.blocks = MAX_OF(site->allocated.blocks, site->live.blocks > 0);
   site->reallocs = amount_made_whole((Amount){0, site->reallocs}, sample_bytes).blocks;
   site->min_size = MIN_OF(site->min_size, site->max_size);
   if (sample_bytes)
      site->temporary = 0;
   if (site->allocated.blocks == 0)
      site->at_peak = site->at_own_peak = (Amount){0};
}

// The hooks do not count massif's overhead. It is exact for a site whose blocks have one size.
static ULong overhead_of(const Site* site, ULong blocks)
{
   const Heap* heap = site->heap;
   return blocks *
      (site->min_size == site->max_size ? heap_overhead(heap, site->max_size)
                                        : heap->admin + heap->rounding / 2);
}

static void set_time(HeapState* state, ULong us)
{
   state->time[TIME_MS] = us / 1000;
   state->time[TIME_INSTRUCTIONS] = 0;
}

// Each point's overhead is in proportion to the peak's.
static void read_timeline(const Reader* reader, Heap* heap, const Timeline* timeline, ULong peak_us)
{
   const SiteList* sites = &reader->records->ledger.sites;
   ULong* peak_turnover = &heap->peak.time[TIME_BYTES];
   ULong turnover = 0;
   vector_for_each (original, &timeline->snapshots) {
      Snapshot point = {original->state, original->detail};
      ULong us = point.state.time[TIME_INSTRUCTIONS];
      set_time(&point.state, us);
      // Points are put in order by this, and sums over running threads may be a little off.
      turnover = MIN_OF(MAX_OF(turnover, point.state.time[TIME_BYTES]), heap->now.time[TIME_BYTES]);
      point.state.time[TIME_BYTES] = turnover;
      if (point.state.live.bytes > heap->peak.live.bytes)
         continue;
      if (us < peak_us)
         *peak_turnover = MAX_OF(*peak_turnover, turnover);
      else if (us > peak_us && *peak_turnover >= turnover)
         set_time(&heap->peak, us);
      if (heap->peak.live.blocks)
         point.state.extra = (ULong)((double)heap->peak.extra / (double)heap->peak.live.blocks *
               (double)point.state.live.blocks +
            0.5);
      vector_for_each (share, &original->shares)
         if ((SizeT)share->site < sites->count && sites->items[(SizeT)share->site]->allocated.blocks > 0)
            vector_push(&point.shares, (Share){sites->items[(SizeT)share->site], share->bytes});
      vector_push(&heap->timeline.snapshots, point);
   }
}

static void finish_heap(const Reader* reader, HeapNumber number, const History* history)
{
   Heap* heap = reader->heaps[number];
   ULong sample_bytes = sample_bytes_of(reader, heap);
   ULong at_peak = 0, own_live = 0, at_own_peak = 0;
   vector_for_each (item, &heap->sites) {
      Site* site = *item;
      make_whole(site, sample_bytes);
      amount_add(&heap->now.live, site->live);
      heap->now.extra += overhead_of(site, site->live.blocks);
      heap->now.time[TIME_BYTES] += 2 * site->allocated.bytes - site->live.bytes;
      at_peak += site->at_peak.bytes;
      own_live += site->is_inherited ? 0 : site->live.bytes;
      at_own_peak += site->is_inherited ? 0 : site->at_own_peak.bytes;
   }
   set_time(&heap->now, reader->last_us[number]);

   // No free has come to note a peak that is the present state.
   const Books* books = &reader->header.books[number];
   Bool peaks_now = heap->now.live.bytes > at_peak;
   ULong peak_us = peaks_now ? reader->last_us[number] : MIN_OF(books->peak_us, reader->last_us[number]);
   set_time(&heap->peak, peak_us);
   heap->peak.time[TIME_BYTES] = MIN_OF(peaks_now ? ~0ULL : books->peak_turnover, heap->now.time[TIME_BYTES]);
   Bool peaks_differ = False;
   vector_for_each (item, &heap->sites) {
      Site* site = *item;
      site->at_peak = peaks_now ? site->live : site->at_peak;
      site->at_own_peak = own_live > at_own_peak ? site->live : site->at_own_peak;
      site->bytes_at_massif_peak = site->at_peak.bytes;
      amount_add(&heap->peak.live, site->at_peak);
      heap->peak.extra += overhead_of(site, site->at_peak.blocks);
      peaks_differ |= !site->is_inherited && site->at_own_peak.bytes != site->at_peak.bytes;
   }
   heap->own_peak_stamp = reader->header.is_forked && peaks_differ;
   for (UInt bin = 0; bin < N_SIZE_BINS; bin++)
      heap->by_size[bin] = amount_made_whole(heap->by_size[bin], sample_bytes);
   if (history)
      read_timeline(reader, heap, &history->timelines[number], peak_us);
   heap->massif_peak = heap->peak;
   heap->massif_peak_total = heap_state_total(&heap->peak);
}

static void start_ledger(Reader* reader)
{
   Records* records = reader->records;
   Ledger* ledger = &records->ledger;
   ledger_start(ledger,
      &(LedgerSettings){options.time_unit == TIME_BYTES ? TIME_BYTES : TIME_MS, options.max_snapshots,
         options.detailed_frequency});
   reader->heaps[HEAP_MALLOC] = &ledger->main_heap;
   ledger->main_heap.admin = options.heap_admin;
   ledger->main_heap.is_in_massif_total = options.heap;
   ledger->main_heap.rounding = 2 * sizeof(Addr) - 1;
   if (reader->header.tracks_mmap) {
      reader->heaps[HEAP_MMAP] = &records->mapping_heap;
      heap_start(ledger, &records->mapping_heap, "mmap");
   }
   add_threads_up_to(ledger, 0);
}

static const HChar* check_header(const TablesHeader* header, SizeT size)
{
   if (size < FIRST_RECORD || memcmp(header->magic, TABLES_MAGIC, sizeof TABLES_MAGIC) != 0)
      return "it does not hold the tables of this version's recorder";
   if (header->word_bytes != sizeof(Addr))
      return "it was written on another kind of CPU";
   return NULL;
}

const HChar* records_read_with(const void* bytes, SizeT size, const History* history, Records* records)
{
   memset(records, 0, sizeof *records);
   const HChar* refusal = check_header(bytes, size);
   if (refusal)
      return refusal;
   callees_demangle();
   Reader reader = {records, *(const TablesHeader*)bytes};
   if (reader.header.used > size || reader.header.used % LINE_BYTES != 0)
      return reader.header.used > size ? "the file is cut short" : DAMAGED;
   start_ledger(&reader);
   if (!read_all_records(&reader, bytes)) {
      records_free(records);
      return DAMAGED;
   }
   ULong now_us = history ? history->now_us : 0;
   for (HeapNumber heap = 0; heap < N_HEAPS; heap++) {
      if (reader.heaps[heap])
         finish_heap(&reader, heap, history);
      now_us = MAX_OF(now_us, reader.last_us[heap]);
   }
   vector_for_each (site, &records->ledger.ignored_heap.sites) {
      make_whole(*site, reader.header.sample_bytes);
      amount_add(&records->ledger.ignored_heap.now.live, (*site)->live);
   }
   records->ledger.clock.ms = now_us / 1000;
   records->notes = (const TablesHeader*)bytes + 1;
   records->sample_bytes = reader.header.sample_bytes;
   records->is_cut = reader.header.is_cut != 0;
   return NULL;
}

const HChar* records_read(const void* bytes, SizeT size, Records* records)
{
   return records_read_with(bytes, size, NULL, records);
}

static void free_heap(Heap* heap)
{
   heap_free_history(&heap->timeline.snapshots);
   vector_free(&heap->threads);
   vector_free(&heap->sites);
}

void records_free(Records* records)
{
   Ledger* ledger = &records->ledger;
   for (UInt i = 0; i < records->n_sites; i++)
      host_free(ledger->sites.items[i]);
   free_heap(&ledger->main_heap);
   free_heap(&ledger->ignored_heap);
   free_heap(&records->mapping_heap);
   host_free(ledger->site_buckets.first);
   vector_free(&ledger->sites);
   vector_free(&ledger->heaps);
   vector_free(&ledger->tables);
   vector_free(&ledger->thread_names);
   vector_free(&records->objects);
   memset(records, 0, sizeof *records);
}
