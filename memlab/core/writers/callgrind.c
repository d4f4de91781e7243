// SPDX-License-Identifier: GPL-2.0-or-later
// Writes callgrind's file format.

#include "core/writers/callgrind.h"

#include "core/support/names.h"
#include "core/writers/user_text.h"

#include "pub_tool_libcproc.h"
#include "pub_tool_options.h"

// Each has its own numbers for abbreviations.
typedef enum { NAME_OBJECT = 1, NAME_FILE, NAME_FUNCTION } NameKind;

static void write_name(CallgrindWriter* writer, const HChar* key, NameKind kind, const HChar* name)
{
   name = name && *name ? name : name_intern("???");
   UWord* is_defined = word_map_slot(&writer->defined, (UWord)name_number(name) * 4 + kind);
   out_text(writer->file, key);
   out_char(writer->file, '=');
   // A name that starts with a bracket would be misread without a number before it.
   if (VG_(clo_xtree_compress_strings) || name[0] == '(') {
      out_char(writer->file, '(');
      out_number(writer->file, name_number(name));
      out_text(writer->file, *is_defined ? ")" : ") ");
      name = *is_defined ? "" : name;
      *is_defined = True;
   }
   out_one_line(writer->file, name, "#");
   out_char(writer->file, '\n');
}

// The format allows zeros at the end to be left out, but callgrind_annotate then warns of undefined values.
static void write_costs(CallgrindWriter* writer, const ULong* costs)
{
   for (UInt i = 0; i < writer->n_events; i++) {
      out_char(writer->file, ' ');
      out_number(writer->file, costs[i]);
   }
   out_char(writer->file, '\n');
}

void callgrind_begin(
   CallgrindWriter* writer, OutFile* file, const CostEvent* events, UInt n_events, const HChar* description)
{
   tl_assert(n_events <= MAX_COST_EVENTS);
   *writer = (CallgrindWriter){.file = file, .n_events = n_events};
   out_printf(
      file, "# callgrind format\nversion: 1\ncreator: %s\npid: %d\ncmd: ", MEMLAB_CREATOR, VG_(getpid)());
   out_command(file, "#");
   if (description) {
      out_text(file, "\ndesc: ");
      out_one_line(file, description, "#");
   }
   out_text(file, "\n\npositions: line\n");
   for (UInt i = 0; i < n_events; i++)
      out_printf(file, "event: %s : %s\n", events[i].name, events[i].description);
   out_text(file, "events:");
   for (UInt i = 0; i < n_events; i++)
      out_printf(file, " %s", events[i].name);
   out_char(file, '\n');
}

void callgrind_function(CallgrindWriter* writer, const CostFunction* function)
{
   out_char(writer->file, '\n');
   write_name(writer, "ob", NAME_OBJECT, function->object);
   write_name(writer, "fl", NAME_FILE, writer->source = function->file);
   write_name(writer, "fn", NAME_FUNCTION, function->name);
}

void callgrind_switch_file(CallgrindWriter* writer, const HChar* file)
{
   write_name(writer, "fi", NAME_FILE, writer->source = file);
}

void callgrind_line(CallgrindWriter* writer, UInt line, const ULong* costs)
{
   for (UInt i = 0; i < writer->n_events; i++)
      writer->totals[i] += costs[i];
   out_number(writer->file, line);
   write_costs(writer, costs);
}

void callgrind_call(CallgrindWriter* writer, UInt line, const CostFunction* callee, UInt callee_line,
   ULong count, const ULong* costs)
{
   write_name(writer, "cob", NAME_OBJECT, callee->object);
   // callgrind_annotate shortens paths in the working directory except here, and would list the callee twice.
   if (callee->file != writer->source)
      write_name(writer, "cfi", NAME_FILE, callee->file);
   write_name(writer, "cfn", NAME_FUNCTION, callee->name);
   out_printf(writer->file, "calls=%llu %u\n%u", count, callee_line, line);
   write_costs(writer, costs);
}

void callgrind_end(CallgrindWriter* writer)
{
   out_text(writer->file, "\ntotals:");
   for (UInt i = 0; i < writer->n_events; i++)
      out_printf(writer->file, " %llu", writer->totals[i]);
   out_char(writer->file, '\n');
   word_map_free(&writer->defined);
}
