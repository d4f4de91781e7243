// SPDX-License-Identifier: GPL-2.0-or-later
// Turns code addresses into frames with names.

#include "symbols/symbols.h"

#include "core/stacks/attribution.h"
#include "core/support/names.h"
#include "core/support/word_map.h"
#include "platform/internals.h"
#include "platform/internals_archive.h"
#include "setup/options.h"

#include "pub_tool_debuginfo.h"
#include "pub_tool_options.h"
#include "pub_tool_seqmatch.h"

// One address in one loaded object. Another library may later be loaded at the same place.
typedef struct {
   UInt epoch; // the last one asked for
   FrameId first;
   Vg_FnNameKind kind;
} Resolved;

typedef VECTOR(HChar) Text;

Frames all_frames;

static PairMap resolved_by_ip_and_load;
static WordMap latest_by_ip;
static WordMap load_by_object; // Valgrind reuses the memory of an object that it has not kept

// Appends the content of the element, if it is there.
static Bool append_element(Text* text, const HChar* xml, const HChar* opening_tag)
{
   static const struct {
      const HChar* entity;
      HChar character;
   } entities[] = {{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}};
   const HChar* at = VG_(strstr)(xml, opening_tag);
   if (!at)
      return False;
   for (at += VG_(strlen)(opening_tag); *at && *at != '<'; at++) {
      HChar character = *at;
      for (UInt i = 0; *at == '&' && i < COUNT_OF(entities); i++) {
         SizeT length = VG_(strlen)(entities[i].entity);
         if (VG_(strncmp)(at, entities[i].entity, length) == 0) {
            character = entities[i].character;
            at += length - 1;
         }
      }
      vector_push(text, character);
   }
   return True;
}

static const HChar* take_name(Text* text, Bool was_found)
{
   vector_push(text, '\0');
   text->count = 0;
   return was_found && VG_(strcmp)(text->items, "???") != 0 ? name_intern(text->items) : NULL;
}

// Valgrind names an inlined function only inside a description. The XML one can be taken apart safely.
static Frame read_frame(DiEpoch epoch, Addr ip, const InlIPCursor* cursor)
{
   static Text text;
   Bool wants_xml = VG_(clo_xml);
   VG_(clo_xml) = True;
   const HChar* xml = VG_(describe_IP)(epoch, ip, cursor);
   VG_(clo_xml) = wants_xml;

   Frame frame = {.ip = ip, .epoch = epoch.n};
   frame.function = take_name(&text, append_element(&text, xml, "<fn>"));
   frame.object = take_name(&text, append_element(&text, xml, "<obj>"));
   if (!VG_(strstr)(xml, "<file>/") && append_element(&text, xml, "<dir>") && text.count > 0)
      vector_push(&text, '/');
   frame.file = take_name(&text, append_element(&text, xml, "<file>"));
   const HChar* line = VG_(strstr)(xml, "<line>");
   frame.line = line ? (UInt)VG_(strtoull10)(line + VG_(strlen)("<line>"), NULL) : 0;
   return frame;
}

static Bool is_cxx_header(const HChar* file)
{
   return file && VG_(strstr)(file, "/include/c++/");
}

// The file in which the function around the address starts.
static const HChar* file_of_function(DiEpoch epoch, Addr ip)
{
   PtrdiffT offset;
   Bool is_known = VG_(get_inst_offset_in_function)(epoch, ip, &offset);
   return is_known ? read_frame(epoch, ip - offset, NULL).file : NULL;
}

// A function would pass for a library's in two cases. If Valgrind has not read the inlined calls, as after
// -gsplit-dwarf, the line is that of the innermost one. If it has read clang's DWARF 5, it lacks the name of
// the file that was compiled.
static void mend_file(Frame* frame)
{
   DiEpoch epoch = {frame->epoch};
   if (!frame->is_inlined && frame->level == 0 && is_cxx_header(frame->file)) {
      const HChar* own = file_of_function(epoch, frame->ip);
      if (own && !is_cxx_header(own)) {
         frame->file = own;
         frame->line = 0;
      }
   } else if (!frame->file && frame->line > 0) {
      const HChar* own = frame->is_inlined ? NULL : file_of_function(epoch, frame->ip);
      frame->file = own ? own : name_intern("(unnamed file)");
   }
}

