// SPDX-License-Identifier: GPL-2.0-or-later
// Writes JSON.

#include "core/writers/json.h"

#include "core/writers/user_text.h"

static void begin_value(Json* json, const HChar* key)
{
   if (json->needs_comma)
      out_char(json->file, ',');
   json->needs_comma = True;
   if (key) {
      out_char(json->file, '"');
      out_text(json->file, key);
      out_text(json->file, "\":");
   }
}

void json_open(Json* json, const HChar* key, HChar bracket)
{
   Bool follows_another = json->needs_comma;
   begin_value(json, key);
   // A line for each record, for grep and diff.
   if (bracket == '{' && follows_another)
      out_char(json->file, '\n');
   out_char(json->file, bracket);
   json->needs_comma = False;
}

void json_close(Json* json, HChar bracket)
{
   out_char(json->file, bracket);
   json->needs_comma = True;
}

void json_number(Json* json, const HChar* key, ULong number)
{
   begin_value(json, key);
   out_number(json->file, number);
}

void json_boolean(Json* json, const HChar* key, Bool value)
{
   begin_value(json, key);
   out_text(json->file, value ? "true" : "false");
}

void json_address(Json* json, const HChar* key, Addr address)
{
   begin_value(json, key);
   out_printf(json->file, "\"0x%lx\"", address);
}

void json_string(Json* json, const HChar* key, const HChar* text)
{
   if (!text)
      return;
   begin_value(json, key);
   out_char(json->file, '"');
   while (*text) {
      UInt length = (UChar)*text < 0x80 ? 1 : utf8_length(text);
      if (length == 0) {
         out_printf(json->file, "\\\\x%02x", (UChar)*text++);
      } else if ((UChar)*text < ' ') {
         out_printf(json->file, "\\u%04x", (UChar)*text++);
      } else {
         if (*text == '"' || *text == '\\')
            out_char(json->file, '\\');
         while (length-- > 0)
            out_char(json->file, *text++);
      }
   }
   out_char(json->file, '"');
}

void json_count(Json* json, const HChar* key, ULong number)
{
   if (number)
      json_number(json, key, number);
}

void json_flag(Json* json, const HChar* key, Bool value)
{
   if (value)
      json_boolean(json, key, True);
}
