// SPDX-License-Identifier: GPL-2.0-or-later
// Looks up the names of code addresses in Valgrind's debug information.

#include "symbols/symbols.h"

#include "platform/names.h"
#include "core/support/word_map.h"
#include "platform/internals.h"
#include "platform/internals_archive.h"
#include "setup/options.h"
#include "core/stacks/answers.h"
#include "platform/analyser_process.h"
#include "symbols/analyser.h"
#include "symbols/binaries.h"

#include "pub_tool_debuginfo.h"
#include "pub_tool_options.h"

// One address in one loaded object. Another library may later be loaded at the same place.
typedef struct {
   UInt epoch; // the last one asked for
   FrameId first;
} Resolved;

typedef VECTOR(HChar) Text;

Symbols all_symbols;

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
   Vg_FnNameKind kind = VG_(get_fnname_kind_from_IP)(epoch, ip);
   InlIPCursor* cursor = VG_(new_IIPC)(epoch, ip);
   Bool is_inlined = True;
   for (UShort level = 0; is_inlined; level++) {
      Frame frame = read_frame(epoch, ip, cursor);
      frame.level = level;
      frame.role = kind == Vg_FnNameMain ? ROLE_MAIN
         : kind == Vg_FnNameBelowMain    ? ROLE_BELOW_MAIN
                                         : ROLE_NONE;
      frame.is_inlined = is_inlined = VG_(next_IIPC)(cursor);
      mend_file(&frame);
      vector_push(&all_symbols.frames, frame);
   }
   VG_(delete_IIPC)(cursor);
}

static Bool is_same_line(const Frame* a, const Frame* b)
{
   const HChar* slash = b->file ? VG_(strrchr)(b->file, '/') : NULL;
   return a->file && slash && a->line == b->line && VG_(strstr)(a->file, slash);
}

// Valgrind gives an inlined function no class, and cannot read all forms of debug information.
static void improve_frames(FrameId first, const Binary* binary)
{
   if (!VG_(clo_read_inline_info) || !binary_has_debug_information(&all_symbols, binary))
      return;
   Frame outer = all_symbols.frames.items[all_symbols.frames.count - 1];
   VECTOR(Frame) found = {0};
   Answer answer = analyser_ask(&all_symbols, "code\t%u\t%lu", binary->file, outer.ip - binary->bias);
   while (answer_next_row(&answer)) {
      Frame frame = {outer.ip, .object = outer.object, .epoch = outer.epoch, .level = found.count,
         .is_inlined = True, .role = outer.role};
      frame.function = answer_text(&answer);
      frame.file = answer_text(&answer);
      frame.line = answer_number(&answer);
      vector_push(&found, frame);
   }
   if (found.count > 0 && found.items[0].file) {
      Frame* last = &found.items[found.count - 1];
      last->is_inlined = False;
      last->function = outer.function ? outer.function : last->function;
      Bool is_same_depth = found.count == all_symbols.frames.count - first;
      for (UInt i = 0; i < found.count; i++) {
         const Frame* known = is_same_depth ? &all_symbols.frames.items[first + i] : NULL;
         found.items[i].is_from_analyser = !known;
         found.items[i].short_function = known ? known->function : NULL;
         if (known && is_same_line(known, &found.items[i]))
            found.items[i].file = known->file;
      }
      ASSERT(all_symbols.frames.items);
      all_symbols.frames.count = first;
      vector_for_each (frame, &found)
         vector_push(&all_symbols.frames, *frame);
   }
   vector_free(&found);
}

static FrameId resolve(Symbols* symbols, UInt epoch_number, Addr ip)
{
   UWord key = ip ? ip : 1;
   Resolved* latest = (Resolved*)word_map_get(&latest_by_ip, key);
   if (LIKELY(latest && latest->epoch == epoch_number))
      return latest->first;

   DiEpoch epoch = {epoch_number};
   archive_recall(epoch);
   const DebugInfo* object = VG_(find_DebugInfo)(epoch, ip);
   UWord load = object ? word_map_get(&load_by_object, (UWord)object) : 0;
   Resolved** resolved = (Resolved**)pair_map_slot(&resolved_by_ip_and_load, ip, load);
   if (!*resolved) {
      *resolved = VG_(perm_malloc)(sizeof(Resolved), sizeof(UInt));
      **resolved = (Resolved){.first = all_symbols.frames.count};
      add_frames(epoch, ip);
      improve_frames((*resolved)->first, binary_of(object));
   }
   (*resolved)->epoch = epoch_number;
   *word_map_slot(&latest_by_ip, key) = (UWord)*resolved;
   return (*resolved)->first;
}

static const HChar* describe(Symbols* symbols, FrameId id)
{
   const Frame* frame = &all_symbols.frames.items[id];
   if (frame->is_from_analyser) {
      static HChar text[4096];
      const HChar* file = frame->file ? frame->file : "???";
      const HChar* slash = VG_(strrchr)(file, '/');
      VG_(snprintf)(text, sizeof text, "0x%lX: %s (%s:%u)", frame->ip,
         frame->function ? frame->function : "???", slash ? slash + 1 : file, frame->line);
      return text;
   }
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

static const HChar* demangle(Symbols* symbols, const HChar* symbol)
{
   const HChar* demangled;
   VG_(demangle)(True, False, symbol, &demangled);
   return name_intern(demangled);
}

void symbols_start(void)
{
   all_symbols = (Symbols){resolve, describe, demangle, .names = &all_names,
      .style = {options.depth,
         VG_(clo_backtrace_size), options.alloc_fns, options.ignore_fns, &VG_(clo_show_below_main)},
         .ask = analyser_exchange};
   analyser_process_find();
}

void symbols_note_loaded(const DebugInfo* object)
{
   static UWord n_loads;
   *word_map_slot(&load_by_object, (UWord)object) = ++n_loads;
   binaries_add(object);
}