static void add_frames(DiEpoch epoch, Addr ip)
{
   InlIPCursor* cursor = VG_(new_IIPC)(epoch, ip);
   Bool is_inlined = True;
   for (UShort level = 0; is_inlined; level++) {
      Frame frame = read_frame(epoch, ip, cursor);
      frame.level = level;
      frame.is_inlined = is_inlined = VG_(next_IIPC)(cursor);
      mend_file(&frame);
      vector_push(&all_frames, frame);
   }
   VG_(delete_IIPC)(cursor);
}

static const Resolved* resolve(UInt epoch_number, Addr ip)
{
   UWord key = ip ? ip : 1;
   Resolved* latest = (Resolved*)word_map_get(&latest_by_ip, key);
   if (LIKELY(latest && latest->epoch == epoch_number))
      return latest;

   DiEpoch epoch = {epoch_number};
   archive_recall(epoch);
   const DebugInfo* object = VG_(find_DebugInfo)(epoch, ip);
   UWord load = object ? word_map_get(&load_by_object, (UWord)object) : 0;
   Resolved** resolved = (Resolved**)pair_map_slot(&resolved_by_ip_and_load, ip, load);
   if (!*resolved) {
      *resolved = VG_(perm_malloc)(sizeof(Resolved), sizeof(UInt));
      **resolved = (Resolved){.first = all_frames.count, .kind = VG_(get_fnname_kind_from_IP)(epoch, ip)};
      add_frames(epoch, ip);
   }
   (*resolved)->epoch = epoch_number;
   *word_map_slot(&latest_by_ip, key) = (UWord)*resolved;
   return *resolved;
}

FrameId symbols_resolve(UInt epoch, Addr ip)
{
   return resolve(epoch, ip)->first;
}

// The dynamic linker's entry code has no unwind information, so Valgrind's guesses beyond it are arguments.
static Bool is_beyond_loader(const FrameIds* frames, FrameId next)
{
   const HChar* object = frames->count ? all_frames.items[frames->items[frames->count - 1]].object : NULL;
   return !all_frames.items[next].object && object && VG_(strstr)(object, "/ld-");
}

// Gives whether the stack reached main, or the start of the program.
static Bool append_stack(FrameIds* frames, UInt epoch, const Addr* ips, UInt n_ips)
{
   SizeT end_at_main = 0;
   Bool found_main = False;
   for (UInt i = 0; i < n_ips; i++) {
      const Resolved* resolved = resolve(epoch, ips[i]);
      FrameId id = resolved->first;
      if (UNLIKELY(is_beyond_loader(frames, id)))
         return True;
      do
         vector_push(frames, id);
      while (all_frames.items[id++].is_inlined);
      // The outermost main, or else the innermost frame below it.
      if (resolved->kind == Vg_FnNameMain || (resolved->kind == Vg_FnNameBelowMain && !found_main)) {
         end_at_main = frames->count;
         found_main = True;
      }
   }
   if (found_main && !VG_(clo_show_below_main))
      frames->count = end_at_main;
   return found_main;
}

void symbols_append_stack(FrameIds* frames, UInt epoch, const Addr* ips, UInt n_ips)
{
   append_stack(frames, epoch, ips, n_ips);
}

Bool symbols_site_goes_beyond(const Site* site, UInt n_ips)
{
   static FrameIds shown, whole;
   shown.count = whole.count = 0;
   if (append_stack(&shown, site->epoch, site->ips, MIN_OF(n_ips, site->n_ips)))
      return False;
   append_stack(&whole, site->epoch, site->ips, MIN_OF(n_ips + 1, site->n_ips));
   return whole.count > shown.count || (site->n_ips <= n_ips && site->is_truncated);
}

static Bool is_named_by(const OptionTexts* patterns, FrameId id)
{
   const HChar* function = all_frames.items[id].function;
   vector_for_each (pattern, patterns)
      if (function && VG_(string_match)(*pattern, function))
         return True;
   return False;
}

