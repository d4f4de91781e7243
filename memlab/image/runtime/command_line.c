// SPDX-License-Identifier: GPL-2.0-or-later
// Reads memlab's options where there is no Valgrind.

#include "image/runtime/command_line.h"

#include "common/system/calls.h"
#include "image/runtime/runtime.h"

#define NEEDS_VALGRIND "Valgrind: leave out --native"

enum { DEFAULT_CPU_RATE = 100, HIGHEST_CPU_RATE = 1000 };

NativeOptions native_options;

static const HChar* parse_quiet(const HChar* text, void* value)
{
   native_options.verbosity--;
   return *text ? "no value" : NULL;
}

static const HChar* parse_time_unit(const HChar* text, void* value)
{
   if (text_equals(text, "i"))
      return NEEDS_VALGRIND;
   options.time_unit = text_equals(text, "B") ? TIME_BYTES : TIME_MS;
   return text_equals(text, "B") || text_equals(text, "ms") ? NULL : "ms or B";
}

static const HChar* parse_xtree(const HChar* text, void* value)
{
   if (text_equals(text, "full"))
      return NEEDS_VALGRIND;
   native_options.xtree_memory = text_equals(text, "allocs") ? XTREE_ALLOCS : XTREE_NONE;
   return text_equals(text, "allocs") || text_equals(text, "none") ? NULL : "none or allocs";
}

static const HChar* parse_track(const HChar* text, void* value)
{
   UInt set;
   if (!option_parse_set("mmap", text, &set) || text_equals(text, "all"))
      return "mmap. All else that can be tracked needs " NEEDS_VALGRIND;
   native_options.tracks_mmap = set != 0;
   return NULL;
}

static const HChar* parse_allocator(const HChar* text, void* value)
{
   return text_equals(text, "program") ? NULL : NEEDS_VALGRIND;
}

static const HChar* parse_gen_suppressions(const HChar* text, void* value)
{
   native_options.gen_suppressions = text_equals(text, "all");
   return text_equals(text, "all") || text_equals(text, "no") ? NULL : "no or all";
}

static const HChar* parse_cpu_rate(const HChar* text, void* value)
{
   const Option rate = {"", OPTION_NUMBER, value, .high = HIGHEST_CPU_RATE};
   HChar argument[32];
   text_format(argument, sizeof argument, "=%s", text);
   native_options.cpu_profile = DEFAULT_CPU_RATE;
   return *text ? option_store(&rate, argument) : NULL;
}

// clang-format off
static const Option run_options[] = {
   {"--sample", OPTION_SIZE, &native_options.sample, NULL, "record one block in so many bytes, such as 512K"},
   {"--cpu-profile", OPTION_CUSTOM, &native_options.cpu_profile, NULL,
      "sample each thread's stack so often in a second of CPU time; 100 if left out", "<hz>", .parse = parse_cpu_rate},
   {"--track", OPTION_CUSTOM, NULL, NULL, "follow the program's own mappings too", "mmap", .parse = parse_track},
   {"--time-unit", OPTION_CUSTOM, NULL, "ms", "milliseconds, or bytes allocated and freed", "ms|B",
      .parse = parse_time_unit},
   {"--xtree-memory", OPTION_CUSTOM, NULL, "none", "write the heap as an xtree file?", "none|allocs",
      .parse = parse_xtree},
   {"--xtree-compress-strings", OPTION_FLAG, &native_options.xtree_compress_strings, "yes"},
   {"-q", OPTION_CUSTOM, .parse = parse_quiet},
   {"--quiet", OPTION_CUSTOM, .parse = parse_quiet},
   {"--log-file", OPTION_OUTPUT, &native_options.log_file, NULL, "write the log to this file"},
   {"--log-fd", OPTION_NUMBER, &native_options.log_fd, "2", "or to this descriptor", .high = 1 << 30},
   {"--error-exitcode", OPTION_NUMBER, &native_options.error_exitcode, "0",
      "the exit status if leaks are errors; 0 keeps the program's", .high = 255},
   {"--num-callers", OPTION_NUMBER, &native_options.num_callers, "12", "frames in a loss record", .low = 1, .high = 500},
   {"--show-below-main", OPTION_FLAG, &native_options.show_below_main, "no", "show the frames below main?"},
   {"--trace-children", OPTION_FLAG, &native_options.trace_children, "no", "record the programs that it starts?"},
   {"--child-silent-after-fork", OPTION_FLAG, &native_options.child_silent_after_fork, "no",
      "leave forked children out of the log?"},
   {"--vgdb", OPTION_FLAG, &native_options.has_socket, "yes", "answer memlab checkpoint, top and serve?"},
   {"--suppressions", OPTION_TEXTS, &native_options.suppressions, NULL, "read a suppression file", "<file>"},
   {"--default-suppressions", OPTION_FLAG, &native_options.default_suppressions, "yes", "use the built-in ones?"},
   {"--gen-suppressions", OPTION_CUSTOM, NULL, "no", "print a suppression for each leak?", "no|all",
      .parse = parse_gen_suppressions},
   {"--extra-debuginfo-path", OPTION_TEXTS, &native_options.debug_folders, NULL, "look for debug files here too",
      "<folder>"},
   {"--allocator", OPTION_CUSTOM, .parse = parse_allocator},
   {0},
};
// clang-format on

