// SPDX-License-Identifier: GPL-2.0-or-later
// The accounts of gperftools' heap profiler, and their text for pprof.

#include "checkpoints/pprof_heap.h"

#include "support/word_map.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_vki.h"

enum { MAX_FRAMES = 32, READ_SIZE = 4096 };

PprofCounts pprof_heap_totals;

static VECTOR(PprofCounts) by_site;
static WordMap live_blocks;

static void count_allocation(PprofCounts* counts, SizeT size)
{
   counts->allocated.bytes += size;
   counts->allocated.blocks++;
   counts->live.bytes += size;
   counts->live.blocks++;
}

static void count_free(PprofCounts* counts, SizeT size)
{
   counts->live.bytes -= size;
   counts->live.blocks--;
}

void pprof_heap_add(const Site* site, Addr start, SizeT size)
{
   while (by_site.count <= site->id)
      vector_push(&by_site, (PprofCounts){{0}});
   // The size is kept, as a client request can change a block's with no event.
   *word_map_slot(&live_blocks, start) = size + 1;
   count_allocation(&by_site.items[site->id], size);
   count_allocation(&pprof_heap_totals, size);
}

void pprof_heap_remove(const Site* site, Addr start)
{
   UWord kept = word_map_get(&live_blocks, start);
   if (!kept)
      return;
   word_map_remove(&live_blocks, start);
   count_free(&by_site.items[site->id], kept - 1);
   count_free(&pprof_heap_totals, kept - 1);
}

void pprof_heap_clear(void)
{
   vector_free(&by_site);
   word_map_free(&live_blocks);
   pprof_heap_totals = (PprofCounts){{0}};
}

static void put_character(HChar character, void* text)
{
   vector_push((PprofText*)text, character);
}

static void append(PprofText* text, const HChar* format, ...) PRINTF_CHECK(2, 3);
static void append(PprofText* text, const HChar* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   VG_(vcbprintf)(put_character, text, format, arguments);
   va_end(arguments);
}

static void append_counts(PprofText* text, const PprofCounts* counts)
{
   append(text, "%6llu: %8llu [%6llu: %8llu] @", counts->live.blocks, counts->live.bytes,
      counts->allocated.blocks, counts->allocated.bytes);
}

static void append_site(PprofText* text, const Site* site)
{
   append_counts(text, &by_site.items[site->id]);
   // pprof steps back into the call from every address but the first, and ours are already inside theirs.
   for (UInt i = 0; i < MIN_OF(site->n_ips, MAX_FRAMES); i++)
      append(text, " 0x%08lx", site->ips[i] + (i > 0));
   append(text, "\n");
}

static Int biggest_first(const void* left, const void* right)
{
   UInt a = *(const UInt*)left;
   UInt b = *(const UInt*)right;
   Int order = COMPARE(by_site.items[b].live.bytes, by_site.items[a].live.bytes);
   return order ? order : COMPARE(a, b);
}

static void append_mappings(PprofText* text)
{
   append(text, "\nMAPPED_LIBRARIES:\n");
   Int fd = VG_(fd_open)("/proc/self/maps", VKI_O_RDONLY, 0);
   if (fd < 0)
      return;
   for (Int length = 1; length > 0; text->count += MAX_OF(length, 0)) {
      vector_reserve(text, text->count + READ_SIZE);
      length = VG_(read)(fd, text->items + text->count, READ_SIZE);
   }
   VG_(close)(fd);
}

PprofText pprof_heap_text(void)
{
   VECTOR(UInt) ids = {0};
   for (UInt id = 0; id < by_site.count; id++)
      if (by_site.items[id].allocated.blocks > 0)
         vector_push(&ids, id);
   vector_sort(&ids, biggest_first);

   PprofText text = {0};
   append(&text, "heap profile: ");
   append_counts(&text, &pprof_heap_totals);
   append(&text, " heapprofile\n");
   vector_for_each (id, &ids)
      append_site(&text, all_sites.items[*id]);
   append_mappings(&text);
   vector_push(&text, '\0');
   vector_free(&ids);
   return text;
}
