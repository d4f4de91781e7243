// SPDX-License-Identifier: GPL-2.0-or-later
// The memory that a fork does not copy.

#include "native/snapshots/unforked.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "common/system/calls.h"
#include "common/system/descriptors.h"
#include "common/system/reading.h"
#include "image/runtime/runtime.h"
#include "image/sources/proc_files.h"
#include "native/snapshots/identity.h"

// Copying this much takes about 10 ms of the pause. Bigger shared mappings are read as they are.
enum { MOST_COPIED_BYTES = 16 << 20, LARGEST_COPIED_MAPPING = 1 << 30 };

static UInt advice_count;

void unforked_note_advice(Int advice)
{
   if (advice == MADV_DONTFORK || advice == MADV_DOFORK || advice == MADV_WIPEONFORK ||
      advice == MADV_KEEPONFORK)
      __atomic_add_fetch(&advice_count, 1, __ATOMIC_RELAXED);
}

static Bool has_flag(const HChar* flags, const HChar* flag)
{
   for (; *flags && *flags != '\n'; flags++)
      if (text_starts_with(flags, flag))
         return True;
   return False;
}

static void drop_if_ours(Addr start, Addr end, void* context)
{
   UnforkedRange* found = context;
   if (start <= found->range.start && found->range.start < end)
      *found = (UnforkedRange){{0}};
}

static void consider(Unforked* unforked, Range range, const HChar* flags)
{
   // Devices and the kernel's rings, and the state of the vDSO's random numbers.
   if (has_flag(flags, " io") || has_flag(flags, " pf") || has_flag(flags, " mm") || has_flag(flags, " dp"))
      return;
   UnforkedRange found = {range, has_flag(flags, " dc"), has_flag(flags, " wf"),
      has_flag(flags, " sh") && has_flag(flags, " wr") && has_flag(flags, " rd")};
   if (found.is_left_out || found.is_wiped || found.is_shared)
      runtime_visit_own_memory(drop_if_ours, &found);
   if (found.is_left_out || found.is_wiped || found.is_shared)
      vector_push(&unforked->ranges, found);
}

void unforked_find(Unforked* unforked)
{
   unforked->advice_count = __atomic_load_n(&advice_count, __ATOMIC_RELAXED);
   unforked->ranges.count = 0;
   HChar* text = proc_read(identity.proc, "self/smaps", NULL);
   Range range = {0};
   for (const HChar* line = text; line && *line; line += strcspn(line, "\n"), line += *line != '\0') {
      if (text_starts_with(line, "VmFlags:")) {
         consider(unforked, range, line);
      } else if (*line < 'A' || *line > 'Z') {
         range.start = proc_number(&line, 16);
         line++;
         range.end = proc_number(&line, 16);
      }
   }
   host_free(text);
}

// Programs keep memory from forks because a device writes to it. An older kernel could then leave the device
// with the snapshot's page.
static Bool kernel_copies_pinned_pages(void)
{
   struct utsname names;
   SYSTEM_CALL(uname, &names);
   const HChar* at = names.release;
   ULong major = proc_number(&at, 10);
   at++;
   return major > 5 || (major == 5 && proc_number(&at, 10) >= 12);
}

static Bool advise(Range range, Int advice)
{
   return SYSTEM_CALL(madvise, range.start, range.end - range.start, advice) == 0;
}

static UChar* copy_resident_pages(Range range, SizeT* budget)
{
   SizeT size = range.end - range.start;
   SizeT page_size = getauxval(AT_PAGESZ);
   if (size > LARGEST_COPIED_MAPPING)
      return NULL;
   UChar* pages = host_alloc(size / page_size);
   if (kernel_mincore(range.start, size, pages) != 0)
      memset(pages, 1, size / page_size);
   SizeT resident = 0;
   for (SizeT i = 0; i < size / page_size; i++)
      resident += (pages[i] & 1) * page_size;
   UChar* copy = resident <= *budget ? runtime_try_map(size) : NULL;
   for (SizeT at = 0; copy && at < size; at += page_size)
      // A file may have been cut short.
      if (pages[at / page_size] & 1 && system_can_read(range.start + at))
         memcpy(copy + at, (const void*)(range.start + at), page_size);
   *budget -= copy ? resident : 0;
   host_free(pages);
   return copy;
}

Bool unforked_include(Unforked* unforked)
{
   // Another mapping may have taken the place of a marked one, and must not get its mark.
   Bool is_stale = unforked->advice_count != __atomic_load_n(&advice_count, __ATOMIC_RELAXED);
   vector_for_each (found, &unforked->ranges)
      is_stale |= found->is_left_out || found->is_wiped;
   if (is_stale)
      unforked_find(unforked);
   Bool is_whole = True;
   SizeT budget = MOST_COPIED_BYTES;
   vector_for_each (found, &unforked->ranges) {
      if (found->is_left_out)
         found->is_left_out =
            kernel_copies_pinned_pages() ? advise(found->range, MADV_DOFORK) : (is_whole = False);
      if (found->is_wiped)
         found->is_wiped = advise(found->range, MADV_KEEPONFORK);
      if (found->is_shared)
         found->copy = copy_resident_pages(found->range, &budget);
   }
   return is_whole;
}

Bool unforked_lacks_copy(const Unforked* unforked)
{
   vector_for_each (found, &unforked->ranges)
      if (found->is_shared && !found->copy)
         return True;
   return False;
}

void unforked_restore(Unforked* unforked)
{
   vector_for_each (found, &unforked->ranges) {
      if (found->is_left_out)
         advise(found->range, MADV_DONTFORK);
      if (found->is_wiped)
         advise(found->range, MADV_WIPEONFORK);
      if (found->copy)
         host_unmap(found->copy, found->range.end - found->range.start);
   }
   vector_free(&unforked->ranges);
}

void unforked_use_copies(const Unforked* unforked, Image* image)
{
   vector_for_each (found, &unforked->ranges)
      vector_for_each (region, &image->regions)
         if (found->copy && region->is_shared && region->start >= found->range.start &&
            region->end <= found->range.end)
            region->bytes = found->copy + (region->start - found->range.start);
}
