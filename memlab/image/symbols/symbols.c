// SPDX-License-Identifier: GPL-2.0-or-later
// Names for the code of an image.

#include "image/symbols/symbols.h"

#include "core/stacks/answers.h"
#include "core/stacks/binaries.h"
#include "image/runtime/command_line.h"
#include "image/symbols/analyser.h"
#include "image/symbols/frame_names.h"

static struct {
   Symbols symbols;
   Names names;
   BinaryIndex binaries;
   const HChar* root;

   // The values of these are frames plus 1.
   PairMap by_ip_and_binary;
   WordMap by_callee_address, by_description;
   WordMap mangled_by_frame; // from the frame plus 1
   WordMap demangled;

   // These are of the latest image.
   ImageObjects objects;
   const ImageObject* executable;
   const RecordedObjects* recorded;
   PairMap by_ip_and_epoch;
} known;

static const HChar* intern(const HChar* text)
{
   return names_intern(&known.names, text);
}

static const Binary* enter(Binary facts)
{
   return binaries_enter(&known.binaries, &known.symbols, analyser_connection(), facts);
}

static const Binary* binary_at(UInt epoch, Addr ip)
{
   const ImageObject* loaded = image_object_at(&known.objects, ip);
   for (SizeT i = 0; epoch != PRESENT_EPOCH && known.recorded && i < known.recorded->count; i++) {
      const RecordedObject* object = &known.recorded->items[i];
      if (ip < object->code_start || ip >= object->code_end || epoch < object->first_epoch ||
         epoch > object->last_epoch)
         continue;
      if (loaded && object->last_epoch == STILL_LOADED)
         break;
      return enter((Binary){0, intern(object->path), intern(object->build_id), object->bias,
         object->code_start, object->code_end, .is_runtime = object_path_is_of_runtime(object->path)});
   }
   return loaded ? loaded->binary : NULL;
}

static void add_frame(Frame frame, const HChar* mangled)
{
   vector_push(&known.symbols.frames, frame);
   if (mangled)
      *word_map_slot(&known.mangled_by_frame, known.symbols.frames.count) = (UWord)mangled;
}

static FrameRole role_of(const HChar* function)
{
   if (text_equals(function, "main") || text_equals(function, "MAIN__"))
      return ROLE_MAIN;
   return text_equals(function, "_start") || text_starts_with(function, "__libc_start_main") ||
         text_equals(function, "__libc_start_call_main")
      ? ROLE_BELOW_MAIN
      : ROLE_NONE;
}

typedef struct {
   const Binary* binary;
   Addr ip;
   UInt epoch;
} Place;

enum { MOST_PLACES_ASKED = 48 };

// The places are in one binary. Unpacking the C library's debug information takes longer than many a whole
// run. Only suppression entries need it, since they may name its inlined functions.
static Answer ask_for_frames(const Place* places, SizeT count)
{
   const Binary* binary = places->binary;
   HChar addresses[MOST_PLACES_ASKED * sizeof " 0x1234567812345678"];
   for (SizeT i = 0, length = 0; i < count; i++)
      length +=
         text_format(addresses + length, sizeof addresses - length, " 0x%lx", places[i].ip - binary->bias);
   Bool reads_all = native_options.suppressions.count > 0 || native_options.gen_suppressions;
   binary_has_debug_information(&known.symbols, binary);
   return analyser_ask(
      &known.symbols, "%s\t%u\t%s", reads_all ? "all-names" : "names", binary->file, addresses + 1);
}

