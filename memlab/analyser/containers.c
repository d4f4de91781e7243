// SPDX-License-Identifier: GPL-2.0-or-later
// What is known about the classes of libstdc++, libc++ and Rust's standard library.

#include "analyser/containers.h"

#include "analyser/members.h"
#include "analyser/names.h"
#include "analyser/types.h"

// Each text lists names as "a|b|c", because the libraries and their versions differ.
typedef struct {
   const char* classes;
   const char* core;  // the class inside it, or itself, whose template argument is the element
   unsigned argument; // the position of that argument
   Form form;         // of what `first` points at
   const char* first;
   const char* count;
   const char* end;   // of the elements, if there is no count
   unsigned n_links;  // the words before a node's element
   const char* table; // a hash table's buckets
} Container;

#define ORDERED "map|multimap|set|multiset"
#define HASHED "unordered_map|unordered_multimap|unordered_set|unordered_multiset"

static const Container cxx_containers[] = {
   // libstdc++
   {"vector", "_Vector_base", 0, FORM_ELEMENTS, "_M_start", NULL, "_M_finish", 0, NULL},
   {"deque", "_Deque_base", 0, FORM_CHUNK_TABLE, "_M_map", NULL, NULL, 0, NULL},
   {"list", "_List_base", 0, FORM_NODE, "_M_next", "_M_size", NULL, 2, NULL},
   {"forward_list", "_Fwd_list_base", 0, FORM_NODE, "_M_next", NULL, NULL, 1, NULL},
   {ORDERED, "_Rb_tree", 1, FORM_NODE, "_M_parent", "_M_node_count", NULL, 4, NULL},
   {HASHED, "_Hashtable", 1, FORM_NODE, "_M_before_begin", "_M_element_count", NULL, 1, "_M_buckets"},
   // libc++
   {"vector", "vector", 0, FORM_ELEMENTS, "__begin_", NULL, "__end_", 0, NULL},
   {"deque", "deque", 0, FORM_CHUNK_TABLE, "__first_", "__size_", NULL, 0, NULL},
   {"list", "__list_imp", 0, FORM_NODE, "__next_", "__size_alloc_|__size_", NULL, 2, NULL},
   {"forward_list", "forward_list", 0, FORM_NODE, "__before_begin_", NULL, NULL, 1, NULL},
   {ORDERED, "__tree", 0, FORM_NODE, "__pair1_|__end_node_", "__pair3_|__size_", NULL, 4, NULL},
   {HASHED, "__hash_table", 0, FORM_NODE, "__p1_|__first_node_", "__p2_|__size_", NULL, 2, "__bucket_list_"},
};

static const Container rust_containers[] = {
   {"Vec", "Vec", 0, FORM_ELEMENTS, "ptr", "len", NULL, 0, NULL},
   {"VecDeque", "VecDeque", 0, FORM_ELEMENTS, "ptr", "len", NULL, 0, NULL},
   {"HashMap|HashSet", "RawTable", 0, FORM_ELEMENTS, "ctrl", "items", NULL, 0, NULL},
};

typedef struct {
   const char* classes;
   Reading reading;
} Rule;

// Any other class of the C++ library is opaque: its members' names would tell a user nothing.
static const Rule cxx_rules[] = {
   {"basic_string|vector|deque|list|forward_list|" ORDERED "|" HASHED, READ_CONTAINER},
   {"pair", READ_MEMBERS},
   {"unique_ptr|auto_ptr", READ_SMART_POINTER},
   {"shared_ptr", READ_SHARED_POINTER},
   {"array|queue|stack|priority_queue|__value_type|__hash_value_type|atomic|__atomic_base|__cxx_atomic_impl|"
    "reference_wrapper|_Sp_counted_ptr",
      READ_WRAPPER},
   {"tuple|__tuple_impl", READ_TUPLE},
   {"optional", READ_OPTIONAL},
   {"weak_ptr|enable_shared_from_this|basic_string_view|span|__wrap_iter", READ_BORROWER},
};

static const Rule rust_rules[] = {
   {"String|Vec|VecDeque|HashMap|HashSet", READ_CONTAINER},
   {"Arc|Rc", READ_SHARED_POINTER},
   {"ArcInner|RcBox|RcInner|Option|Mutex|RwLock|RefCell|Cell|UnsafeCell|OnceCell|OnceLock|ManuallyDrop|"
    "MaybeUninit|NonNull|Unique|Pin|AtomicPtr",
      READ_WRAPPER},
   {"Weak", READ_BORROWER},
};

bool library_has(Entry class)
{
   const char* library = name_of_library(class);
   return text_is_among(
      library, strlen(library), entry_is_rust(class) ? "std|core|alloc|hashbrown" : "std|__gnu_cxx");
}

