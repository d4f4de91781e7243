// SPDX-License-Identifier: GPL-2.0-or-later
// Writes callgrind's file format.

#include "core/writers/callgrind.h"

#include "core/writers/user_text.h"

// A name must be spelt out once for each of these kinds before its number can stand for it.
typedef enum { NAME_OBJECT = 1, NAME_FILE, NAME_FUNCTION } NameKind;

static void write_name(CallgrindWriter* writer, const HChar* key, NameKind kind, const HChar* name)
{
   name = name && *name ? name : names_intern(writer->recording->symbols->names, "???");
   UWord* is_defined = word_map_slot(&writer->defined, (UWord)name_number(name) * 4 + kind);
   out_text(writer->out, key);
   out_char(writer->out, '=');
   // A name that starts with a bracket would be misread without a number before it.
   if (writer->recording->compresses_names || name[0] == '(') {
      out_char(writer->out, '(');
      out_number(writer->out, name_number(name));
      out_text(writer->out, *is_defined ? ")" : ") ");
      name = *is_defined ? "" : name;
      *is_defined = True;
   }
   out_one_line(writer->out, name, "#");
   out_char(writer->out, '\n');
}

// The format allows zeros at the end to be left out, but callgrind_annotate then warns of undefined values.
static void write_costs(CallgrindWriter* writer, const ULong* costs)
{
   for (UInt i = 0; i < writer->n_events; i++) {
      out_char(writer->out, ' ');
      out_number(writer->out, costs[i]);
   }
   out_char(writer->out, '\n');
}

void callgrind_begin(CallgrindWriter* writer, Out* out, const Recording* recording, const CostEvent* events,
   UInt n_events, const HChar* description)
{
   ASSERT(n_events <= MAX_COST_EVENTS);
   *writer = (CallgrindWriter){.out = out, .recording = recording, .n_events = n_events};
   out_printf(out, "# callgrind format\nversion: 1\ncreator: %s\npid: %d\ncmd: ", recording->process->creator,
      recording->process->pid);
   out_command(out, &recording->process->command, "#");
   if (description) {
      out_text(out, "\ndesc: ");
      out_one_line(out, description, "#");
   }
   out_text(out, "\n\npositions: line\n");
   for (UInt i = 0; i < n_events; i++)
      out_printf(out, "event: %s : %s\n", events[i].name, events[i].description);
   out_text(out, "events:");
   for (UInt i = 0; i < n_events; i++)
      out_printf(out, " %s", events[i].name);
   out_char(out, '\n');
}

void callgrind_function(CallgrindWriter* writer, const CostFunction* function)
{
   out_char(writer->out, '\n');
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
   out_number(writer->out, line);
   write_costs(writer, costs);
}

void callgrind_call(CallgrindWriter* writer, UInt line, const CostFunction* callee, UInt callee_line,
   ULong count, const ULong* costs)
{
   write_name(writer, "cob", NAME_OBJECT, callee->object);
   // callgrind_annotate shortens paths in the working directory, but not in this line, and then lists the
   // callee twice. So the line is left out where it is not needed.
   if (callee->file != writer->source)
      write_name(writer, "cfi", NAME_FILE, callee->file);
   write_name(writer, "cfn", NAME_FUNCTION, callee->name);
   out_printf(writer->out, "calls=%llu %u\n%u", count, callee_line, line);
   write_costs(writer, costs);
}

void callgrind_end(CallgrindWriter* writer)
{
   out_text(writer->out, "\ntotals:");
   for (UInt i = 0; i < writer->n_events; i++)
      out_printf(writer->out, " %llu", writer->totals[i]);
   out_char(writer->out, '\n');
   word_map_free(&writer->defined);
}
