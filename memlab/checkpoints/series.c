// SPDX-License-Identifier: GPL-2.0-or-later
// The numbered files of this process's checkpoints.

#include "checkpoints/series.h"

#include "control/run_files.h"
#include "output/files_written.h"
#include "output/out_name.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"

UInt series_max_files;

static struct {
   HChar* stem;
   UInt n_before;  // written by the programs that this one replaced, and never removed
   UInt n_removed; // from the second on
} series;

static HChar* copy(const HChar* path)
{
   return VG_(strdup)("memlab.path", path);
}

static HChar* numbered(const HChar* stem, UInt number)
{
   return out_name_append(copy(stem), ".%04u", number);
}

// This program would write over the massif file that the one before it left with a checkpoint.
static void set_massif_aside(void)
{
   Bool is_same_name = files_written.massif_checkpoint && !out_name_uses(&options.massif_file, 'n');
   const HChar* path = is_same_name ? run_files_massif_path() : NULL;
   if (path && !out_is_stream(path)) {
      HChar* aside = numbered(path, files_written.massif_checkpoint);
      out_rename(path, aside);
      VG_(free)(aside);
   }
   files_written.massif_checkpoint = 0;
}

void series_start(void)
{
   series.n_before = files_written.checkpoints;
   set_massif_aside();
}

static HChar* choose_stem(void)
{
   const HChar* profile = run_files_profile_path();
   if (!profile)
      return NULL;
   // Nobody wants /dev/null.0001.
   if (out_is_stream(profile))
      return out_expand(&(OutputOption){options.profile_file.option, "memlab.out.%p"});
   HChar* stem = copy(profile);
   return out_name_is_parents(&options.profile_file) ? out_name_append(stem, ".%d", VG_(getpid)()) : stem;
}

UInt series_next_number(void)
{
   return files_written.checkpoints + 1;
}

OutFile* series_open(void)
{
   series.stem = series.stem ? series.stem : choose_stem();
   if (!series.stem)
      return NULL;
   HChar* path = numbered(series.stem, series_next_number());
   OutFile* file = out_open_path(path);
   VG_(free)(path);
   return file;
}

static void remove_surplus(void)
{
   UInt n_written = files_written.checkpoints - series.n_before;
   while (series_max_files != KEEP_ALL_CHECKPOINTS && n_written - series.n_removed > series_max_files) {
      HChar* path = numbered(series.stem, series.n_before + 2 + series.n_removed++);
      VG_(unlink)(path);
      VG_(free)(path);
   }
}

HChar* series_close(OutFile* file)
{
   HChar* path = out_close(file);
   if (path) {
      files_written.checkpoints++;
      remove_surplus();
   }
   return path;
}

void series_refresh_massif(void)
{
   const HChar* path = out_name_is_parents(&options.massif_file) ? NULL : run_files_massif_path();
   HChar* written = path && !out_is_stream(path) ? run_files_write_massif() : NULL;
   if (written)
      files_written.massif_checkpoint = files_written.checkpoints;
   VG_(free)(written);
}

void series_restart(void)
{
   VG_(free)(series.stem);
   VG_(memset)(&series, 0, sizeof series);
}