static void add_frames(const Place* place, Answer* answer)
{
   Symbols* symbols = &known.symbols;
   FrameId first = symbols->frames.count;
   *pair_map_slot(&known.by_ip_and_binary, place->ip, (UWord)place->binary) = first + 1;
   Frame frame = {place->ip, .object = place->binary ? place->binary->path : NULL, .epoch = place->epoch,
      .is_inlined = True};
   for (; answer_next_row(answer) && !text_equals(answer->kind, "end"); frame.level++) {
      frame.function = answer_text(answer);
      frame.file = answer_text(answer);
      frame.line = answer_number(answer);
      frame.short_function = answer_text(answer);
      add_frame(frame, frame.short_function);
   }
   if (frame.level == 0)
      add_frame(frame, NULL);

   Frame* outer = &symbols->frames.items[symbols->frames.count - 1];
   FrameRole role = outer->function ? role_of(outer->function) : ROLE_NONE;
   outer->is_inlined = False;
   outer->short_function = NULL;
   if (role == ROLE_BELOW_MAIN && !native_options.show_below_main) {
      outer->function = intern("(below main)");
      *word_map_slot(&known.mangled_by_frame, symbols->frames.count) = (UWord)outer->function;
   }
   for (FrameId id = first; id < symbols->frames.count; id++)
      symbols->frames.items[id].role = role;
}

static FrameId resolve(Symbols* symbols, UInt epoch, Addr ip)
{
   if (epoch == DESCRIBING_EPOCH)
      return ip - 1;
   UWord found = pair_map_get(&known.by_ip_and_epoch, ip, epoch);
   found = found || !ip ? found : word_map_get(&known.by_callee_address, ip);
   if (found)
      return found - 1;
   const Binary* binary = binary_at(epoch, ip);
   found = pair_map_get(&known.by_ip_and_binary, ip, (UWord)binary);
   if (!found) {
      found = symbols->frames.count + 1;
      Place place = {binary, ip, epoch};
      Answer answer = binary ? ask_for_frames(&place, 1) : (Answer){0};
      add_frames(&place, &answer);
   }
   *pair_map_slot(&known.by_ip_and_epoch, ip, epoch) = found;
   return found - 1;
}

static Int compare_places(const void* left, const void* right)
{
   const Place* a = left;
   const Place* b = right;
   return a->binary != b->binary ? COMPARE(a->binary->number, b->binary->number) : COMPARE(a->ip, b->ip);
}

void image_symbols_resolve_sites(const SiteList* sites)
{
   VECTOR(Place) places = {0};
   PairMap seen = {0};
   vector_for_each (site, sites) {
      UInt epoch = (*site)->epoch;
      for (UInt i = 0; i < (*site)->n_ips && epoch != DESCRIBING_EPOCH; i++) {
         Addr ip = (*site)->ips[i];
         const Binary* binary = ip && (*pair_map_slot(&seen, ip, epoch))++ == 0 ? binary_at(epoch, ip) : NULL;
         if (binary && !pair_map_get(&known.by_ip_and_binary, ip, (UWord)binary))
            vector_push(&places, (Place){binary, ip, epoch});
      }
   }
   pair_map_free(&seen);
   vector_sort(&places, compare_places);
   SizeT n_distinct = 0;
   vector_for_each (place, &places)
      if (n_distinct == 0 || compare_places(place, &places.items[n_distinct - 1]) != 0)
         places.items[n_distinct++] = *place;

   for (SizeT first = 0, end = 0; first < n_distinct;) {
      while (end < MIN_OF(n_distinct, first + MOST_PLACES_ASKED) &&
         places.items[end].binary == places.items[first].binary)
         end++;
      Answer answer = ask_for_frames(&places.items[first], end - first);
      for (; first < end; first++)
         add_frames(&places.items[first], &answer);
   }
   vector_free(&places);
}

static const HChar* describe(Symbols* symbols, FrameId id)
{
   static HChar text[8192];
   const Frame* frame = frame_at(symbols, id);
   const HChar* function = frame->short_function ? frame->short_function : frame->function;
   SizeT length = text_format(text, sizeof text, "0x%lX: %s", frame->ip, function ? function : "???");
   const HChar* slash = frame->file ? strrchr(frame->file, '/') : NULL;
   if (frame->file)
      text_format(
         text + length, sizeof text - length, " (%s:%u)", slash ? slash + 1 : frame->file, frame->line);
   else if (frame->object)
      text_format(text + length, sizeof text - length, " (in %s)", frame->object);
   return text;
}

