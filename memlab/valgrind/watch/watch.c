// SPDX-License-Identifier: GPL-2.0-or-later
// This feature's options and its place in a run.

#include "errors/leak_log.h"
#include "output/reports.h"
#include "setup/feature.h"
#include "watch/actions.h"
#include "watch/advice.h"
#include "watch/bindings.h"
#include "watch/spec_files.h"
#include "watch/track.h"

#include "pub_tool_vkiscnums.h"

#define STATEMENT_PREFIX "--track-"
#define FILE_PREFIX "--track-spec="

static UInt tracked;

// The statements are taken from `options.given`, which has their order.
static Texts statements;

Bool track_includes(Tracked what)
{
   return SET_HAS(tracked, what);
}

static const HChar* parse_track(const HChar* text, void* value)
{
   UInt set;
   if (!*text || !VG_(parse_enum_set)(TRACK_WORDS, False, text, &set))
      return "some of " TRACK_WORDS;
   tracked |= set;
   return NULL;
}

#define STATEMENT(name, form, help)                                      \
   {                                                                     \
      STATEMENT_PREFIX name, OPTION_TEXTS, &statements, NULL, help, form \
   }

static const Option watch_options[] = {
   {"--track", OPTION_CUSTOM, NULL, NULL, "some of " TRACK_WORDS, "<list>", .parse = parse_track},
   STATEMENT("spec", "<file>", "read heaps and rules like those below from a file"),
   STATEMENT("heap", "<name>[:kind=handles]", "the heap of the rules that follow [pool]"),
   STATEMENT("alloc", "<fn>:size=arg2", "the function allocates a block"),
   STATEMENT("realloc", "<fn>:old=arg2:size=arg3", "it resizes one"),
   STATEMENT("free", "<fn>:ptr=arg2", "it frees one"),
   STATEMENT("retain", "<fn>:ptr=arg1", "it adds a reference to one"),
   STATEMENT("release", "<fn>:ptr=arg1", "it drops a reference, and frees with the last"),
   STATEMENT("create", "<fn>:pool=result:parent=arg1", "it makes a pool inside another"),
   STATEMENT("move", "<fn>:pool=arg1:parent=arg2", "it puts a pool inside another"),
   STATEMENT("reset", "<fn>[:pool=arg1]", "it frees all blocks of a pool"),
   STATEMENT("destroy", "<fn>[:pool=arg1]", "it frees them and ends the pool"),
   STATEMENT("lookup", "<fn>:name=arg2", "it gives the address of the function of that name"),
   STATEMENT("set", "<fn>:<table>[<key>]=<value>", "it changes state that other rules read"),
   {0},
};

static void read_file(SpecText text)
{
   SpecParser parser = {0};
   spec_parse(&parser, text);
   spec_finish(&parser);
}

static Bool is_statement(const HChar* given)
{
   for (const Option* option = watch_options; option->name; option++) {
      SizeT length = VG_(strlen)(option->name);
      if (option->value == &statements &&
         VG_(strncmp)(given, option->name, length) == 0 && given[length] == '=')
         return True;
   }
   return False;
}

static void read_specs(void)
{
   const HChar* word = TRACK_WORDS;
   for (Tracked what = 0; *word; what++) {
      const HChar* end = word + VG_(strcspn)(word, ",");
      if (what >= TRACK_FIRST_SPEC && track_includes(what))
         read_file(spec_file_shipped(text_between(word, end)));
      word = *end ? end + 1 : end;
   }
   SpecParser command_line = {0};
   vector_for_each (item, &options.given) {
      const HChar* option = *item;
      if (VG_STREQN(VG_(strlen)(FILE_PREFIX), option, FILE_PREFIX))
         read_file(spec_file_of_user(option));
      else if (is_statement(option))
         spec_parse(&command_line, (SpecText){option, NULL, option, option});
   }
   spec_finish(&command_line);
   spec_check_heaps();
}

// Whether a new block of the site is memory with a new use. A handle is not memory, and a new block among the
// mappings may be just what is left of an old one.
static Bool is_fresh_memory(const Site* site)
{
   const BlockTable* table = site->heap->table;
   return !table || table->kind == TABLE_OF_POINTERS;
}

// What a pool once had here says nothing about the words that will be written now. `site` is NULL for a
// system call.
static void note_new_use(Addr start, SizeT size, const Site* site)
{
   vector_for_each (item, &all_resources) {
      BlockTable* table = &(*item)->table;
      if (table->former.pages.count > 0 && (!site || (site->heap != table->heap && is_fresh_memory(site))))
         former_blocks_forget(&table->former, start, size);
   }
}

static void on_block_event(BlockEvent event, Site* site, Addr start, SizeT size)
{
   if (event == BLOCK_ALLOCATED || event == BLOCK_RESIZED_TO)
      note_new_use(start, size, site);
}

static void after_syscall(ThreadId tid, UInt number, const UWord* arguments, SysRes result)
{
   Bool maps = number == __NR_mmap || number == __NR_mremap;
#ifdef __NR_mmap2
   maps |= number == __NR_mmap2;
#endif
   if (maps && !sr_isError(result))
      note_new_use(sr_Res(result), arguments[number == __NR_mremap ? 2 : 1], NULL);
}

static Bool start(void)
{
   read_specs();
   if (heap_specs.count > 0)
      bindings_start();
   variables_start();
   vector_for_each (spec, &heap_specs) {
      if (!(*spec)->has_handles) {
         heaps_listen(&ledger, on_block_event);
         break;
      }
   }
   return heap_specs.count > 0;
}

static void write_heap_fields(Json* json, const Heap* heap)
{
   vector_for_each (resource, &all_resources) {
      if (&(*resource)->heap == heap) {
         json_string(json, "kind", (*resource)->spec->has_handles ? "handles" : "pointers");
         advice_write_fields(json, *resource);
      }
   }
}

static void finish(const ProfileContents* contents)
{
   // A leak check has printed the totals with its records.
   vector_for_each (resource, &all_resources)
      if (!contents->records)
         leak_log_table_usage(&(*resource)->table, True);
   vector_for_each (resource, &all_resources)
      advice_print(*resource);
   advice_print_missing_variables();
}

const Feature watch_feature = {
   .title = "memory beyond malloc",
   .options = watch_options,
   .start = start,
   .thread_created = actions_thread_created,
   .thread_resumed = actions_thread_resumed,
   .after_syscall = after_syscall,
   .write_heap_fields = write_heap_fields,
   .finish = finish,
};
