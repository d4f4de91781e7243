// SPDX-License-Identifier: GPL-2.0-or-later
// Writes JSON.

#include "core/writers/json.h"

#include "core/writers/user_text.h"

static void begin_value(Json* json, const HChar* key)
{
   if (json->needs_comma)
      out_char(json->out, ',');
   json->needs_comma = True;
   if (key) {
      out_char(json->out, '"');
      out_text(json->out, key);
      out_text(json->out, "\":");
   }
}

void json_open(Json* json, const HChar* key, HChar bracket)
{
   Bool follows_another = json->needs_comma;
   begin_value(json, key);
   // Each object after the first starts a new line, which suits grep and diff.
   if (bracket == '{' && follows_another)
      out_char(json->out, '\n');
   out_char(json->out, bracket);
   json->needs_comma = False;
}

void json_close(Json* json, HChar bracket)
{
   out_char(json->out, bracket);
   json->needs_comma = True;
}

void json_number(Json* json, const HChar* key, ULong number)
{
   begin_value(json, key);
   out_number(json->out, number);
}

void json_boolean(Json* json, const HChar* key, Bool value)
{
   begin_value(json, key);
   out_text(json->out, value ? "true" : "false");
}

void json_address(Json* json, const HChar* key, Addr address)
{
   begin_value(json, key);
   out_printf(json->out, "\"0x%lx\"", address);
}

void json_string(Json* json, const HChar* key, const HChar* text)
{
   if (!text)
      return;
   begin_value(json, key);
   out_char(json->out, '"');
   while (*text) {
      UInt length = (UChar)*text < 0x80 ? 1 : utf8_length(text);
      if (length == 0) {
         out_printf(json->out, "\\\\x%02x", (UChar)*text++);
      } else if ((UChar)*text < ' ') {
         out_printf(json->out, "\\u%04x", (UChar)*text++);
      } else {
         if (*text == '"' || *text == '\\')
            out_char(json->out, '\\');
         while (length-- > 0)
            out_char(json->out, *text++);
      }
   }
   out_char(json->out, '"');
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
