// SPDX-License-Identifier: GPL-2.0-or-later
// Formats the lines of the event log. Those about blocks come by the million, and go straight into the
// buffer.

#include "common/events/lines.h"

#include "core/stacks/stacks.h"
#include "core/writers/profile.h"

enum { EVENT_LOG_VERSION = 1 };

#define PUT_LITERAL(at, text) ((HChar*)__builtin_memcpy(at, text, sizeof(text) - 1) + sizeof(text) - 1)

// The fields from `thread` up to the value of `stack`, which seldom change.
typedef struct {
   HChar text[64];
} Moment;

static Moment moment;
static UInt moment_length;

static Json open_line(OutFile* file, const HChar* event)
{
   Json json = {&file->out};
   json_open(&json, NULL, '{');
   json_string(&json, "event", event);
   return json;
}

static void close_line(Json* json)
{
   json_close(json, '}');
   out_char(json->out, '\n');
}

// The writer would start a new line for an object that follows a comma of its own.
static void stay_on_line(Json* json)
{
   if (json->needs_comma)
      out_char(json->out, ',');
   json->needs_comma = False;
}

void lines_write_start(OutFile* file, const SizeFilter* filter, const Process* process)
{
   Json json = open_line(file, "start");
   json_string(&json, "format", "memlab-events");
   json_number(&json, "version", EVENT_LOG_VERSION);
   json_string(&json, "creator", process->creator);
   json_number(&json, "min_size", filter->min);
   if (filter->max != ~0ULL)
      json_number(&json, "max_size", filter->max);
   stay_on_line(&json);
   profile_write_process(&json, process);
   close_line(&json);
}

void lines_write_stack(OutFile* file, Symbols* symbols, const Site* site)
{
   static FrameIds frames;
   Bool is_truncated = stack_for_profile(symbols, site, &frames);
   Json json = open_line(file, "stack");
   json_number(&json, "id", site->id);
   json_string(&json, "heap", site->heap->name);
   json_string(&json, "allocator", site->callee->name);
   json_flag(&json, "truncated", is_truncated);
   json_open(&json, "frames", '[');
   vector_for_each (id, &frames) {
      stay_on_line(&json);
      profile_write_frame(&json, frame_at(symbols, *id));
   }
   json_close(&json, ']');
   close_line(&json);
}

void lines_write_end(OutFile* file, ULong ms)
{
   Json json = open_line(file, "end");
   json_number(&json, "ms", ms);
   close_line(&json);
}

void lines_set_moment(UInt thread, ULong ms)
{
   moment_length =
      text_format(moment.text, sizeof moment.text, ",\"thread\":%u,\"ms\":%llu,\"stack\":", thread, ms);
}

ALWAYS_INLINE HChar* put_decimal(HChar* at, SizeT number)
{
   UInt length = 1;
   for (SizeT rest = number; rest >= 10; rest /= 10)
      length++;
   for (UInt i = length; i-- > 0; number /= 10)
      at[i] = (HChar)('0' + number % 10);
   return at + length;
}

// The eight digits of a word at once, in the order of memory.
ALWAYS_INLINE ULong hex_digits(UInt word)
{
   ULong digits = word;
   digits = (digits | digits << 16) & 0x0000FFFF0000FFFFULL;
   digits = (digits | digits << 8) & 0x00FF00FF00FF00FFULL;
   digits = (digits | digits << 4) & 0x0F0F0F0F0F0F0F0FULL;
   ULong letters = (digits + 0x0606060606060606ULL) >> 4 & 0x0101010101010101ULL;
   return __builtin_bswap64(digits + 0x3030303030303030ULL + letters * ('a' - '0' - 10));
}

ALWAYS_INLINE HChar* put_hex_word(HChar* at, UInt word, UInt n_digits)
{
   ULong digits = hex_digits(word << 4 * (8 - n_digits));
   return (HChar*)__builtin_memcpy(at, &digits, sizeof digits) + n_digits;
}

ALWAYS_INLINE HChar* put_hex(HChar* at, ULong number)
{
   UInt n_digits = (64 - __builtin_clzll(number | 1) + 3) / 4;
   if (n_digits > 8)
      at = put_hex_word(at, (UInt)(number >> 32), n_digits - 8);
   return put_hex_word(at, (UInt)number, MIN_OF(n_digits, 8));
}

// From the digits of the address to the stack's id.
ALWAYS_INLINE HChar* put_block(HChar* at, const LoggedBlock* block)
{
   at = put_hex(at, block->start);
   at = put_decimal(PUT_LITERAL(at, "\",\"size\":"), block->size);
   at = (HChar*)__builtin_memcpy(at, &moment, sizeof moment) + moment_length;
   return put_decimal(at, block->site);
}

ALWAYS_INLINE void end_line(OutFile* file, HChar* at)
{
   file->out.n_buffered = PUT_LITERAL(at, "}\n") - file->out.buffer;
}

void lines_write_alloc(OutFile* file, const LoggedBlock* block)
{
   HChar* at = PUT_LITERAL(file->out.buffer + file->out.n_buffered, "{\"event\":\"alloc\",\"address\":\"0x");
   end_line(file, put_block(at, block));
}

void lines_write_free(OutFile* file, const LoggedBlock* block)
{
   HChar* at = PUT_LITERAL(file->out.buffer + file->out.n_buffered, "{\"event\":\"free\",\"address\":\"0x");
   end_line(file, put_block(at, block));
}

void lines_write_realloc(OutFile* file, const LoggedBlock* old, const LoggedBlock* block)
{
   HChar* at =
      PUT_LITERAL(file->out.buffer + file->out.n_buffered, "{\"event\":\"realloc\",\"address\":\"0x");
   at = put_block(at, block);
   at = put_hex(PUT_LITERAL(at, ",\"old_address\":\"0x"), old->start);
   end_line(file, put_decimal(PUT_LITERAL(at, "\",\"old_size\":"), old->size));
}
