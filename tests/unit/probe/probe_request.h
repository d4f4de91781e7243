// SPDX-License-Identifier: GPL-2.0-or-later
// What probe_client.c tells probe_tool.c about itself, as the truth to compare Valgrind's answers with.

#pragma once

enum { PROBE_REQUEST = 0x50520000, PROBE_DATA_SIZE = 52 };

typedef struct {
   void* function;
   void* return_address;
   void* caller_sp;
   void* caller_fp;
   void* first_break;
   void* current_break;
} ClientFacts;
