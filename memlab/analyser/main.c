// SPDX-License-Identifier: GPL-2.0-or-later
// memlab-analyser answers questions about executables and libraries. docs/analyser.md has the protocol.

#include "analyser/code.h"
#include "analyser/containers.h"
#include "analyser/index.h"
#include "analyser/names.h"
#include "analyser/statements.h"
#include "analyser/types.h"

#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MAX_FIELDS = 4, LONGEST_TEXT = 4000, SECONDS_FOR_AN_ANSWER = 60 };

static void put_text(const char* text)
{
   putchar('\t');
   for (size_t i = 0; text && text[i] && i < LONGEST_TEXT; i++)
      putchar((unsigned char)text[i] < ' ' ? '?' : text[i]);
}

static void put_number(uint64_t number)
{
   printf("\t%" PRIu64, number);
}

static void put_signed(int64_t number)
{
   printf("\t%" PRId64, number);
}

static void put_place(Place place)
{
   put_text(place.file);
   put_number(place.line);
}

static void start_row(const char* kind)
{
   fputs(kind, stdout);
}

static void end_row(void)
{
   putchar('\n');
}

static uint64_t number_in(const char* field)
{
   return strtoull(field, NULL, 0);
}

static const char* handle_of_variable(Entry variable)
{
   return shape_handle((Shape){FORM_OBJECT, entry_type(variable)});
}

static void answer_status(Object* object, const char* argument)
{
   bool has_dwarf = object_dwarf(object);
   start_row(has_dwarf             ? "debug"
         : object->has_other_build ? "other-build"
         : object->file            ? "symbols"
                                   : "missing");
   end_row();
}

static void answer_code(Object* object, const char* address)
{
   Frames frames = code_frames(object, number_in(address));
   list_for_each (frame, &frames) {
      start_row("frame");
      put_text(frame->function);
      put_place(frame->place);
      end_row();
   }
   free(frames.items);
}

// All that a client without a reader of its own needs to name a frame.
static void put_names(Object* object, uint64_t address)
{
   const Symbol* symbol = object_symbol(object, STT_FUNC, address);
   Frames frames = code_frames(object, address);
   list_for_each (frame, &frames) {
      bool has_symbol = symbol && frame == &frames.items[frames.count - 1];
      start_row("frame");
      put_text(has_symbol ? name_of_symbol(symbol->name) : frame->function);
      put_place(frame->place);
      put_text(has_symbol ? symbol->name : frame->short_name);
      end_row();
   }
   free(frames.items);
}

static void answer_names(Object* object, const char* addresses)
{
   for (const char* next = addresses; next && *next; next = strchr(next + 1, ' ')) {
      put_names(object, number_in(next));
      puts("end");
   }
}

static void answer_all_names(Object* object, const char* addresses)
{
   answer_names(object_in_full(object), addresses);
}

static void answer_symbol(Object* object, const char* address)
{
   const Symbol* symbol = object_symbol(object, STT_OBJECT, number_in(address));
   start_row("symbol");
   put_text(symbol ? symbol->name : NULL);
   put_number(symbol ? symbol->start : 0);
   put_number(symbol ? symbol->size : 0);
   put_number(object_next_symbol(object, STT_OBJECT, number_in(address)));
   end_row();
}

static void answer_demangled(const char* symbol)
{
   start_row("name");
   put_text(name_of_symbol(symbol));
   end_row();
}

static void answer_variable(Object* object, int kind, uint64_t address)
{
   const Symbol* symbol = object_symbol(object, kind, address);
   if (!symbol)
      return;
   // The tables and the type information of classes are no variables, and a search for them would be long.
   bool may_be_declared = !text_starts_with(symbol->name, "_ZT") && object_dwarf(object);
   Entry variable = may_be_declared ? index_variable(object, symbol->start, kind == STT_TLS) : (Entry){0};
   start_row("variable");
   put_text(symbol->name);
   put_number(symbol->start);
   put_number(symbol->size);
   bool is_in_function = entry_tag(index_parent(entry_origin(variable))) == DW_TAG_subprogram ||
      entry_tag(index_parent(entry_origin(variable))) == DW_TAG_lexical_block;
   const char* name =
      is_in_function && entry_is_c(variable) ? entry_name(variable) : name_with_scope(variable);
   static const char anonymous[] = "(anonymous namespace)::";
   while (name && strstr(name, anonymous))
      name = text_format(
         "%.*s%s", (int)(strstr(name, anonymous) - name), name, strstr(name, anonymous) + strlen(anonymous));
   put_text(name);
   put_text(handle_of_variable(variable));
   put_place(entry_declared_at(variable));
   end_row();
}

