// SPDX-License-Identifier: GPL-2.0-or-later
// Names the members that make up a cycle.

#include "core/holders/cycle_paths.h"

#include "core/holders/labels.h"
#include "core/holders/readings.h"
#include "core/holders/result.h"

typedef struct {
   Names* texts;
   UInt count;
   const HChar* names[MAX_CYCLE_LINKS + 1];
} Members;

// A step in the insides of a container goes on from the member that the container is.
static Bool add_member(Members* members, const Reading* reading, const Trail* trail)
{
   const HChar* path = trail_path(members->texts, trail);
   if (reading->shape->is_inside || path[0] != '.') {
      if (members->count > 0)
         members->names[members->count - 1] =
            label_format(members->texts, "%s%s", members->names[members->count - 1], path);
      return True;
   }
   if (members->count > 1 && members->names[members->count - 1] == members->names[members->count - 2])
      members->count--;
   if (members->count == COUNT_OF(members->names))
      return False;
   members->names[members->count++] = label_format(members->texts, "%s::%s", reading->shape->name, path + 1);
   return True;
}

static const HChar* spell(Members* members)
{
   if (members->count > 1 && members->names[members->count - 1] == members->names[members->count - 2])
      members->count--;
   const HChar* text = members->count ? members->names[0] : NULL;
   for (UInt i = 1; i < members->count; i++)
      text = label_format(members->texts, "%s -> %s", text, members->names[i]);
   return text;
}

// No variable gives a lost block a type, but a virtual table may. The first round carries the types from
// there to the start, and the names begin at the first object after that.
const HChar* cycle_path(Study* study, const CycleStep* steps, SizeT count)
{
   Members members = {study->symbols->names};
   const ShapeSlot* slot = NULL;
   Addr target = 0;
   for (SizeT i = 0, end = 2 * count; count > 0 && i < end; i++) {
      const CycleStep* step = &steps[i % count];
      Block block;
      view_get(study->view, step->block, &block);
      UInt origin = origin_of(study, &block);
      Bool is_by_class;
      UWord depth = target - block.start < block.size ? target - block.start : 0;
      Reading reading =
         reading_of(study, slot, &block, &study->origins->list.items[origin], depth, &is_by_class);
      reading.repeats = reading.repeats && reading_fits_array(study, reading, &block);
      Trail trail;
      reading_find(&reading, step->offset, &trail);
      slot = trail_slot(&trail);
      target = view_read(study->view, block.start + step->offset, &target)
         ? target & study->search->address_bits
         : 0;
      if (i < count)
         continue;
      if (!slot || !add_member(&members, &reading, &trail))
         return NULL;
      if (members.count == 0 && end < 3 * count)
         end++;
   }
   return spell(&members);
}