Reading library_reading(Entry class)
{
   if (!library_has(class))
      return READ_MEMBERS;
   bool is_rust = entry_is_rust(class);
   const Rule* rules = is_rust ? rust_rules : cxx_rules;
   for (size_t i = 0; i < (is_rust ? COUNT_OF(rust_rules) : COUNT_OF(cxx_rules)); i++)
      if (type_is_named(class, rules[i].classes))
         return rules[i].reading;
   if (is_rust)
      return READ_MEMBERS;
   const char* name = entry_name(class) ?: "";
   return memmem(name, strcspn(name, "<"), "iterator", strlen("iterator")) ? READ_BORROWER : READ_OPAQUE;
}

Entry library_payload(Entry type)
{
   return type_is_named(type, "ArcInner|RcBox|RcInner") && library_has(type)
      ? type_resolve(type_argument(type, 0))
      : type;
}

Entry library_shared_object(Entry class, uint64_t* start)
{
   bool is_gnu = type_is_named(class, "_Sp_counted_ptr_inplace");
   if (!is_gnu && !type_is_named(class, "__shared_ptr_emplace"))
      return (Entry){0};
   // The object comes last, after the counts and an allocator that may have a state.
   Entry object = type_argument(class, 0);
   uint64_t word = class.object->word_size;
   *start = round_up(is_gnu ? word + 2 * sizeof(int32_t) : 3 * word, type_alignment(object));
   return round_up(*start + type_size(object), word) == type_size(class) ? object : (Entry){0};
}

static const Container* rule_for(Entry class)
{
   bool is_rust = entry_is_rust(class);
   const Container* rules = is_rust ? rust_containers : cxx_containers;
   for (size_t i = 0; i < (is_rust ? COUNT_OF(rust_containers) : COUNT_OF(cxx_containers)); i++)
      if (type_is_named(class, rules[i].classes) && member_named(class, rules[i].first).entry.object &&
         member_class_named(class, rules[i].core).object)
         return &rules[i];
   return NULL;
}

Entry container_element(Entry container)
{
   const Container* rule = rule_for(container);
   return rule ? type_argument(member_class_named(container, rule->core), rule->argument) : (Entry){0};
}

uint64_t container_links_size(Entry container)
{
   const Container* rule = rule_for(container);
   return rule ? (uint64_t)rule->n_links * container.object->word_size : 0;
}

bool container_points_inside(Entry container)
{
   return type_is_named(container, "HashMap|HashSet");
}

static bool is_at(Member member, uint64_t offset)
{
   return member.entry.object && member.offset == offset;
}

// The allocator is the last argument of the template.
static bool has_own_allocator(Entry container)
{
   const char* last = "";
   int depth = 0;
   for (const char* at = entry_name(container); *at; at++) {
      depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
      last = depth == 1 && *at == ',' ? at + 1 + (at[1] == ' ') : last;
   }
   static const char usual[] =
      "std::allocator|std::__1::allocator|std::__ndk1::allocator|alloc::alloc::Global";
   return *last && !type_is_named(container, "HashMap|HashSet") &&
      !text_is_among(last, strcspn(last, "<>"), usual);
}

// A short string keeps its characters, and whatever was there before them, where a long one has other things.
static void describe_string(Entry string, uint64_t start, uint64_t offset, Slot* slot)
{
   uint64_t word = string.object->word_size;
   bool is_libcxx = type_size(string) == 3 * word;
   if (offset != (is_libcxx ? 2 * word : 0))
      slot->kind = slot->has_own_allocator ? SLOT_CONTAINER : SLOT_DEAD;
   else if (is_libcxx)
      guards_add(&slot->guards, start);
}

void container_describe(Entry container, uint64_t start, uint64_t offset, Slot* slot)
{
   slot->kind = SLOT_CONTAINER;
   slot->container = container;
   slot->has_own_allocator = has_own_allocator(container);
   if (type_is_named(container, "basic_string"))
      describe_string(container, start, offset, slot);
   const Container* rule = rule_for(container);
   // A memory resource cuts many containers' nodes out of one block. libc++ packs a vector<bool>.
   const char* name = entry_name(container);
   if (!rule || strstr(name, "polymorphic_allocator<") || text_starts_with(name, "vector<bool,"))
      return;
   if (is_at(member_named(container, rule->table), offset))
      slot->target = (Shape){FORM_NODE_TABLE, container};
   if (!is_at(member_named(container, rule->first), offset))
      return;
   slot->target = (Shape){rule->form, container};
   Member count = member_named(container, rule->count ? rule->count : rule->end);
   slot->count_at = (int64_t)(count.offset - offset);
   slot->count_unit = rule->end ? type_size(container_element(container)) : 0;
   slot->has_count = count.entry.object && (!rule->end || slot->count_unit);
}
