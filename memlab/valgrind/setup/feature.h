// SPDX-License-Identifier: GPL-2.0-or-later
// How an optional part of the tool, such as call graphs, takes part in a run. Every member may be NULL.

#pragma once

#include "common/options/option_table.h"
#include "platform/range_map.h"

#include "libvex_ir.h"

struct Json;
struct Heap;
struct ProfileContents;
struct Site;

typedef struct {
   ThreadId tid;
   HChar* rest; // the state of strtok_r, for the words after the command's name
} MonitorCall;

// A table of these ends with a zeroed row.
typedef struct {
   const HChar* name;
   void (*run)(MonitorCall* call);
   const HChar* help; // follows the name; NULL hides the command
} MonitorCommand;

typedef struct {
   const HChar* title; // of its options in --help
   const Option* options;
   const MonitorCommand* commands;

   // Once the options are known and the heaps are set up, before the program is loaded. If it gives False,
   // none of the functions below is called, so a feature that is off costs nothing.
   Bool (*start)(void);

   // Gets each block after the tool's own additions, and may change it or give another.
   IRSB* (*instrument)(IRSB* block, Addr start);

   void (*thread_created)(ThreadId parent, ThreadId child);
   void (*thread_resumed)(ThreadId tid); // between blocks, with its registers up to date
   void (*thread_ended)(ThreadId tid);
   void (*signal_entered)(ThreadId tid, Int signal, Bool uses_alternate_stack);
   void (*signal_returned)(ThreadId tid, Int signal);
   void (*before_syscall)(ThreadId tid, UInt number, const UWord* arguments);
   void (*after_syscall)(ThreadId tid, UInt number, const UWord* arguments, SysRes result);
   void (*before_fork)(ThreadId tid);
   void (*in_forked_child)(ThreadId tid);

   // A client request has moved or resized a block. Its heap counts no allocation, and tells no listener.
   void (*block_moved)(const struct Site* site, Range from, Range to);

   // Gives whether the client request was its own.
   Bool (*handle_request)(ThreadId tid, const UWord* arguments, UWord* result);

   // For each profile, at exit or in a checkpoint, after its leak search if there is one.
   void (*before_profile)(const struct ProfileContents* contents);
   void (*write_heap_fields)(struct Json* json, const struct Heap* heap);
   void (*write_profile_fields)(struct Json* json, const struct ProfileContents* contents);

   // At exit, after the profile: its part of the log, and its own files.
   void (*finish)(const struct ProfileContents* contents);
} Feature;

enum { MAX_FEATURES = 15 };

// Both end with NULL. The first is in main.c.
extern const Feature* const all_features[];
extern const Feature* active_features[];

void features_start(void);

// Calls `start` again for a feature that is off, while the program runs. All code is then translated anew.
void features_start_late(const Feature* late);

#define features_notify(event, ...)                                                 \
   do {                                                                             \
      for (const Feature* const* listener = active_features; *listener; listener++) \
         if ((*listener)->event)                                                    \
            (*listener)->event(__VA_ARGS__);                                        \
   } while (0)
