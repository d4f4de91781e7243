// SPDX-License-Identifier: GPL-2.0-or-later
// Matches loss records against suppression entries, and writes entries for them.

#include "image/examiner/suppressing.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/system/descriptors.h"
#include "core/stacks/stacks.h"
#include "core/support/patterns.h"
#include "image/examiner/examiner.h"
#include "image/examiner/suppression_file.h"
#include "image/runtime/command_line.h"
#include "image/runtime/runtime.h"
#include "image/sources/proc_files.h"
#include "image/symbols/frame_names.h"

#define ENTRY(name, kinds, frames) \
   "{\n" name "\nMemcheck:Leak\n" MATCH_LEAK_KINDS kinds "\nfun:*\n" frames "\n}\n"
#define KEPT(name, frames) ENTRY(name, "reachable", frames)

// Valgrind has the libraries free these blocks at exit. We cannot, as other threads may still use them.
static const HChar default_entries[] = KEPT("stdio-buffer", "fun:_IO_*file_doallocate") //
   KEPT("libstdc++-emergency-pool", "obj:*/libstdc++.so*\nobj:*/ld-*")                  //
   KEPT("thread-table", "...\nfun:_dl_allocate_tls")                                    //
   KEPT("thread-local-storage", "...\nfun:__tls_get_addr")                              //
   KEPT("locale", "...\nfun:setlocale")                                                 //
   KEPT("environment", "...\nfun:*setenv")                                              //
   KEPT("time-zone", "...\nfun:__tz_convert")                                           //
   KEPT("time-zone", "...\nfun:tzset")                                                  //
   KEPT("name-service", "...\nfun:__nss_*")                                             //
   ENTRY("tcmalloc-start-up", "all", "obj:*/libtcmalloc*");

static Suppressions entries;

static Bool read_file(const HChar* path)
{
   FileStatus status = file_status(AT_FDCWD, path);
   SizeT length = 0;
   HChar* text = status.type == S_IFREG || status.type == S_IFIFO || text_equals(path, "/dev/null")
      ? proc_read(AT_FDCWD, path, &length)
      : NULL;
   if (!text) {
      host_log("FATAL: can't open suppressions file \"%s\"%s%s\n", path, status.error ? ": " : "",
         status.error ? kernel_error_text(status.error) : "");
      return False;
   }
   if (strlen(text) < length) {
      host_log("FATAL: suppressions file \"%s\" is not plain text, such as UTF-8\n", path);
      return False;
   }
   return suppression_file_parse(&entries, path, text);
}

Bool examiner_read_suppressions(void)
{
   entries.count = 0;
   vector_for_each (path, &native_options.suppressions)
      if (!read_file(*path))
         return False;
   return !native_options.default_suppressions ||
      suppression_file_parse(&entries, "memlab's defaults", text_copy(default_entries));
}

// Which of a symbol's versions names it depends on the files at hand, so versions do not count.
static Bool function_matches(const HChar* pattern, const HChar* name)
{
   if (wildcard_matches(pattern, name))
      return True;
   if (!strchr(pattern, '@') && !strchr(name, '@'))
      return False;
   HChar* texts[] = {text_copy(pattern), text_copy(name)};
   for (UInt i = 0; i < COUNT_OF(texts); i++)
      texts[i][strcspn(texts[i], "@")] = '\0';
   Bool matches = !text_equals(texts[0], "*") && wildcard_matches(texts[0], texts[1]);
   host_free(texts[0]);
   host_free(texts[1]);
   return matches;
}

static const HChar* or_unknown(const HChar* text)
{
   return text ? text : "???";
}

// An entry for memcheck may name the library in which that tool has its malloc.
static Bool frame_matches(Symbols* symbols, const FramePattern* pattern, FrameId id)
{
   const Frame* frame = frame_at(symbols, id);
   if (pattern->match == MATCH_FUNCTION)
      return function_matches(pattern->pattern, or_unknown(image_symbols_mangled_name(id)));
   if (pattern->match == MATCH_OBJECT)
      return wildcard_matches(pattern->pattern, or_unknown(frame->object)) ||
         (strstr(pattern->pattern, "vgpreload_memcheck") && frame->object &&
            strstr(frame->object, RECORDER_NAME));
   const HChar* slash = frame->file ? strrchr(frame->file, '/') : NULL;
   return (!pattern->line || pattern->line == frame->line) &&
      wildcard_matches(pattern->pattern, slash ? slash + 1 : or_unknown(frame->file));
}

// An entry need match only the innermost frames. After a mismatch, the latest "..." takes one more frame.
static Bool stack_matches(Symbols* symbols, const Suppression* entry, const FrameIds* stack)
{
   SizeT after_gap = 0;
   SizeT gap_end = 0;
   for (SizeT next = 0, frame = 0; next < entry->frames.count;) {
      const FramePattern* pattern = &entry->frames.items[next];
      if (pattern->match == MATCH_ANY_FRAMES) {
         after_gap = ++next;
         gap_end = frame;
      } else if (frame < stack->count && frame_matches(symbols, pattern, stack->items[frame])) {
         next++;
         frame++;
      } else if (after_gap && frame < stack->count) {
         next = after_gap;
         frame = ++gap_end;
      } else {
         return False;
      }
   }
   return True;
}

