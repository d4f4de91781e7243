// SPDX-License-Identifier: GPL-2.0-or-later
// The two files of every run: the native profile and the massif file.

#include "control/run_files.h"

#include "heap/heap.h"
#include "output/massif.h"
#include "output/out_name.h"

#include "pub_tool_libcproc.h"

typedef struct {
   HChar* path;
   Int pid;
} ChosenName;

static const HChar* choose(ChosenName* name, const OutputOption* output)
{
   if (!name->path || name->pid != VG_(getpid)()) {
      VG_(free)(name->path);
      *name = (ChosenName){out_expand(output), VG_(getpid)()};
   }
   return name->path;
}

const HChar* run_files_profile_path(void)
{
   static ChosenName name;
   return choose(&name, &options.profile_file);
}

const HChar* run_files_massif_path(void)
{
   static ChosenName name;
   return choose(&name, &options.massif_file);
}

HChar* run_files_write_profile(const ProfileContents* contents)
{
   const HChar* path = run_files_profile_path();
   OutFile* file = path ? out_open_path(path) : NULL;
   if (!file)
      return NULL;
   profile_write(file, contents);
   return out_close(file);
}

HChar* run_files_write_massif(void)
{
   const HChar* path = run_files_massif_path();
   OutFile* file = path ? out_open_path(path) : NULL;
   if (!file)
      return NULL;
   Snapshots history = heap_history(&main_heap);
   massif_write(file, history.items, history.count);
   heap_free_history(&history);
   return out_close(file);
}