static void answer_data(Object* object, const char* address)
{
   answer_variable(object, STT_OBJECT, number_in(address));
}

static void answer_thread_data(Object* object, const char* offset)
{
   answer_variable(object, STT_TLS, number_in(offset));
}

static void answer_locals(Object* object, const char* address)
{
   Locals locals = code_locals(object, number_in(address));
   list_for_each (local, &locals) {
      start_row("local");
      put_text((char[]){(char)local->base, '\0'});
      put_signed(local->offset);
      put_number(local->size);
      put_number(local->start);
      put_text(entry_name(local->variable));
      put_text(handle_of_variable(local->variable));
      put_place(entry_declared_at(local->variable));
      end_row();
   }
   free(locals.items);
}

// For a variable, or for a function's result.
static bool may_hold_pointer(Entry entry)
{
   int tag = entry_tag(type_peel(entry_type(entry)));
   return tag != 0 && tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type;
}

static void answer_scope(Object* object, const char* address)
{
   Scope scope = code_scope(object, number_in(address));
   if (!scope.function.object)
      return;
   start_row("result");
   put_number(entry_type(scope.function).object ? type_size(entry_type(scope.function)) : 0);
   put_number(may_hold_pointer(scope.function));
   end_row();
   list_for_each (scoped, &scope.variables) {
      start_row(entry_tag(scoped->variable) == DW_TAG_variable ? "name" : "parameter");
      put_text(entry_name(scoped->variable));
      put_place(entry_declared_at(scoped->variable));
      put_number(may_hold_pointer(scoped->variable));
      put_number(scoped->inlined.object && may_hold_pointer(scoped->inlined));
      put_number(scoped->depth);
      end_row();
   }
   free(scope.variables.items);
}

static void answer_statements(Object* object, const char* address)
{
   Frames frames = code_frames(object, number_in(address));
   for (size_t i = frames.count; i-- > 0;) {
      Statement statement = statement_at(object, frames.items[i].place);
      start_row("statement");
      put_text((char[]){(char)statement.kind, '\0'});
      put_number(frames.items[i].place.line);
      put_number(statement.return_line);
      put_number(statement.next_line);
      end_row();
   }
   free(frames.items);
}

static void answer_saved(Object* object, const char* address)
{
   SavedRegisters registers = {0};
   if (!code_saved_registers(object, number_in(address), &registers))
      return;
   start_row("saved");
   list_for_each (saved, &registers) {
      put_number(saved->number);
      put_signed(saved->offset);
   }
   end_row();
   free(registers.items);
}

static void answer_class(Object* object, const char* mangled)
{
   Entry class = type_of_mangled_class(object, mangled);
   uint64_t start = 0;
   Entry shared = class.object ? library_shared_object(class, &start) : class;
   if (!class.object || (!shared.object && library_reading(class) == READ_OPAQUE))
      return;
   start_row("class");
   put_text(shape_handle((Shape){FORM_OBJECT, shared.object ? shared : class}));
   put_number(shared.object ? start : 0);
   end_row();
}

static void answer_shape(Shape shape)
{
   if (!shape.type.object)
      return;
   ShapeFacts facts = shape_facts(shape);
   start_row("shape");
   put_text(facts.name);
   put_number(facts.size);
   put_number(facts.identity);
   put_text(text_format("%s%s%s%s%s%s", facts.is_counted ? "c" : "", facts.is_ring ? "q" : "",
      facts.has_virtual_table ? "v" : "", facts.may_repeat ? "r" : "", facts.starts_block ? "b" : "",
      shape.form == FORM_OBJECT || shape.form == FORM_POINTEE ? "" : "i"));
   if (facts.guessed_from)
      put_text(facts.guessed_from->path);
   end_row();
}

static void answer_slot(Shape shape, uint64_t offset)
{
   Slot slot = shape_slot(shape, offset);
   if (slot.kind == SLOT_UNKNOWN)
      return;
   start_row(slot_kind_names[slot.kind]);
   put_text(slot.path);
   put_place(slot.place);
   put_text(shape_handle(slot.target));
   put_text(slot.container.object ? name_of_type(slot.container) : NULL);
   put_number(slot.start);
   put_number(slot.stride);
   put_number(slot.length);
   put_number(slot.has_own_allocator);
   put_number(slot.has_count);
   put_signed(slot.count_at);
   put_number(slot.count_unit);
   for (unsigned i = 0; i < slot.guards.count; i++)
      put_number(slot.guards.offsets[i]);
   end_row();
}