static void read_stack(Symbols* symbols, const Site* site, FrameIds* stack)
{
   Addr ips[MAX_STACK_DEPTH];
   UInt count = stack_record_ips(symbols, site, ips, COUNT_OF(ips));
   stack->count = 0;
   for (UInt i = 0; i < count; i++) {
      FrameId id = symbols->resolve(symbols, site->epoch, ips[i]);
      do
         vector_push(stack, id);
      while (frame_at(symbols, id++)->is_inlined);
   }
}

// Before version 3.21, memcheck passed some calls on to another function. Its entries name that one, either
// in place of the one that was called or on top of it.
static const struct {
   const HChar* called;
   const HChar* shown;
   Bool is_on_top;
} old_names[] = {{"posix_memalign", "memalign", True}, {"valloc", "memalign"}, {"aligned_alloc", "memalign"},
   {"realloc", "malloc"}, {"reallocarray", "realloc"}, {"reallocarray", "malloc"}};

static Suppression* find_entry(Symbols* symbols, LeakKind kind, const FrameIds* stack)
{
   vector_for_each (entry, &entries)
      if (SET_HAS(entry->leak.kinds, kind) && stack_matches(symbols, entry, stack))
         return entry;
   return NULL;
}

static Suppression* find_entry_by_any_name(Symbols* symbols, const LossRecord* record, const FrameIds* stack)
{
   const HChar* called = record->site->callee->name;
   Suppression* entry = find_entry(symbols, record->kind, stack);
   for (UInt i = 0; !entry && called && native_options.suppressions.count > 0 && i < COUNT_OF(old_names);
        i++) {
      if (!text_equals(called, old_names[i].called))
         continue;
      FrameIds renamed = {0};
      Addr shown = image_symbols_describing_address(old_names[i].shown);
      vector_push(&renamed, symbols->resolve(symbols, DESCRIBING_EPOCH, shown));
      for (SizeT depth = !old_names[i].is_on_top; depth < stack->count; depth++)
         vector_push(&renamed, stack->items[depth]);
      entry = find_entry(symbols, record->kind, &renamed);
      vector_free(&renamed);
   }
   // Under Valgrind, a stack starts at the program's own operator new, and not at the malloc that it calls.
   const HChar* caller = stack->count > 1 ? image_symbols_mangled_name(stack->items[1]) : NULL;
   if (!entry && caller && (text_starts_with(caller, "_Znw") || text_starts_with(caller, "_Zna")))
      entry = find_entry(symbols, record->kind, &(FrameIds){stack->items + 1, stack->count - 1});
   return entry;
}

void suppressing_judge(Symbols* symbols, LossRecords* records)
{
   FrameIds stack = {0};
   for (SizeT i = 0; entries.count > 0 && i < records->sorted.count; i++) {
      LossRecord* record = records->sorted.items[i];
      read_stack(symbols, record->site, &stack);
      Suppression* entry = find_entry_by_any_name(symbols, record, &stack);
      record->is_suppressed = entry != NULL;
      if (entry) {
         entry->n_uses++;
         leak_entry_note_use(&entry->leak, records->search, record);
      }
   }
   vector_free(&stack);
}

EntryLine suppressing_line_for(Symbols* symbols, FrameId frame)
{
   const HChar* function = image_symbols_mangled_name(frame);
   const HChar* object = frame_at(symbols, frame)->object;
   return function ? (EntryLine){"fun", function} : (EntryLine){"obj", object ? object : "*"};
}

// The lines have no prefix, so that they can be copied into a file as they are.
void suppressing_log_entry(Symbols* symbols, const LossRecord* record)
{
   HChar first_of_prefix = runtime.prefix[0];
   HChar kinds[64];
   leak_entry_line_for(record, kinds, sizeof kinds);
   Addr ips[MAX_STACK_DEPTH];
   FrameIds stack = {0};
   stack_append(
      symbols, &stack, record->site->epoch, ips, stack_record_ips(symbols, record->site, ips, COUNT_OF(ips)));
   runtime.prefix[0] = '\0';
   host_log("{\n   <insert_a_suppression_name_here>\n   Memcheck:Leak\n   %s\n", kinds);
   vector_for_each (id, &stack) {
      EntryLine line = suppressing_line_for(symbols, *id);
      host_log("   %s:%s\n", line.key, line.pattern);
   }
   host_log("}\n");
   runtime.prefix[0] = first_of_prefix;
   vector_free(&stack);
}

void suppressing_log_used(const LeakSearch* search)
{
   vector_for_each (entry, &entries) {
      HChar amount[128] = "";
      if (leak_entry_describe_use(&entry->leak, search, amount, sizeof amount))
         host_log("used_suppression: %6u %s %s:%u %s\n", entry->n_uses, entry->name, entry->file, entry->line,
            amount);
   }
}

void suppressing_visit_used(void (*visit)(const HChar* name, UInt n_uses, void* context), void* context)
{
   vector_for_each (entry, &entries)
      if (entry->n_uses > 0)
         visit(entry->name, entry->n_uses, context);
}
