// SPDX-License-Identifier: GPL-2.0-or-later
// What the reader of NAME.live needs beside the counters.

#include "native/snapshots/live_notes.h"

#include "native/recording/reader.h"

enum { HEAD_SIZE = 1024 };

// Each text starts with a letter that says what it is, and ends with a zero.
typedef struct {
   HChar id[PROCESS_ID_SIZE], forked_from[PROCESS_ID_SIZE];
   Int pid, parent_pid;
   ULong started_ms;
   ULong latest_profile_ms;
   HChar texts[NOTES_BYTES - HEAD_SIZE];
} Notes;

enum { RANK = 'r', HOST = 'h', DIRECTORY = 'd', CREATOR = 'c', OPTION = 'o', WORD = 'w' };

static void add(Notes* notes, SizeT* length, HChar letter, const HChar* text)
{
   if (text && *length + 3 < sizeof notes->texts)
      *length +=
         text_format(notes->texts + *length, sizeof notes->texts - *length - 1, "%c%s", letter, text) + 1;
}

void live_notes_write(void* place, const Process* process)
{
   Notes* notes = memset(place, 0, sizeof *notes);
   memcpy(notes->id, process->id, PROCESS_ID_SIZE);
   memcpy(notes->forked_from, process->forked_from, PROCESS_ID_SIZE);
   notes->pid = process->pid;
   notes->parent_pid = process->parent_pid;
   notes->started_ms = process->started_ms;
   SizeT length = 0;
   add(notes, &length, CREATOR, process->creator);
   add(notes, &length, HOST, process->host);
   add(notes, &length, DIRECTORY, process->directory);
   add(notes, &length, RANK, process->rank);
   vector_for_each (option, &process->options)
      if (length + strlen(*option) < sizeof notes->texts - HEAD_SIZE)
         add(notes, &length, OPTION, *option);
   vector_for_each (word, &process->command)
      add(notes, &length, WORD, *word);
}

void live_notes_set_time(void* notes, ULong ms)
{
   ((Notes*)notes)->latest_profile_ms = ms;
}

void live_notes_read(const void* place, Process* process, ULong* latest_profile_ms)
{
   Notes* notes = memcpy(host_alloc(sizeof *notes + 1), place, sizeof *notes);
   *process = (Process){.pid = notes->pid,
      .parent_pid = notes->parent_pid,
      .started_ms = notes->started_ms,
      .host = "",
      .creator = ""};
   memcpy(process->id, notes->id, PROCESS_ID_SIZE - 1);
   memcpy(process->forked_from, notes->forked_from, PROCESS_ID_SIZE - 1);
   notes->texts[sizeof notes->texts - 1] = '\0';
   *latest_profile_ms = notes->latest_profile_ms;
   for (const HChar* at = notes->texts; *at; at += strlen(at) + 1) {
      const HChar** single = *at == RANK ? &process->rank
         : *at == HOST                   ? &process->host
         : *at == DIRECTORY              ? &process->directory
                                         : &process->creator;
      if (*at == OPTION || *at == WORD)
         vector_push(*at == OPTION ? &process->options : &process->command, at + 1);
      else
         *single = at + 1;
   }
   if (process->command.count == 0)
      vector_push(&process->command, "?");
}
