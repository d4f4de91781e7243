// SPDX-License-Identifier: GPL-2.0-or-later
// Reads suppression files in Valgrind's format.

#include "image/examiner/suppression_file.h"

#include "image/sources/proc_files.h"

typedef struct {
   HChar* rest;
   UInt number; // of the line
   HChar* line; // NULL at the end
} Reader;

static Bool is_blank(HChar character)
{
   return character == ' ' || (character >= '\t' && character <= '\r');
}

static HChar* trim(HChar* text)
{
   while (is_blank(*text))
      text++;
   for (SizeT length = strlen(text); length > 0 && is_blank(text[length - 1]);)
      text[--length] = '\0';
   return text;
}

// Gives the text up to the separator, and leaves `*rest` after it, or NULL if there is none.
static HChar* cut(HChar** rest, HChar separator)
{
   HChar* part = *rest;
   *rest = strchr(part, separator);
   if (*rest)
      *(*rest)++ = '\0';
   return part;
}

static Bool next_line(Reader* reader)
{
   for (reader->line = NULL; reader->rest && !reader->line; reader->number++) {
      HChar* line = trim(cut(&reader->rest, '\n'));
      reader->line = *line && *line != '#' ? line : NULL;
   }
   return reader->line != NULL;
}

static Bool list_has(const HChar* list, const HChar* word)
{
   for (SizeT length; *list; list += length + (list[length] == ',')) {
      length = strcspn(list, ",");
      if (length == strlen(word) && strncmp(list, word, length) == 0)
         return True;
   }
   return False;
}

static Bool parse_kinds(HChar* text, UInt* kinds)
{
   static const HChar* const words[N_LEAK_KINDS] = {"reachable", "possible", "indirect", "definite"};
   *kinds = text_equals(text, "all") ? SET_OF(N_LEAK_KINDS) - 1 : 0;
   if (*kinds || text_equals(text, "none"))
      return True;
   while (text) {
      const HChar* word = trim(cut(&text, ','));
      LeakKind kind = 0;
      while (kind < N_LEAK_KINDS && !text_equals(word, words[kind]))
         kind++;
      if (kind == N_LEAK_KINDS)
         return False;
      *kinds |= SET_OF(kind);
   }
   return True;
}

static Bool parse_frame(HChar* line, FramePattern* frame)
{
   static const HChar prefixes[][sizeof "fun:"] = {"fun:", "obj:", "src:"};
   *frame = (FramePattern){MATCH_FUNCTION};
   while (frame->match < MATCH_ANY_FRAMES && !text_starts_with(line, prefixes[frame->match]))
      frame->match++;
   if (frame->match == MATCH_ANY_FRAMES)
      return text_equals(line, "...");
   HChar* rest = line + strlen(prefixes[frame->match]);
   frame->pattern = frame->match == MATCH_SOURCE ? cut(&rest, ':') : rest;
   const HChar* number = rest;
   if (frame->match == MATCH_SOURCE && number)
      frame->line = proc_number(&number, 10);
   return True;
}

// These give NULL, or what is wrong. This one starts at the line after the kind.
static const HChar* parse_body(Reader* reader, EntryKind kind, Suppression* entry)
{
   Bool has_name = False;
   for (Bool is_first = True; next_line(reader) && !text_equals(reader->line, "}"); is_first = False) {
      FramePattern frame;
      if (parse_frame(reader->line, &frame)) {
         vector_push(&entry->frames, frame);
         has_name |= frame.match != MATCH_ANY_FRAMES;
      } else if (is_first && kind == ENTRY_LEAK && text_starts_with(reader->line, MATCH_LEAK_KINDS)) {
         if (!parse_kinds(trim(reader->line + strlen(MATCH_LEAK_KINDS)), &entry->leak.kinds))
            return "the kinds of leaks should be all, none, or some of " LEAK_KIND_WORDS;
      } else if (!is_first || kind != ENTRY_OTHER_WITH_LINE) {
         return "a frame should be \"...\", or start with fun:, obj: or src:";
      }
   }
   return !reader->line ? "the entry has no closing }"
      : !has_name       ? "the entry needs a frame that is not \"...\""
                        : NULL;
}

static const HChar* parse_entry(Reader* reader, const HChar* file, Suppressions* entries)
{
   if (!text_equals(reader->line, "{"))
      return "an entry should start with { on a line of its own";
   if (!next_line(reader) || text_equals(reader->line, "}"))
      return "the entry has no name";
   Suppression entry = {reader->line, file, reader->number, .leak = {SET_OF(N_LEAK_KINDS) - 1}};
   if (!next_line(reader) || !strchr(reader->line, ':'))
      return "the name should be followed by a tool and a kind, such as Memcheck:Leak";
   HChar* kind_name = reader->line;
   if (!list_has(cut(&kind_name, ':'), "Memcheck")) {
      while (next_line(reader) && !text_equals(reader->line, "}"))
         continue;
      return reader->line ? NULL : "the entry has no closing }";
   }
   EntryKind kind = entry_kind_named(kind_name);
   const HChar* problem = parse_body(reader, kind, &entry);
   if (!problem && kind == ENTRY_LEAK)
      vector_push(entries, entry);
   else
      vector_free(&entry.frames);
   return problem;
}

Bool suppression_file_parse(Suppressions* entries, const HChar* file, HChar* text)
{
   static const HChar byte_order_mark[] = "\xEF\xBB\xBF";
   for (HChar* at = text; (at = strchr(at, '\r')); at++)
      *at = at[1] == '\n' ? ' ' : '\n';
   Reader reader = {text + (text_starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : 0)};
   while (next_line(&reader)) {
      const HChar* problem = parse_entry(&reader, file, entries);
      if (problem) {
         host_log("FATAL: in suppressions file \"%s\" near line %u: %s\n", file, reader.number, problem);
         return False;
      }
   }
   return True;
}
