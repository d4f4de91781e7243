// SPDX-License-Identifier: GPL-2.0-or-later
// Turns a site's addresses into the frames that each report shows.

#include "core/stacks/stacks.h"

#include "core/stacks/attribution.h"
#include "core/support/patterns.h"

// The dynamic linker's entry code has no unwind information, so an unwinder goes on into the program's
// arguments.
static Bool is_beyond_loader(Symbols* symbols, const FrameIds* frames, FrameId next)
{
   const HChar* object = frames->count ? frame_at(symbols, frames->items[frames->count - 1])->object : NULL;
   return !frame_at(symbols, next)->object && object && strstr(object, "/ld-");
}

// Gives whether the stack reached main, or the start of the program.
static Bool append_stack(Symbols* symbols, FrameIds* frames, UInt epoch, const Addr* ips, UInt n_ips)
{
   SizeT end_at_main = 0;
   Bool found_main = False;
   for (UInt i = 0; i < n_ips; i++) {
      FrameId id = symbols->resolve(symbols, epoch, ips[i]);
      FrameRole role = frame_at(symbols, id)->role;
      if (UNLIKELY(is_beyond_loader(symbols, frames, id)))
         return True;
      do
         vector_push(frames, id);
      while (frame_at(symbols, id++)->is_inlined);
      // The stack ends at the outermost main. Without one, it ends at the first frame of the start-up code.
      if (role == ROLE_MAIN || (role == ROLE_BELOW_MAIN && !found_main)) {
         end_at_main = frames->count;
         found_main = True;
      }
   }
   if (found_main && !*symbols->style.shows_below_main)
      frames->count = end_at_main;
   return found_main;
}

void stack_append(Symbols* symbols, FrameIds* frames, UInt epoch, const Addr* ips, UInt n_ips)
{
   append_stack(symbols, frames, epoch, ips, n_ips);
}

UInt stack_record_ips(const Symbols* symbols, const Site* site, Addr* ips, UInt max_count)
{
   UInt count = 0;
   max_count = MIN_OF(max_count, symbols->style.num_callers);
   for (UInt i = 0; i < COUNT_OF(site->callee->frames) && site->callee->frames[i] && count < max_count; i++)
      ips[count++] = site->callee->frames[i];
   for (UInt i = 0; i < site->n_ips && count < max_count; i++)
      ips[count++] = site->ips[i];
   return count;
}

Bool stack_record_is_cut(Symbols* symbols, const Site* site)
{
   UInt n_shown = symbols->style.num_callers;
   for (UInt i = 0; i < COUNT_OF(site->callee->frames) && site->callee->frames[i] && n_shown > 0; i++)
      n_shown--;
   FrameIds frames = {0};
   Bool is_cut = False;
   if (!append_stack(symbols, &frames, site->epoch, site->ips, MIN_OF(n_shown, site->n_ips))) {
      SizeT n_frames_shown = frames.count;
      frames.count = 0;
      append_stack(symbols, &frames, site->epoch, site->ips, MIN_OF(n_shown + 1, site->n_ips));
      is_cut = frames.count > n_frames_shown || (site->n_ips <= n_shown && site->is_truncated);
   }
   vector_free(&frames);
   return is_cut;
}

static Bool is_named_by(Symbols* symbols, const Texts* patterns, FrameId id)
{
   const Frame* frame = frame_at(symbols, id);
   vector_for_each (pattern, patterns)
      if ((frame->function && wildcard_matches(*pattern, frame->function)) ||
         (frame->short_function && wildcard_matches(*pattern, frame->short_function)))
         return True;
   return False;
}

// If the frame at `position` is of an --alloc-fn or is inlined into one, gives the position of that
// function's caller. Otherwise gives 0.
static SizeT past_alloc_fn(Symbols* symbols, const FrameIds* frames, SizeT position)
{
   for (SizeT i = position; i + 1 < frames->count; i++) {
      if (is_named_by(symbols, &symbols->style.alloc_fns, frames->items[i]))
         return i + 1;
      if (!frame_at(symbols, frames->items[i])->is_inlined)
         break;
   }
   return 0;
}

// Massif takes an --alloc-fn off a stack only while it is the innermost frame.
static SizeT count_as_massif(Symbols* symbols, const FrameIds* frames)
{
   SizeT count = 0;
   for (SizeT next; symbols->style.alloc_fns.count > 0 && (next = past_alloc_fn(symbols, frames, count));)
      count = next;
   return count;
}

// The profile also drops an --alloc-fn that would be chosen as the site, along with the library frames that
// it called.
static SizeT count_up_to_site(Symbols* symbols, const FrameIds* frames)
{
   SizeT count = count_as_massif(symbols, frames);
   while (symbols->style.alloc_fns.count > 0) {
      SizeT site = count + attribution_site_depth(symbols, frames->items + count, frames->count - count);
      SizeT next = past_alloc_fn(symbols, frames, site);
      if (!next)
         break;
      count = next;
   }
   return count;
}

static Bool read_site(Symbols* symbols, const Site* site, FrameIds* frames)
{
   frames->count = 0;
   return !append_stack(symbols, frames, site->epoch, site->ips, site->n_ips) && site->is_truncated;
}

// Keeps `max_depth` calls from `first` on. True if that cuts outer ones.
static Bool keep_part(Symbols* symbols, FrameIds* frames, SizeT first, UInt max_depth)
{
   SizeT next = first;
   for (UInt depth = 0; next < frames->count && depth < max_depth; next++) {
      frames->items[next - first] = frames->items[next];
      depth += !frame_at(symbols, frames->items[next])->is_inlined;
   }
   Bool is_cut = next < frames->count;
   frames->count = next - first;
   return is_cut;
}

Bool stack_for_profile(Symbols* symbols, const Site* site, FrameIds* frames)
{
   Bool was_cut = read_site(symbols, site, frames);
   return keep_part(symbols, frames, count_up_to_site(symbols, frames), symbols->style.depth) || was_cut;
}

FrameId stack_cut_mark(Symbols* symbols)
{
   if (!symbols->after_cut_mark) {
      vector_push(&symbols->frames, (Frame){.function = names_intern(symbols->names, "(outer callers cut)")});
      symbols->after_cut_mark = symbols->frames.count;
   }
   return symbols->after_cut_mark - 1;
}

void stack_for_massif(Symbols* symbols, const Site* site, UInt max_depth, FrameIds* frames)
{
   Bool was_cut = read_site(symbols, site, frames);
   if (keep_part(symbols, frames, count_as_massif(symbols, frames), max_depth) || was_cut)
      vector_push(frames, stack_cut_mark(symbols));
}

// As in massif, the allocating function is the innermost one that has a name.
static Bool starts_in_ignored_function(Symbols* symbols, const FrameIds* frames)
{
   for (SizeT i = count_as_massif(symbols, frames); i < frames->count; i++) {
      const Frame* frame = frame_at(symbols, frames->items[i]);
      if (is_named_by(symbols, &symbols->style.ignore_fns, frames->items[i]))
         return True;
      if (frame->function && !frame->is_inlined)
         break;
   }
   return False;
}

Bool stack_is_ignored(Symbols* symbols, const Site* site)
{
   FrameIds frames = {0};
   read_site(symbols, site, &frames);
   Bool is_ignored = starts_in_ignored_function(symbols, &frames);
   vector_free(&frames);
   return is_ignored;
}
