// SPDX-License-Identifier: GPL-2.0-or-later
// Turns a table of options into their parser, their defaults and their --help.

#pragma once

#include "platform/host.h"

typedef enum {
   OPTION_FLAG,    // Bool
   OPTION_NUMBER,  // UInt, from `low` to `high`
   OPTION_SIZE,    // ULong
   OPTION_PERCENT, // double
   OPTION_CHOICE,  // UInt: the index of one of `words`
   OPTION_SET,     // UInt: a bit for each of `words`
   OPTION_TEXTS,   // Texts; repeatable
   OPTION_OUTPUT,  // OutputOption
   OPTION_CUSTOM,  // whatever `parse` does
} OptionType;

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
void option_table_print_help(const Option* table);

// Gives the row that `argument` names, having stored or refused its value; or NULL.
const Option* option_table_parse(const Option* table, const HChar* argument);

// Stops before the program starts, with a message about an option.
__attribute__((noreturn)) void option_refuse(const HChar* option, const HChar* format, ...)
   PRINTF_CHECK(2, 3);
