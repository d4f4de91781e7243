// SPDX-License-Identifier: GPL-2.0-or-later
// Turns a table of options into their parser, their defaults and their --help.

#pragma once

#include "core/base.h"

typedef enum {
   OPTION_FLAG,    // Bool
   OPTION_NUMBER,  // UInt, from `low` to `high`
   OPTION_SIZE,    // ULong
   OPTION_TIME,    // ULong, in milliseconds
   OPTION_PERCENT, // double
   OPTION_CHOICE,  // UInt: the index of one of `words`
   OPTION_SET,     // UInt: a bit for each of `words`
   OPTION_TEXT,    // const HChar*
   OPTION_TEXTS,   // Texts; repeatable
   OPTION_OUTPUT,  // OutputOption
   OPTION_CUSTOM,  // whatever `parse` does
} OptionType;

// An output file. The user's own choice must be writable; a default need not be.
typedef struct {
   const HChar* option;
   const HChar* pattern;
   Bool named_by_user;
} OutputOption;

typedef struct {
   const HChar* name;
   OptionType type;
   void* value;
   const HChar* initial; // as a user would type it, or NULL
   const HChar* help;    // NULL hides the option
   const HChar* words;   // joined by commas; for other types, what --help shows after the "="
   UInt low, high;
   Bool dynamic;                                          // may change while the program runs
   Bool internal;                                         // the tool gives it to itself, so no file shows it
   const HChar* (*parse)(const HChar* text, void* value); // gives NULL, or what the text should have been
} Option;

// A table ends with a zeroed row.
void option_table_set_defaults(const Option* table);
void option_table_print_help(const Option* table, void (*print)(const HChar* line));

// Whether the argument is this option, with or without a value.
Bool option_is_named(const Option* option, const HChar* argument);

// Stores the value of an argument that names the option. Gives NULL, or what the value should have been.
const HChar* option_store(const Option* option, const HChar* argument);

// Reads "all", "none", or some of `words`, joined by commas.
Bool option_parse_set(const HChar* words, const HChar* text, UInt* set);

// Reads hexadecimal digits, with or without "0x". Gives the text after them, or NULL.
const HChar* option_parse_hex(const HChar* text, ULong* number);

// Each host has its own. It stops before the program starts, with a message about an option.
__attribute__((noreturn)) void option_refuse(const HChar* option, const HChar* format, ...) LIKE_PRINTF(2);
