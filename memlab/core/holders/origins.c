// SPDX-License-Identifier: GPL-2.0-or-later
// Names blocks by the call that made them, and by their class.

#include "core/holders/origins.h"

#include "core/holders/classes.h"
#include "core/holders/labels.h"
#include "core/stacks/attribution.h"
#include "core/stacks/stacks.h"
#include "core/support/quantity.h"

static FrameId naming_frame(Symbols* symbols, const Site* site)
{
   FrameIds frames = {0};
   stack_for_profile(symbols, site, &frames);
   FrameId frame =
      frames.count > 0 ? frames.items[attribution_site_depth(symbols, frames.items, frames.count)] : NO_FRAME;
   vector_free(&frames);
   return frame;
}

// Valgrind says this where the name is in another unit of the debug information, as it is after -flto.
static Bool is_unknown_inlined(const Frame* frame)
{
   return frame->is_inlined && frame->function && text_equals(frame->function, "UnknownInlinedFun");
}

Bool frame_is_telling(Symbols* symbols, const Frame* frame)
{
   Bool is_inlined_lambda = frame->function && text_equals(frame->function, "operator()");
   return !attribution_is_of_runtime(symbols, frame) && !is_unknown_inlined(frame) && !is_inlined_lambda;
}

static const HChar* describe_function(Symbols* symbols, const Frame* frame)
{
   const Frame* named = frame;
   while (is_unknown_inlined(named))
      named++;
   const HChar* name = named->function ? short_name(symbols->names, named->function)
                                       : label_format(symbols->names, "0x%lX", named->ip);
   return named == frame ? name : label_format(symbols->names, "code inlined in %s", name);
}

static const HChar* describe_call(Symbols* symbols, FrameId id)
{
   if (id == NO_FRAME)
      return names_intern(symbols->names, "an unknown caller");
   const Frame* frame = frame_at(symbols, id);
   const HChar* function = describe_function(symbols, frame);
   if (frame->file && frame->line == 0)
      return label_format(symbols->names, "%s (%s)", function, label_file_name(symbols->names, frame->file));
   if (frame->file)
      return label_format(
         symbols->names, "%s (%s:%u)", function, label_file_name(symbols->names, frame->file), frame->line);
   return label_in_object(symbols, function, frame->object);
}

static const HChar* describe_size(Names* names, const Site* site)
{
   return site->max_size > LARGEST_NAMED_SIZE
      ? label_format(names, "over %s bytes", GROUPED(LARGEST_NAMED_SIZE))
      : label_format(names, "of %s bytes", GROUPED(site->max_size));
}

const BlockType* origins_type(Origins* origins, Symbols* symbols, const Site* site, const HChar* class_name)
{
   FrameId frame = site->is_unrecorded ? NO_FRAME : naming_frame(symbols, site);
   const HChar* call =
      site->is_unrecorded ? describe_size(symbols->names, site) : describe_call(symbols, frame);
   const HChar* label = call;
   if (site->is_unrecorded)
      label = label_format(
         symbols->names, "%s%sblocks %s", class_name ? class_name : "", class_name ? " " : "", call);
   else if (class_name)
      label = label_format(symbols->names, "%s from %s", class_name, call);
   BlockType** type = (BlockType**)word_map_slot(&origins->type_by_label, (UWord)label);
   if (!*type) {
      *type = host_alloc_forever(sizeof(BlockType));
      **type = (BlockType){origins->n_types++, (UInt)identity_with_text(0, label), frame, class_name, call,
         label, site->is_unrecorded};
   }
   return *type;
}

static const HChar* class_of(Study* study, const Block* block)
{
   UWord first;
   if (block->size < sizeof first)
      return NULL;
   if (LIKELY(block->words))
      return class_of_first_word(study, block->words[0]);
   return view_read(study->view, block->start, &first) ? class_of_first_word(study, first) : NULL;
}

UInt origin_of(Study* study, const Block* block)
{
   const HChar* class_name = class_of(study, block);
   UWord* number = pair_map_slot(&study->origins->by_site_and_class, (UWord)class_name, block->site->id);
   if (UNLIKELY(!*number)) {
      vector_push(&study->origins->list,
         (Origin){block->site, origins_type(study->origins, study->symbols, block->site, class_name)});
      *number = study->origins->list.count;
   }
   return *number - 1;
}