static const HChar* demangle(Symbols* symbols, const HChar* symbol)
{
   symbol = intern(symbol);
   if (symbol[0] == '_' && !word_map_get(&known.demangled, (UWord)symbol)) {
      Answer answer = analyser_ask(symbols, "demangle\t%s", symbol);
      const HChar* name = answer_next_row(&answer) ? answer_text(&answer) : NULL;
      *word_map_slot(&known.demangled, (UWord)symbol) = (UWord)(name ? name : symbol);
   }
   return symbol[0] == '_' ? (const HChar*)word_map_get(&known.demangled, (UWord)symbol) : symbol;
}

static void enter_image(const Image* image)
{
   const HChar* root = image->root ? intern(image->root) : NULL;
   if (root != known.root)
      connection_introduce(analyser_connection(), "root\t%s", root ? root : "");
   known.root = root;
   known.objects = image_objects_find(image, &known.names);
   known.symbols.executable = image->executable ? intern(image->executable) : NULL;
   vector_for_each (object, &known.objects) {
      object->binary = enter(object->facts);
      if (object->file)
         connection_introduce(analyser_connection(), "source\t%u\t%s", object->binary->file, object->file);
      if (object->binary->path == known.symbols.executable)
         known.executable = object;
   }
}

Symbols* image_symbols_open(const Image* image, const RecordedObjects* recorded)
{
   if (!known.symbols.resolve) {
      known.symbols = (Symbols){resolve, describe, demangle, .names = &known.names,
         .style = {options.depth, native_options.num_callers, options.alloc_fns, options.ignore_fns,
            &native_options.show_below_main},
         .ask = analyser_exchange};
      vector_for_each (folder, &native_options.debug_folders)
         connection_introduce(analyser_connection(), "folder\t%s", *folder);
   }
   vector_free(&known.objects);
   pair_map_free(&known.by_ip_and_epoch);
   known.executable = NULL;
   known.recorded = recorded;
   if (image)
      enter_image(image);
   return &known.symbols;
}

void image_symbols_forget(void)
{
   memset(&known, 0, sizeof known);
   analyser_forget();
}

const ImageObjects* image_symbols_objects(void)
{
   return &known.objects;
}

const ImageObject* image_symbols_executable(void)
{
   return known.executable;
}

static const HChar* mangle_operator(const HChar* name)
{
   if (!text_starts_with(name, "operator new"))
      return intern(name);
   HChar symbol[64];
   text_format(symbol, sizeof symbol, "_Zn%c%c%s%s", strstr(name, "[]") ? 'a' : 'w',
      sizeof(SizeT) == sizeof(ULong) ? 'm' : 'j', strstr(name, "align_val_t") ? "St11align_val_t" : "",
      strstr(name, "nothrow_t") ? "RKSt9nothrow_t" : "");
   return intern(symbol);
}

void image_symbols_name_callee(const Callee* callee)
{
   Addr ip = callee->frames[0];
   if (!ip || word_map_get(&known.by_callee_address, ip))
      return;
   const Binary* binary = binary_at(PRESENT_EPOCH, ip);
   add_frame((Frame){ip, intern(callee->name), .object = binary ? binary->path : NULL},
      mangle_operator(callee->name));
   *word_map_slot(&known.by_callee_address, ip) = known.symbols.frames.count;
}

Addr image_symbols_describing_address(const HChar* text)
{
   text = intern(text);
   UWord* found = word_map_slot(&known.by_description, (UWord)text);
   if (!*found) {
      add_frame((Frame){.function = text, .epoch = DESCRIBING_EPOCH}, text);
      *found = known.symbols.frames.count;
   }
   return *found;
}

const HChar* image_symbols_mangled_name(FrameId frame)
{
   return (const HChar*)word_map_get(&known.mangled_by_frame, (UWord)frame + 1);
}
