// SPDX-License-Identifier: GPL-2.0-or-later
// Formatting, the log, and failure.

#include "common/system/calls.h"
#include "image/runtime/runtime.h"

RuntimeSettings runtime;

typedef struct {
   CharacterSink put;
   void* context;
   UInt width;
   HChar padding;
   Bool pads_after;
} Field;

static void put_field(const Field* field, const HChar* text, SizeT length)
{
   for (SizeT i = length; !field->pads_after && i < field->width; i++)
      field->put(field->padding, field->context);
   for (SizeT i = 0; i < length; i++)
      field->put(text[i], field->context);
   for (SizeT i = length; field->pads_after && i < field->width; i++)
      field->put(' ', field->context);
}

static void put_number(const Field* field, ULong magnitude, Bool is_negative, HChar conversion)
{
   HChar text[24];
   HChar* at = text + sizeof text;
   UInt base = conversion == 'x' || conversion == 'X' ? 16 : 10;
   do
      *--at = (conversion == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[magnitude % base];
   while (magnitude /= base);
   if (is_negative)
      *--at = '-';
   put_field(field, at, text + sizeof text - at);
}

static UInt read_count(const HChar** format, va_list* arguments)
{
   if (**format == '*') {
      ++*format;
      return va_arg(*arguments, Int);
   }
   UInt count = 0;
   for (; **format >= '0' && **format <= '9'; ++*format)
      count = count * 10 + (**format - '0');
   return count;
}

// `format` is just after the %. Gives the place of the conversion's letter.
static const HChar* put_argument(Field field, const HChar* format, va_list* arguments)
{
   field.pads_after = *format == '-';
   format += field.pads_after;
   field.padding = *format == '0' ? '0' : ' ';
   field.width = read_count(&format, arguments);
   SizeT longest = ~(SizeT)0;
   if (*format == '.') {
      format++;
      longest = read_count(&format, arguments);
   }
   UInt n_longs = 0;
   for (; *format == 'l'; format++)
      n_longs++;
   Bool is_wide = n_longs == 2 || (n_longs == 1 && sizeof(long) == sizeof(Long));

   if (*format == 's') {
      const HChar* text = va_arg(*arguments, const HChar*);
      SizeT length = 0;
      while (length < longest && text[length])
         length++;
      put_field(&field, text, length);
   } else if (*format == 'c' || *format == '%') {
      HChar character = (HChar)(*format == 'c' ? va_arg(*arguments, Int) : '%');
      put_field(&field, &character, 1);
   } else if (*format == 'd') {
      Long number = is_wide ? va_arg(*arguments, Long) : va_arg(*arguments, Int);
      put_number(&field, number < 0 ? -(ULong)number : (ULong)number, number < 0, 'd');
   } else {
      put_number(&field, is_wide ? va_arg(*arguments, ULong) : va_arg(*arguments, UInt), False, *format);
   }
   return format;
}

void host_format(CharacterSink put, void* context, const HChar* format, va_list arguments)
{
   va_list rest;
   va_copy(rest, arguments);
   for (; *format; format++) {
      if (*format == '%')
         format = put_argument((Field){put, context}, format + 1, &rest);
      else
         put(*format, context);
   }
   va_end(rest);
}

static struct {
   HChar text[4096];
   SizeT length;
   Bool has_begun;
} line;

static void add_to_line(HChar character, void* unused)
{
   if (!line.has_begun) {
      line.length = strlen(runtime.prefix);
      memcpy(line.text, runtime.prefix, line.length);
   }
   line.text[line.length++] = character;
   line.has_begun = character != '\n';
   if (line.has_begun && line.length < sizeof line.text)
      return;
   if (runtime.write_log)
      runtime.write_log(line.text, line.length);
   else
      SYSTEM_CALL(write, 2, line.text, line.length);
   line.length = 0;
}

void host_log(const HChar* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   host_format(add_to_line, NULL, format, arguments);
   va_end(arguments);
}

void host_fail(const HChar* file, Int line_number, const HChar* message)
{
   host_log("memlab has failed at %s:%d: %s\n", file, line_number, message);
   runtime_give_up();
}

void runtime_give_up(void)
{
   if (runtime.on_failure)
      runtime.on_failure();
   for (;;)
      SYSTEM_CALL(exit_group, 1);
}
