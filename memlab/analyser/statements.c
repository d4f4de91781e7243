// SPDX-License-Identifier: GPL-2.0-or-later
// This is no parser. It knows three plain forms, and anything else is STATEMENT_OTHER.

#include "analyser/statements.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>

enum { MAX_SOURCE_BYTES = 32 << 20 };

// Makes comments and the insides of literals blank, and keeps the lines.
static void blank_out(char* text)
{
   while (*text) {
      char* end = text + 1;
      if (text_starts_with(text, "//")) {
         end = text + strcspn(text, "\n");
      } else if (text_starts_with(text, "/*")) {
         end = strstr(text + 2, "*/");
         end = end ? end + 2 : text + strlen(text);
      } else if (*text == '"' || *text == '\'') {
         while (*end && *end != *text && *end != '\n')
            end += *end == '\\' && end[1] ? 2 : 1;
         end += *end == *text;
      } else {
         text++;
      }
      for (; text < end; text++)
         *text = *text == '\n' ? '\n' : ' ';
   }
}

static char* read_source(const Object* object, const char* path)
{
   struct stat built, source;
   if (stat(object->source ?: object->path, &built) != 0 || stat(path, &source) != 0 ||
      !S_ISREG(source.st_mode) || source.st_size > MAX_SOURCE_BYTES || source.st_mtime > built.st_mtime)
      return NULL;
   FILE* file = fopen(path, "re");
   char* text = file ? calloc((size_t)source.st_size + 1, 1) : NULL;
   if (text && fread(text, 1, (size_t)source.st_size, file) > 0)
      blank_out(text);
   if (file)
      fclose(file);
   return text;
}

// The questions about one function come together, so the latest file is kept.
static const char* find_line(const Object* object, Place place)
{
   static struct {
      const Object* object;
      char *path, *text;
   } kept;
   if (kept.object != object || !kept.path || strcmp(kept.path, place.file) != 0) {
      free(kept.path);
      free(kept.text);
      kept.object = object;
      kept.path = strdup(place.file);
      kept.text = read_source(object, place.file);
   }
   const char* line = kept.text;
   for (unsigned number = 1; line && number < (unsigned)place.line; number++)
      if ((line = strchr(line, '\n')))
         line++;
   return line;
}

typedef struct {
   const char* at;
   unsigned line;
} Cursor;

static void advance(Cursor* cursor, size_t length)
{
   for (; length > 0 || isspace((unsigned char)*cursor->at); length -= length > 0)
      cursor->line += *cursor->at++ == '\n';
}

static size_t word_length(const char* text)
{
   size_t length = 0;
   while (isalnum((unsigned char)text[length]) || text[length] == '_')
      length++;
   return length;
}

static bool is_at(const Cursor* cursor, const char* token)
{
   return text_starts_with(cursor->at, token) &&
      (!word_length(token) || word_length(cursor->at) == strlen(token));
}

static bool take(Cursor* cursor, const char* token)
{
   bool is_there = is_at(cursor, token);
   if (is_there)
      advance(cursor, strlen(token));
   return is_there;
}

// Goes past the first `end` outside of parentheses. Fails at a keyword or a macro that may hide a jump.
static bool take_through(Cursor* cursor, const char* end)
{
   static const char* const jumps[] = {"{", "}", "#", "if", "else", "for", "while", "do", "goto", "break",
      "continue", "return", "co_return", "throw"};
   for (int depth = 0; *cursor->at && depth >= 0;) {
      if (depth == 0 && take(cursor, end))
         return true;
      for (size_t i = 0; i < COUNT_OF(jumps); i++)
         if (is_at(cursor, jumps[i]))
            return false;
      size_t length = word_length(cursor->at);
      bool is_in_capitals =
         length > 0 && strspn(cursor->at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == length;
      depth += (*cursor->at == '(') - (*cursor->at == ')');
      advance(cursor, length ?: 1);
      if (is_in_capitals && depth == 0 && *end == ';' && is_at(cursor, "("))
         return false;
   }
   return false;
}

// The cursor is after the `if`.
static Statement read_guard(Cursor cursor)
{
   if (!take(&cursor, "(") || !take_through(&cursor, ")"))
      return (Statement){STATEMENT_OTHER};
   bool has_braces = take(&cursor, "{");
   unsigned return_line = cursor.line;
   if (!take(&cursor, "return") || !take_through(&cursor, ";") || (has_braces && !take(&cursor, "}")))
      return (Statement){STATEMENT_OTHER};
   return (Statement){STATEMENT_GUARD, return_line, cursor.line};
}

Statement statement_at(const Object* object, Place place)
{
   unsigned line = (unsigned)place.line;
   Cursor cursor = {place.file && line ? find_line(object, place) : NULL, line};
   if (cursor.at)
      advance(&cursor, 0);
   if (!cursor.at || cursor.line != line)
      return (Statement){STATEMENT_OTHER};
   if (take(&cursor, "}"))
      return (Statement){cursor.line > line || !*cursor.at ? STATEMENT_BRACE : STATEMENT_OTHER};
   if (is_at(&cursor, "return"))
      return (Statement){STATEMENT_RETURN, line};
   if (take(&cursor, "if"))
      return read_guard(cursor);
   if (take_through(&cursor, ";") && is_at(&cursor, "return"))
      return (Statement){STATEMENT_BEFORE_RETURN, cursor.line};
   return (Statement){STATEMENT_OTHER};
}