// The beginnings of the names of the options that only the Valgrind tool or Valgrind itself has.
static const HChar* const only_for_valgrind[] = {"--call", "--toggle-collect", "--collect-atstart",
   "--ignore-fn", "--instr-atstart", "--track-", "--stale-after", "--stacks", "--pages-as-heap",
   "--keep-stacktraces", "--freelist-", "--malloc-fill", "--free-fill", "--show-mismatched-frees",
   "--alignment", "--redzone-size", "--trace-", "--xml", "--vgdb-", "--remedies", "--native-strings",
   "--tight-code", "--check-unwind", "--undef-value-errors", "--partial-loads-ok",
   "--expensive-definedness-checks", "--workaround-gcc296-bugs", "--ignore-range-below-sp",
   "--show-realloc-size-zero", "--show-error-list", "--error-", "--exit-on-first-error", "--log-socket",
   "--time-stamp", "--demangle", "--read-", "--keep-debuginfo", "--run-", "--fair-sched", "--smc-check",
   "--soname-synonyms", "--max-stackframe", "--main-stacksize", "--max-threads", "--sim-hints",
   "--sigill-diagnostics", "--fullpath-after", "--sanity-level", "--verbose", "-v", "-s"};

Bool options_allow_remarks(void)
{
   return native_options.verbosity > 0;
}

void option_refuse(const HChar* option, const HChar* format, ...)
{
   HChar reason[2 * 4096];
   va_list arguments;
   va_start(arguments, format);
   text_format_list(reason, sizeof reason, format, arguments);
   va_end(arguments);
   runtime.prefix[0] = '\0';
   host_log("memlab: bad option %s: %s\n", option, reason);
   runtime_give_up();
}

static Bool is_space(HChar character)
{
   return character == ' ' || character == '\t' || character == '\n' || character == '\r';
}

Texts command_line_split(const HChar* source, const HChar* text)
{
   Texts words = {0};
   HChar* to = host_alloc_forever(strlen(text) + 1);
   for (; *text; text += *text != '\0') {
      if (is_space(*text))
         continue;
      vector_push(&words, to);
      HChar quote = '\0';
      for (; *text && (quote || !is_space(*text)); text++) {
         if (*text == '\\' && text[1] && (!quote || (quote == '"' && strchr("\"\\$`", text[1]))))
            *to++ = *++text;
         else if (*text == quote)
            quote = '\0';
         else if (!quote && (*text == '\'' || *text == '"'))
            quote = *text;
         else
            *to++ = *text;
      }
      *to++ = '\0';
      if (quote)
         option_refuse(source, "a %c is not closed", quote);
   }
   return words;
}

static void print_line(const HChar* line)
{
   SYSTEM_CALL(write, 1, line, strlen(line));
   SYSTEM_CALL(write, 1, "\n", 1);
}

typedef VECTOR(const Option*) Tables;

static void print_help(const Tables* tables)
{
   print_line(
      "Options of the native recorder, for MEMLAB_OPTIONS or 'memlab run --native'. -q shortens the log.\n");
   vector_for_each (table, tables)
      option_table_print_help(*table, print_line);
   SYSTEM_CALL(exit_group, 0);
}

static Bool store_in(const Option* table, const HChar* word)
{
   const Option* option = table;
   while (option->name && !option_is_named(option, word))
      option++;
   if (!option->name)
      return False;
   const HChar* wanted = option_store(option, word);
   if (wanted)
      option_refuse(word, "it needs %s", wanted);
   if (!option->internal)
      vector_push(&options.given, word);
   return True;
}

static void read_word(const Tables* tables, const HChar* word)
{
   if (text_equals(word, "--help"))
      print_help(tables);
   vector_for_each (table, tables)
      if (store_in(*table, word))
         return;
   for (UInt i = 0; i < COUNT_OF(only_for_valgrind); i++)
      if (text_starts_with(word, only_for_valgrind[i]))
         option_refuse(word, "it needs " NEEDS_VALGRIND);
   option_refuse(word, "there is no such option. 'memlab run --native --tool-help' lists them");
}

void command_line_read(const Texts* words, const Option* const* own_tables)
{
   options = (Options){0};
   native_options = (NativeOptions){.verbosity = 1};
   Tables tables = {0};
   const Option* const shared[] = {run_options, leak_options, profile_options, holder_options};
   for (UInt i = 0; i < COUNT_OF(shared); i++)
      vector_push(&tables, shared[i]);
   for (; own_tables && *own_tables; own_tables++)
      vector_push(&tables, *own_tables);

   vector_for_each (table, &tables)
      option_table_set_defaults(*table);
   vector_for_each (word, words)
      read_word(&tables, *word);
   vector_free(&tables);
}