// Where the caller is, if the frame is of an --alloc-fn or is inlined into one; otherwise 0.
static SizeT past_alloc_fn(const FrameIds* frames, SizeT position)
{
   for (SizeT i = position; i + 1 < frames->count; i++) {
      if (is_named_by(&options.alloc_fns, frames->items[i]))
         return i + 1;
      if (!all_frames.items[frames->items[i]].is_inlined)
         break;
   }
   return 0;
}

// Massif takes an --alloc-fn off a stack only while it is the innermost frame.
static SizeT count_as_massif(const FrameIds* frames)
{
   SizeT count = 0;
   for (SizeT next; options.alloc_fns.count > 0 && (next = past_alloc_fn(frames, count));)
      count = next;
   return count;
}

// An --alloc-fn also goes if it would be the site, together with the library's frames inside it.
static SizeT count_up_to_site(const FrameIds* frames)
{
   SizeT count = count_as_massif(frames);
   while (options.alloc_fns.count > 0) {
      SizeT site = count + attribution_site_depth(frames->items + count, frames->count - count);
      SizeT next = past_alloc_fn(frames, site);
      if (!next)
         break;
      count = next;
   }
   return count;
}

static Bool read_site(const Site* site, FrameIds* frames)
{
   frames->count = 0;
   return !append_stack(frames, site->epoch, site->ips, site->n_ips) && site->is_truncated;
}

// Keeps `max_depth` calls from `first` on. True if that cuts outer ones.
static Bool keep_part(FrameIds* frames, SizeT first, UInt max_depth)
{
   SizeT next = first;
   for (UInt depth = 0; next < frames->count && depth < max_depth; next++) {
      frames->items[next - first] = frames->items[next];
      depth += !all_frames.items[frames->items[next]].is_inlined;
   }
   Bool is_cut = next < frames->count;
   frames->count = next - first;
   return is_cut;
}

Bool symbols_site_frames(const Site* site, FrameIds* frames)
{
   Bool was_cut = read_site(site, frames);
   return keep_part(frames, count_up_to_site(frames), options.depth) || was_cut;
}

FrameId symbols_cut_mark(void)
{
   static FrameId after_mark;
   if (!after_mark) {
      vector_push(&all_frames, (Frame){.function = name_intern("(outer callers cut)")});
      after_mark = all_frames.count;
   }
   return after_mark - 1;
}

void symbols_massif_frames(const Site* site, UInt max_depth, FrameIds* frames)
{
   Bool was_cut = read_site(site, frames);
   if (keep_part(frames, count_as_massif(frames), max_depth) || was_cut)
      vector_push(frames, symbols_cut_mark());
}

// As in massif, the allocating function is the innermost one that has a name.
Bool symbols_site_is_ignored(const Site* site)
{
   static FrameIds frames;
   read_site(site, &frames);
   for (SizeT i = count_as_massif(&frames); i < frames.count; i++) {
      const Frame* frame = &all_frames.items[frames.items[i]];
      if (is_named_by(&options.ignore_fns, frames.items[i]))
         return True;
      if (frame->function && !frame->is_inlined)
         break;
   }
   return False;
}

const HChar* symbols_describe(FrameId id)
{
   const Frame* frame = &all_frames.items[id];
   DiEpoch epoch = {frame->epoch};
   archive_recall(epoch);
   InlIPCursor* cursor = VG_(new_IIPC)(epoch, frame->ip);
   for (UInt level = 0; level < frame->level; level++)
      VG_(next_IIPC)(cursor);
   Bool wants_xml = VG_(clo_xml);
   VG_(clo_xml) = False;
   const HChar* description = VG_(describe_IP)(epoch, frame->ip, cursor);
   VG_(clo_xml) = wants_xml;
   VG_(delete_IIPC)(cursor);
   return description;
}

void symbols_note_loaded(const DebugInfo* object)
{
   static UWord n_loads;
   *word_map_slot(&load_by_object, (UWord)object) = ++n_loads;
}
