// SPDX-License-Identifier: GPL-2.0-or-later
// Writes massif's file format.

#include "core/writers/massif.h"

#include "core/writers/user_text.h"
#include "symbols/symbols.h"

// ms_print drops everything from a '#' on, so names such as {lambda()#1} get the full-width sign instead.
#define HASH_SIGN "\xEF\xBC\x83"
#define RULE "#-----------\n"
#define NO_FRAME (~(FrameId)0)

// One site's bytes, with its stack as a slice of `Tree.frames`.
typedef struct {
   ULong bytes;
   UInt first_frame;
   UInt n_frames;
   FrameId key; // its frame at the depth being grouped
} Path;

typedef struct {
   Path* paths;
   SizeT n_paths;
   ULong bytes;
   FrameId frame;
   SizeT n_folded; // if not 0, this stands for so many groups below the threshold
} Group;

typedef VECTOR(Group) Groups;

typedef struct {
   OutFile* file;
   FrameIds frames;
   ULong threshold;
} Tree;

static Int compare_paths(const void* left, const void* right)
{
   return COMPARE(((const Path*)left)->key, ((const Path*)right)->key);
}

static Int compare_groups(const void* left, const void* right)
{
   const Group* a = left;
   const Group* b = right;
   if (a->bytes != b->bytes)
      return COMPARE(b->bytes, a->bytes);
   if (a->frame == NO_FRAME || b->frame == NO_FRAME)
      return COMPARE(a->frame, b->frame);
   return COMPARE(all_frames.items[a->frame].ip, all_frames.items[b->frame].ip);
}

// The callers of a group, biggest first.
static Groups split(const Tree* tree, const Group* parent, UInt depth)
{
   Path* end = parent->paths + parent->n_paths;
   for (Path* path = parent->paths; path < end; path++)
      path->key = depth < path->n_frames ? tree->frames.items[path->first_frame + depth] : NO_FRAME;
   VG_(ssort)(parent->paths, parent->n_paths, sizeof(Path), compare_paths);

   Groups groups = {0};
   Group folded = {.frame = NO_FRAME};
   for (Path* path = parent->paths; path < end;) {
      Group group = {.paths = path, .frame = path->key};
      for (; path < end && path->key == group.frame; path++, group.n_paths++)
         group.bytes += path->bytes;
      // A stack that ends here has no caller to show. One with no frame at all still needs a place.
      if (group.frame == NO_FRAME && depth > 0)
         continue;
      if (group.bytes >= tree->threshold) {
         vector_push(&groups, group);
      } else {
         folded.bytes += group.bytes;
         folded.n_folded++;
      }
   }
   if (folded.n_folded > 0)
      vector_push(&groups, folded);
   vector_sort(&groups, compare_groups);
   return groups;
}

static void write_label(OutFile* file, const Group* group)
{
   if (group->n_folded) {
      UInt hundredths =
         (UInt)(options.threshold * 100 + 0.5); // NOLINT(bugprone-incorrect-roundings): not negative
      out_printf(file, "in %lu place%s below massif's threshold (%u.%02u%%)", group->n_folded,
         group->n_folded == 1 ? "," : "s, all", hundredths / 100, hundredths % 100);
   } else if (group->frame == NO_FRAME) {
      out_text(file, "0x0: (mapped at start-up)");
   } else if (!all_frames.items[group->frame].ip && all_frames.items[group->frame].function) {
      out_printf(file, "0x0: %s", all_frames.items[group->frame].function); // the mark of a cut stack
   } else {
      out_one_line(file, symbols_describe(group->frame), HASH_SIGN);
   }
}

// NOLINTNEXTLINE(misc-no-recursion): --depth bounds it
static void write_node(const Tree* tree, const Group* group, UInt depth, const HChar* label)
{
   Groups callers = split(tree, group, depth);
   for (UInt i = 0; i < depth; i++)
      out_char(tree->file, ' ');
   out_printf(tree->file, "n%lu: %llu ", callers.count, group->bytes);
   if (label)
      out_text(tree->file, label);
   else
      write_label(tree->file, group);
   out_char(tree->file, '\n');
   vector_for_each (caller, &callers)
      write_node(tree, caller, depth + 1, NULL);
   vector_free(&callers);
}

static void write_tree(OutFile* file, const Snapshot* snapshot, const HChar* root_label)
{
   Tree tree = {.file = file};
   tree.threshold = (ULong)(Long)((double)(Long)heap_state_total(&snapshot->state) * options.threshold / 100);
   VECTOR(Path) paths = {0};
   FrameIds stack = {0};
   vector_for_each (share, &snapshot->shares) {
      symbols_massif_frames(share->site, options.depth, &stack);
      vector_push(&paths, (Path){share->bytes, tree.frames.count, stack.count});
      vector_for_each (id, &stack)
         vector_push(&tree.frames, *id);
   }
   write_node(&tree, &(Group){paths.items, paths.count, snapshot->state.live.bytes}, 0, root_label);
   vector_free(&paths);
   vector_free(&stack);
   vector_free(&tree.frames);
}

void massif_write_header(OutFile* file, const HChar* description, const HChar* time_unit)
{
   out_text(file, "desc:");
   if (description)
      out_printf(file, " %s", description);
   vector_for_each (option, &options.given) {
      out_char(file, ' ');
      out_one_line(file, *option, HASH_SIGN);
   }
   out_text(file, description || options.given.count ? "\ncmd: " : " (none)\ncmd: ");
   out_command(file, HASH_SIGN);
   out_printf(file, "\ntime_unit: %s\n", time_unit);
}

void massif_write_snapshot(
   OutFile* file, UInt number, ULong time, const Snapshot* snapshot, const HChar* root_label)
{
   Bool has_tree = snapshot->detail == DETAIL_ALL_SITES;
   out_printf(file, RULE "snapshot=%u\n" RULE "time=%llu\n", number, time);
   out_printf(file, "mem_heap_B=%llu\nmem_heap_extra_B=%llu\nmem_stacks_B=%llu\n", snapshot->state.live.bytes,
      snapshot->state.extra, snapshot->state.stacks);
   out_printf(file, "heap_tree=%s\n", snapshot->is_massif_peak ? "peak" : has_tree ? "detailed" : "empty");
   if (has_tree)
      write_tree(file, snapshot, root_label);
}

void massif_write(OutFile* file, const Snapshot* snapshots, SizeT count)
{
   static const HChar* const time_units[] = {[TIME_INSTRUCTIONS] = "i", [TIME_MS] = "ms", [TIME_BYTES] = "B"};
   const HChar* root_label = options.pages_as_heap
      ? "(page allocation syscalls) mmap/mremap/brk, --alloc-fns, etc."
      : "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.";
   massif_write_header(file, NULL, time_units[options.time_unit]);
   for (SizeT i = 0; i < count; i++) {
      Snapshot shown = snapshots[i];
      if (!options.heap)
         shown.state.live.bytes = shown.state.extra = shown.shares.count = 0;
      massif_write_snapshot(file, i, shown.state.time[options.time_unit], &shown, root_label);
   }
}
