// SPDX-License-Identifier: GPL-2.0-or-later
// The verdicts of a leak search, and the rules by which a block may count as reachable.

#pragma once

// Loss records of equal size are sorted in this order.
typedef enum { LEAK_REACHABLE, LEAK_POSSIBLE, LEAK_INDIRECT, LEAK_DEFINITE, N_LEAK_KINDS } LeakKind;
#define LEAK_KIND_WORDS "reachable,possible,indirect,definite"

typedef enum {
   HEURISTIC_NONE,
   HEURISTIC_STD_STRING,
   HEURISTIC_LENGTH_64,
   HEURISTIC_NEW_ARRAY,
   HEURISTIC_MULTIPLE_INHERITANCE,
   HEURISTIC_TLS, // from here on they are memlab's own
   HEURISTIC_CONTROL_BYTES,
   HEURISTIC_TAGGED,
   HEURISTIC_INTRUSIVE,
   HEURISTIC_END_POINTER,
   HEURISTIC_KERNEL,
   HEURISTIC_FORKED,
   N_HEURISTICS
} Heuristic;
#define HEURISTIC_WORDS                                                                                     \
   "-,stdstring,length64,newarray,multipleinheritance,tls,controlbytes,tagged,intrusive,endpointer,kernel," \
   "forked"
