// SPDX-License-Identifier: GPL-2.0-or-later
// Follows a type down to the word at an offset.

#include "analyser/shapes.h"

#include "analyser/containers.h"
#include "analyser/index.h"
#include "analyser/members.h"
#include "analyser/names.h"
#include "analyser/types.h"

#include <ctype.h>

typedef struct {
   Slot slot;
   Entry type;
   uint64_t offset; // within `type`
   uint64_t start;  // of `type` within the shape
   bool is_complete;
   bool is_at_end;         // of the shape, where an array may be longer than it says
   SlotKind smart_pointer; // the kind of the one that the descent is in, or 0
} Descent;

// Rust names the fields of a tuple "__0" and so on.
static const char* member_step(Member member, Entry class)
{
   const char* name = entry_name(member.entry);
   if (!name)
      return "";
   if (!entry_is_rust(class) && member_is_hidden(member, class))
      return text_format(".%s::%s", entry_name(member.owner) ?: "?", name);
   if (!entry_is_rust(class))
      return text_format(".%s", name);
   name += text_starts_with(name, "__") && isdigit(name[2]) ? 2 : 0;
   bool is_variant = member.owner.die.addr != class.die.addr;
   return is_variant ? text_format(".%s.%s", entry_name(member.owner) ?: "?", name)
                     : text_format(".%s", name);
}

static bool enter_member(Descent* descent, Entry class, Reading reading)
{
   Member member = member_at(class, descent->offset, descent->is_complete);
   if (!member.entry.object)
      return false;
   Slot* slot = &descent->slot;
   if (text_starts_with(entry_name(member.entry) ?: "", "_vptr")) {
      slot->kind = SLOT_DEAD;
      return false;
   }
   if (reading == READ_TUPLE) {
      // The base that has the element is a template whose first argument is the position.
      const char* arguments = strchr(entry_name(member.owner) ?: "", '<');
      if (type_is_named(member.owner, "_Head_base|__tuple_leaf") && arguments)
         slot->path = text_format("%s[%lu]", slot->path, strtoul(arguments + 1, NULL, 10));
   } else if (reading == READ_MEMBERS && !descent->smart_pointer && entry_name(member.entry)) {
      slot->path = text_format("%s%s", slot->path, member_step(member, class));
      if (!library_has(class))
         slot->place = entry_declared_at(member.entry);
   }
   descent->type = entry_type(member.entry);
   descent->offset -= member.offset;
   descent->start += member.offset;
   descent->is_complete = true;
   descent->is_at_end &= member.is_last;
   return true;
}

static void end_at_array(Descent* descent, Entry array)
{
   Slot* slot = &descent->slot;
   unsigned n_dimensions;
   slot->length = type_array_length(array, &n_dimensions);
   slot->length = slot->length == 1 && descent->is_at_end ? 0 : slot->length;
   slot->stride = type_size(entry_type(array));
   slot->start = descent->start;
   slot->kind = slot->stride ? SLOT_ARRAY : SLOT_DATA;
   // Bytes that hold pointers are raw storage, and no index into them means anything.
   if (slot->stride < array.object->word_size)
      return;
   slot->target = (Shape){FORM_OBJECT, entry_type(array)};
   for (unsigned i = 0; i < n_dimensions && i < MAX_NESTING; i++)
      slot->path = text_format("%s[*]", slot->path);
}

static void end_at_pointer(Descent* descent, Entry pointer)
{
   bool is_box = text_starts_with(entry_name(pointer) ?: "", "alloc::boxed::Box<");
   descent->slot.kind = descent->smart_pointer ? descent->smart_pointer : is_box ? SLOT_OWNER : SLOT_POINTER;
   Entry target = entry_type(pointer);
   if (type_size(target) > 0 ||
      (entry_is_class(type_resolve(target)) && !entry_is_declaration(type_resolve(target))))
      descent->slot.target = (Shape){FORM_POINTEE, target};
}

// Gives whether the descent goes on.
static bool enter_class(Descent* descent, Entry class)
{
   Slot* slot = &descent->slot;
   Reading reading = descent->smart_pointer ? READ_MEMBERS : library_reading(class);
   switch (reading) {
   case READ_CONTAINER:
      container_describe(class, descent->start, descent->offset, slot);
      return false;
   case READ_BORROWER:
      slot->kind = SLOT_BORROWER;
      return false;
   case READ_OPAQUE:
      slot->container = class;
      return false;
   case READ_OPTIONAL:
      slot->path = text_format("%s.value()", slot->path);
      descent->type = type_argument(member_class_named(class, "optional"), 0);
      guards_add(&slot->guards, descent->start + type_size(descent->type));
      slot->kind = descent->offset < type_size(descent->type) ? SLOT_DATA : SLOT_DEAD;
      return slot->kind == SLOT_DATA;
   case READ_SHARED_POINTER:
      if (descent->offset > 0 && !entry_is_rust(class)) {
         slot->kind = SLOT_COMPANION;
         return false;
      }
      descent->smart_pointer = SLOT_SHARER;
      break;
   case READ_SMART_POINTER:
      descent->smart_pointer = SLOT_OWNER;
      break;
   default:
      break;
   }
   return enter_member(descent, class, reading);
}

