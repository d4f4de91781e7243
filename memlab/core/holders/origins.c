// SPDX-License-Identifier: GPL-2.0-or-later
// Names blocks.

#include "core/holders/origins.h"

#include "core/holders/classes.h"
#include "core/holders/labels.h"
#include "core/stacks/attribution.h"
#include "core/support/names.h"
#include "core/support/word_map.h"
#include "scanning/scanning.h"

Origins all_origins;
UInt n_block_types;

static PairMap origin_by_site_and_class;
static WordMap type_by_label;

static FrameId naming_frame(const Site* site)
{
   static FrameIds frames;
   symbols_site_frames(site, &frames);
   return frames.count > 0 ? frames.items[attribution_site_depth(frames.items, frames.count)] : NO_FRAME;
}

// Valgrind says this where the name is in another unit of the debug information, as it is after -flto.
static Bool is_unknown_inlined(const Frame* frame)
{
   return frame->is_inlined && frame->function && VG_STREQ(frame->function, "UnknownInlinedFun");
}

Bool frame_is_telling(const Frame* frame)
{
   Bool is_inlined_lambda = frame->function && VG_STREQ(frame->function, "operator()");
   return !attribution_is_of_runtime(frame) && !is_unknown_inlined(frame) && !is_inlined_lambda;
}

static const HChar* describe_function(const Frame* frame)
{
   const Frame* named = frame;
   while (is_unknown_inlined(named))
      named++;
   const HChar* name = named->function ? label_shorten(named->function) : label_format("0x%lX", named->ip);
   return named == frame ? name : label_format("code inlined in %s", name);
}

static const HChar* describe_call(FrameId id)
{
   if (id == NO_FRAME)
      return name_intern("an unknown caller");
   const Frame* frame = &all_frames.items[id];
   const HChar* function = describe_function(frame);
   if (frame->file && frame->line == 0)
      return label_format("%s (%s)", function, label_file_name(frame->file));
   if (frame->file)
      return label_format("%s (%s:%u)", function, label_file_name(frame->file), frame->line);
   return label_in_object(function, frame->object);
}

static const BlockType* type_for(const Site* site, const HChar* class_name)
{
   FrameId frame = naming_frame(site);
   const HChar* call = describe_call(frame);
   const HChar* label = class_name ? label_format("%s from %s", class_name, call) : call;
   BlockType** type = (BlockType**)word_map_slot(&type_by_label, (UWord)label);
   if (!*type) {
      *type = VG_(perm_malloc)(sizeof(BlockType), sizeof(Addr));
      **type = (BlockType){n_block_types++, frame, class_name, call, label};
   }
   return *type;
}

static const HChar* class_of(const Block* block)
{
   Bool is_plain = block->size < scan_plain_block_limit && block->id < block_index.n_slot_ids;
   if (block->size < sizeof(Addr) || (!is_plain && !scan_can_read(block->start)))
      return NULL;
   return class_of_first_word(*(const UWord*)block->start);
}

UInt origin_of(const Block* block)
{
   const HChar* class_name = class_of(block);
   UWord* number = pair_map_slot(&origin_by_site_and_class, (UWord)class_name, block->site->id);
   if (UNLIKELY(!*number)) {
      vector_push(&all_origins, (Origin){block->site, type_for(block->site, class_name)});
      *number = all_origins.count;
   }
   return *number - 1;
}
