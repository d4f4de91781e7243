// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the loss records in version 4 of memcheck's XML protocol.

#include "core/leaks/suppressions.h"
#include "core/stacks/stacks.h"
#include "core/writers/leak_report.h"
#include "core/writers/user_text.h"
#include "image/examiner/examination.h"
#include "image/examiner/suppressing.h"
#include "image/runtime/command_line.h"
#include "image/symbols/frame_names.h"

static const HChar* const kind_names[] = {
   [LEAK_REACHABLE] = "Leak_StillReachable",
   [LEAK_POSSIBLE] = "Leak_PossiblyLost",
   [LEAK_INDIRECT] = "Leak_IndirectlyLost",
   [LEAK_DEFINITE] = "Leak_DefinitelyLost",
};

// XML has no way to write most control characters, U+FFFE and U+FFFF, or bytes that are not UTF-8.
static void write_text(Out* out, const HChar* text)
{
   for (UInt length; *text; text += MAX_OF(length, 1)) {
      length = utf8_length(text);
      if (strchr("<>&\t\n\r", *text))
         out_printf(out, "&#%d;", *text);
      else if (length == 0 || (UChar)*text < ' ' || text_starts_with(text, "\xEF\xBF\xBE") ||
         text_starts_with(text, "\xEF\xBF\xBF"))
         out_char(out, '?');
      else
         out_printf(out, "%.*s", (Int)length, text);
   }
}

// Leaves it out if the text is NULL.
static void write_element(Out* out, Int indent, const HChar* tag, const HChar* text)
{
   if (!text)
      return;
   out_printf(out, "%*s<%s>", indent, "", tag);
   write_text(out, text);
   out_printf(out, "</%s>\n", tag);
}

static void write_status(Out* out, const HChar* state, ULong ms)
{
   out_printf(out,
      "<status>\n  <state>%s</state>\n  <time>%02llu:%02llu:%02llu:%02llu.%03llu </time>\n</status>\n\n",
      state, ms / 86400000, ms / 3600000 % 24, ms / 60000 % 60, ms / 1000 % 60, ms % 1000);
}

static void write_head(Out* out, const Examination* examination)
{
   const Process* process = examination->subject->process;
   out_text(out,
      "<?xml version=\"1.0\"?>\n\n<valgrindoutput>\n\n<protocolversion>4</protocolversion>\n"
      "<protocoltool>memcheck</protocoltool>\n\n<preamble>\n");
   write_element(out, 2, "line", process->creator);
   write_element(out, 2, "line", examination->view.gap);
   out_printf(out, "</preamble>\n\n<pid>%d</pid>\n<ppid>%d</ppid>\n<tool>memcheck</tool>\n\n", process->pid,
      process->parent_pid);
   out_text(out, "<args>\n  <vargv>\n    <exe>memlab</exe>\n");
   vector_for_each (option, &process->options)
      write_element(out, 4, "arg", *option);
   out_text(out, "  </vargv>\n  <argv>\n");
   vector_for_each (word, &process->command)
      write_element(out, 4, word == process->command.items ? "exe" : "arg", *word);
   out_text(out, "  </argv>\n</args>\n\n");
   write_status(out, "RUNNING", 0);
   write_status(out, "FINISHED", examination->subject->ledger->clock.ms);
}

static void write_frame(Out* out, const Frame* frame)
{
   out_printf(out, "    <frame>\n      <ip>0x%lX</ip>\n", frame->ip);
   write_element(out, 6, "obj", frame->object);
   write_element(out, 6, "fn", frame->function);
   if (frame->file) {
      HChar* path = text_copy(frame->file);
      HChar* slash = strrchr(path, '/');
      if (slash)
         *slash = '\0';
      write_element(out, 6, "dir", slash ? path : NULL);
      write_element(out, 6, "file", slash ? slash + 1 : path);
      out_printf(out, "      <line>%u</line>\n", frame->line);
      host_free(path);
   }
   out_text(out, "    </frame>\n");
}

static void write_suppression(Out* out, Symbols* symbols, const LossRecord* record, const FrameIds* stack)
{
   HChar kinds[64];
   leak_entry_line_for(record, kinds, sizeof kinds);
   out_printf(out,
      "  <suppression>\n    <sname>insert_a_suppression_name_here</sname>\n    <skind>Memcheck:Leak</skind>\n"
      "    <skaux>%s</skaux>\n",
      kinds);
   vector_for_each (id, stack) {
      EntryLine line = suppressing_line_for(symbols, *id);
      out_text(out, "    <sframe>\n");
      write_element(out, 6, line.key, line.pattern);
      out_text(out, "    </sframe>\n");
   }
   out_printf(
      out, "    <rawtext>\n{\n   &lt;insert_a_suppression_name_here&gt;\n   Memcheck:Leak\n   %s\n", kinds);
   vector_for_each (id, stack) {
      EntryLine line = suppressing_line_for(symbols, *id);
      out_printf(out, "   %s:", line.key);
      write_text(out, line.pattern);
      out_char(out, '\n');
   }
   out_text(out, "}\n    </rawtext>\n  </suppression>\n");
}

static void write_error(Out* out, Symbols* symbols, const LeakError* leak, UInt number)
{
   const LossRecord* record = leak->record;
   out_printf(out, "<error>\n  <unique>0x%x</unique>\n  <tid>1</tid>\n  <kind>%s</kind>\n  <xwhat>\n", number,
      kind_names[record->kind]);
   write_element(out, 4, "text", leak_report_headline(leak, False).text);
   out_printf(out, "    <leakedbytes>%llu</leakedbytes>\n    <leakedblocks>%llu</leakedblocks>\n  </xwhat>\n",
      loss_total_bytes(&record->now), record->now.direct.blocks);
   Addr ips[MAX_STACK_DEPTH];
   FrameIds stack = {0};
   stack_append(
      symbols, &stack, record->site->epoch, ips, stack_record_ips(symbols, record->site, ips, COUNT_OF(ips)));
   out_text(out, "  <stack>\n");
   vector_for_each (id, &stack)
      write_frame(out, frame_at(symbols, *id));
   out_text(out, "  </stack>\n");
   if (stack_record_is_cut(symbols, record->site))
      out_printf(out, "  <auxwhat>Outer callers were cut at --num-callers=%u</auxwhat>\n",
         symbols->style.num_callers);
   if (native_options.gen_suppressions)
      write_suppression(out, symbols, record, &stack);
   out_text(out, "</error>\n\n");
   vector_free(&stack);
}

static void write_use(const HChar* name, UInt n_uses, void* out)
{
   out_printf(out, "  <pair>\n    <count>%u</count>\n", n_uses);
   write_element(out, 4, "name", name);
   out_text(out, "  </pair>\n");
}

void examination_write_xml(Examination* examination, Out* out)
{
   write_head(out, examination);
   UInt n_errors = 0;
   for (SizeT i = 0; i <= examination->records.others.count; i++) {
      const LossRecords* records = i == 0 ? &examination->records : examination->records.others.items[i - 1];
      vector_for_each (record, &records->sorted)
         if (!(*record)->is_suppressed && SET_HAS(options.show_leak_kinds, (*record)->kind))
            write_error(out, examination->symbols, &(LeakError){*record, records->sorted.count, DELTA_ANY},
               n_errors++);
   }
   out_text(out, "<errorcounts>\n</errorcounts>\n\n<suppcounts>\n");
   suppressing_visit_used(write_use, out);
   out_text(out, "</suppcounts>\n\n</valgrindoutput>\n");
}