static Slot descend(Descent descent)
{
   descent.slot.kind = SLOT_DATA;
   for (unsigned depth = 0; depth < MAX_NESTING; depth++) {
      Entry type = type_resolve(descent.type);
      if (entry_tag(type) == DW_TAG_array_type)
         end_at_array(&descent, type);
      else if (type_is_pointer(type) && descent.offset == 0)
         end_at_pointer(&descent, type);
      else if (entry_is_class(type) && enter_class(&descent, type))
         continue;
      // No member has the word: it is padding, or beyond the type, or in a base whose place is unknown.
      if (descent.slot.kind == SLOT_DATA && entry_is_class(type) && entry_tag(type) != DW_TAG_union_type &&
         !*descent.slot.path && !descent.slot.container.object)
         descent.slot.kind = SLOT_UNKNOWN;
      break;
   }
   return descent.slot;
}

static Slot slot_of_node(Entry container, uint64_t offset)
{
   Entry element = container_element(container);
   uint64_t links = container_links_size(container);
   uint64_t start = round_up(links, type_alignment(element));
   if (offset < links)
      return (Slot){.kind = SLOT_INSIDE, .path = "", .target = {FORM_NODE, container}};
   if (offset < start || offset - start >= type_size(element))
      return (Slot){.path = ""};
   return descend((Descent){
      .slot.path = "[*]", .type = element, .offset = offset - start, .start = start, .is_complete = true});
}

Slot shape_slot(Shape shape, uint64_t offset)
{
   Entry type = type_resolve(shape.type);
   if (!type.object)
      return (Slot){.path = ""};
   switch (shape.form) {
   case FORM_NODE:
      return slot_of_node(type, offset);
   case FORM_ELEMENTS: {
      Entry element = container_element(type);
      uint64_t stride = type_size(element);
      bool has_words = stride >= type.object->word_size;
      return (Slot){.kind = SLOT_ARRAY,
         .path = "[*]",
         .stride = stride ? stride : 1,
         .target = {FORM_OBJECT, has_words ? element : (Entry){0}}};
   }
   case FORM_NODE_TABLE:
   case FORM_CHUNK_TABLE:
      return (Slot){.kind = SLOT_INSIDE,
         .path = "",
         .stride = type.object->word_size,
         .target = {shape.form == FORM_NODE_TABLE ? FORM_NODE : FORM_ELEMENTS, type}};
   default:
      if (!entry_is_class(type) && entry_tag(type) != DW_TAG_array_type && offset >= type_size(type))
         return (Slot){.path = ""};
      if (offset >= type_size(type) && library_has(type))
         return (Slot){.path = ""};
      return descend((Descent){.slot.path = "",
         .type = type,
         .offset = offset,
         .is_complete = shape.form == FORM_OBJECT,
         .is_at_end = shape.form == FORM_POINTEE});
   }
}

ShapeFacts shape_facts(Shape shape)
{
   Entry type = type_resolve(shape.type);
   Entry shown = library_payload(type);
   ShapeFacts facts = {.name = name_of_type(entry_is_class(shown) && entry_name(shown) ? shown : shape.type)};
   bool is_object = shape.form == FORM_OBJECT || shape.form == FORM_POINTEE;
   if (is_object) {
      facts.size = type_size(type);
      facts.has_virtual_table = class_has_virtual_table(type);
      facts.may_repeat =
         shape.form == FORM_POINTEE && !facts.has_virtual_table && !class_points_to_itself(type);
   } else if (shape.form == FORM_NODE) {
      facts.size = container_links_size(type) + type_size(container_element(type));
   }
   facts.starts_block = shape.form == FORM_ELEMENTS && container_points_inside(type);
   facts.is_counted = shape.form == FORM_ELEMENTS && type_is_named(type, "vector|Vec");
   facts.is_ring = shape.form == FORM_ELEMENTS && type_is_named(type, "deque|VecDeque");
   Entry declared = type_peel(shape.type);
   if (entry_is_declaration(declared) && type_is_known_by_tag(declared) && !facts.has_virtual_table)
      facts.guessed_from = type.object;
   const char* key = text_format("%c %s %llu", is_object ? FORM_OBJECT : shape.form,
      name_with_scope(type) ?: facts.name, (unsigned long long)type_size(type));
   facts.identity = text_hash(key, strlen(key));
   return facts;
}

const char* shape_handle(Shape shape)
{
   const char* handle = index_handle(shape.type);
   return handle ? text_format("%c%s", shape.form, handle) : NULL;
}

Shape shape_of_handle(const char* handle)
{
   return *handle ? (Shape){(Form)*handle, index_entry_of(handle + 1)} : (Shape){0};
}
