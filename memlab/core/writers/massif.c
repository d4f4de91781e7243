// SPDX-License-Identifier: GPL-2.0-or-later
// Writes massif's file format.

#include "core/writers/massif.h"

#include "core/writers/user_text.h"
#include "core/stacks/stacks.h"

// ms_print drops everything from a '#' on, so names such as {lambda()#1} get the full-width sign instead.
#define HASH_SIGN "\xEF\xBC\x83"
#define RULE "#-----------\n"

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
   Addr ip;        // of that frame. It orders groups of equal size
   SizeT n_folded; // if not 0, this stands for so many groups below the threshold
} Group;

typedef VECTOR(Group) Groups;

typedef struct {
   Out* out;
   const Recording* recording;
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
   return COMPARE(a->ip, b->ip);
}

// The callers of a group, biggest first.
static Groups split(const Tree* tree, const Group* parent, UInt depth)
{
   Path* end = parent->paths + parent->n_paths;
   for (Path* path = parent->paths; path < end; path++)
      path->key = depth < path->n_frames ? tree->frames.items[path->first_frame + depth] : NO_FRAME;
   host_sort(parent->paths, parent->n_paths, sizeof(Path), compare_paths);

   Groups groups = {0};
   Group folded = {.frame = NO_FRAME};
   for (Path* path = parent->paths; path < end;) {
      Group group = {.paths = path, .frame = path->key};
      for (; path < end && path->key == group.frame; path++, group.n_paths++)
         group.bytes += path->bytes;
      // A stack that ends here has no caller to show. A stack with no frames at all gets a node of its own.
      if (group.frame == NO_FRAME && depth > 0)
         continue;
      if (group.frame != NO_FRAME)
         group.ip = frame_at(tree->recording->symbols, group.frame)->ip;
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

static void write_label(Out* out, const Recording* recording, const Group* group)
{
   Symbols* symbols = recording->symbols;
   if (group->n_folded) {
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is not negative
      UInt hundredths = (UInt)(recording->threshold * 100 + 0.5);
      out_printf(out, "in %lu place%s below massif's threshold (%u.%02u%%)", group->n_folded,
         group->n_folded == 1 ? "," : "s, all", hundredths / 100, hundredths % 100);
   } else if (group->frame == NO_FRAME) {
      out_text(out, "0x0: (mapped at start-up)");
   } else if (!group->ip && frame_at(symbols, group->frame)->function) {
      out_printf(out, "0x0: %s", frame_at(symbols, group->frame)->function); // the mark of a cut stack
   } else {
      out_one_line(out, symbols->describe(symbols, group->frame), HASH_SIGN);
   }
}

// NOLINTNEXTLINE(misc-no-recursion): --depth bounds it
static void write_node(const Tree* tree, const Group* group, UInt depth, const HChar* label)
{
   Groups callers = split(tree, group, depth);
   for (UInt i = 0; i < depth; i++)
      out_char(tree->out, ' ');
   out_printf(tree->out, "n%lu: %llu ", callers.count, group->bytes);
   if (label)
      out_text(tree->out, label);
   else
      write_label(tree->out, tree->recording, group);
   out_char(tree->out, '\n');
   vector_for_each (caller, &callers)
      write_node(tree, caller, depth + 1, NULL);
   vector_free(&callers);
}

static void write_tree(
   Out* out, const Recording* recording, const Snapshot* snapshot, const HChar* root_label)
{
   Tree tree = {out, recording};
   tree.threshold =
      (ULong)(Long)((double)(Long)heap_state_total(&snapshot->state) * recording->threshold / 100);
   VECTOR(Path) paths = {0};
   FrameIds stack = {0};
   vector_for_each (share, &snapshot->shares) {
      stack_for_massif(recording->symbols, share->site, recording->symbols->style.depth, &stack);
      vector_push(&paths, (Path){share->bytes, tree.frames.count, stack.count});
      vector_for_each (id, &stack)
         vector_push(&tree.frames, *id);
   }
   write_node(&tree, &(Group){paths.items, paths.count, snapshot->state.live.bytes}, 0, root_label);
   vector_free(&paths);
   vector_free(&stack);
   vector_free(&tree.frames);
}

void massif_write_header(
   Out* out, const Recording* recording, const HChar* description, const HChar* time_unit)
{
   out_text(out, "desc:");
   if (description)
      out_printf(out, " %s", description);
   vector_for_each (option, &recording->process->options) {
      out_char(out, ' ');
      out_one_line(out, *option, HASH_SIGN);
   }
   out_text(out, description || recording->process->options.count ? "\ncmd: " : " (none)\ncmd: ");
   out_command(out, &recording->process->command, HASH_SIGN);
   out_printf(out, "\ntime_unit: %s\n", time_unit);
}

void massif_write_snapshot(Out* out, const Recording* recording, UInt number, ULong time,
   const Snapshot* snapshot, const HChar* root_label)
{
   Bool has_tree = snapshot->detail == DETAIL_ALL_SITES;
   out_printf(out, RULE "snapshot=%u\n" RULE "time=%llu\n", number, time);
   out_printf(out, "mem_heap_B=%llu\nmem_heap_extra_B=%llu\nmem_stacks_B=%llu\n", snapshot->state.live.bytes,
      snapshot->state.extra, snapshot->state.stacks);
   out_printf(out, "heap_tree=%s\n", snapshot->is_massif_peak ? "peak" : has_tree ? "detailed" : "empty");
   if (has_tree)
      write_tree(out, recording, snapshot, root_label);
}

void massif_write(Out* out, const Recording* recording, const Snapshot* snapshots, SizeT count)
{
   static const HChar* const time_units[] = {[TIME_INSTRUCTIONS] = "i", [TIME_MS] = "ms", [TIME_BYTES] = "B"};
   const LedgerSettings* settings = &recording->ledger->settings;
   const HChar* root_label = settings->counts_pages
      ? "(page allocation syscalls) mmap/mremap/brk, --alloc-fns, etc."
      : "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.";
   massif_write_header(out, recording, NULL, time_units[settings->time_unit]);
   for (SizeT i = 0; i < count; i++) {
      Snapshot shown = snapshots[i];
      if (!recording->ledger->main_heap.is_in_massif_total)
         shown.state.live.bytes = shown.state.extra = shown.shares.count = 0;
      massif_write_snapshot(out, recording, i, shown.state.time[settings->time_unit], &shown, root_label);
   }
}