// For the advice of `memlab run`, which looks for a sanitizer's symbols and libraries.
static void answer_traits(const char* path, const char* starts)
{
   Elf* file = elf_open(path);
   if (elf_section(file, ".interp"))
      puts("dynamic");
   const char* const tables[] = {".dynstr", ".strtab"};
   for (size_t i = 0; i < COUNT_OF(tables); i++) {
      Elf_Scn* section = elf_section(file, tables[i]);
      const Elf_Data* data = section ? elf_getdata(section, NULL) : NULL;
      for (char *rest = text_format("%s", starts), *start;
           data && data->d_buf && (start = strsep(&rest, " "));) {
         char* wanted = text_format(" %s", start);
         wanted[0] = '\0';
         if (memmem(data->d_buf, data->d_size, wanted, strlen(start) + 1))
            printf("has\t%s\n", start);
      }
   }
}

static bool answer_about_object(const char* const* fields)
{
   static const struct {
      const char* name;
      void (*answer)(Object*, const char*);
   } questions[] = {{"status", answer_status}, {"code", answer_code}, {"data", answer_data},
      {"tls", answer_thread_data}, {"locals", answer_locals}, {"saved", answer_saved},
      {"scope", answer_scope}, {"statements", answer_statements}, {"class", answer_class},
      {"names", answer_names}, {"all-names", answer_all_names}, {"symbol", answer_symbol}};
   for (size_t i = 0; i < COUNT_OF(questions); i++) {
      if (strcmp(fields[0], questions[i].name) == 0) {
         Object* object = objects_find(number_in(fields[1]));
         if (object)
            questions[i].answer(object, fields[2]);
         return true;
      }
   }
   return false;
}

static void obey(char* line)
{
   const char* fields[MAX_FIELDS];
   for (size_t i = 0; i < MAX_FIELDS; i++)
      fields[i] = strsep(&line, i + 1 < MAX_FIELDS ? "\t\n" : "\n") ?: "";
   if (strcmp(fields[0], "folder") == 0) {
      objects_add_debug_folder(fields[1]);
      return;
   }
   if (strcmp(fields[0], "root") == 0) {
      objects_set_root(fields[1]);
      return;
   }
   if (strcmp(fields[0], "source") == 0) {
      Object* object = objects_find(number_in(fields[1]));
      if (object)
         object->source = text_format("%s", fields[2]);
      return;
   }
   if (strcmp(fields[0], "object") == 0 || strcmp(fields[0], "runtime") == 0) {
      objects_add(number_in(fields[1]), fields[2], fields[3])->is_runtime = strcmp(fields[0], "runtime") == 0;
      return;
   }
   if (strcmp(fields[0], "shape") == 0)
      answer_shape(shape_of_handle(fields[1]));
   else if (strcmp(fields[0], "slot") == 0)
      answer_slot(shape_of_handle(fields[1]), number_in(fields[2]));
   else if (strcmp(fields[0], "demangle") == 0)
      answer_demangled(fields[1]);
   else if (strcmp(fields[0], "traits") == 0)
      answer_traits(fields[2], fields[1]);
   else if (!answer_about_object(fields))
      errx(2, "unknown request '%.40s'", fields[0]);
   end_row();
   if (fflush(stdout) != 0)
      exit(EXIT_FAILURE);
}

// A client may have blocked every signal, and a crash here must leave no core file in a user's folder.
static void prepare_process(void)
{
   sigset_t alarm_only;
   sigemptyset(&alarm_only);
   sigaddset(&alarm_only, SIGALRM);
   signal(SIGALRM, SIG_DFL);
   sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
   setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
   // libdw keeps a descriptor for each file of split debug information.
   struct rlimit files;
   if (getrlimit(RLIMIT_NOFILE, &files) == 0)
      setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

int main(int argc, char** argv)
{
   if (argc > 1)
      errx(2, "this is a part of memlab that takes no arguments; see 'memlab symbolize --help'");
   prepare_process();
   elf_version(EV_CURRENT);
   char* line = NULL;
   for (size_t room = 0; getline(&line, &room, stdin) > 0; alarm(0)) {
      alarm(SECONDS_FOR_AN_ANSWER);
      obey(line);
   }
   free(line);
   return EXIT_SUCCESS;
}
