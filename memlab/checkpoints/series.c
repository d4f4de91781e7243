// SPDX-License-Identifier: GPL-2.0-or-later
// The numbered files of this process's checkpoints.

#include "checkpoints/series.h"

#include "control/run_files.h"
#include "output/out_name.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"

// For a dot and a number.
enum { SUFFIX_SIZE = 16 };

UInt series_max_files;

static struct {
   HChar* stem;
   UInt n_written;
   UInt n_removed; // from the second on
} series;

// Whether this is a forked child, and the name the same as its parent's.
static Bool is_parents(const OutputOption* output)
{
   return process.forked_from[0] && !out_name_uses(output, 'p');
}

static HChar* choose_stem(void)
{
   const HChar* profile = run_files_profile_path();
   if (!profile)
      return NULL;
   // Nobody wants /dev/null.0001.
   if (out_is_stream(profile))
      return out_expand(&(OutputOption){options.profile_file.option, "memlab.out.%p"});
   HChar* stem = VG_(malloc)("memlab.path", VG_(strlen)(profile) + SUFFIX_SIZE);
   if (is_parents(&options.profile_file))
      VG_(sprintf)(stem, "%s.%d", profile, VG_(getpid)());
   else
      VG_(strcpy)(stem, profile);
   return stem;
}

static HChar* path_of(UInt number)
{
   HChar* path = VG_(malloc)("memlab.path", VG_(strlen)(series.stem) + SUFFIX_SIZE);
   VG_(sprintf)(path, "%s.%04u", series.stem, number);
   return path;
}

UInt series_next_number(void)
{
   return series.n_written + 1;
}

OutFile* series_open(void)
{
   series.stem = series.stem ? series.stem : choose_stem();
   if (!series.stem)
      return NULL;
   HChar* path = path_of(series_next_number());
   OutFile* file = out_open_path(path);
   VG_(free)(path);
   return file;
}

static void remove_surplus(void)
{
   while (
      series_max_files != KEEP_ALL_CHECKPOINTS && series.n_written - series.n_removed > series_max_files) {
      HChar* path = path_of(2 + series.n_removed++);
      VG_(unlink)(path);
      VG_(free)(path);
   }
}

HChar* series_close(OutFile* file)
{
   HChar* path = out_close(file);
   if (path) {
      series.n_written++;
      remove_surplus();
   }
   return path;
}

void series_refresh_massif(void)
{
   const HChar* path = is_parents(&options.massif_file) ? NULL : run_files_massif_path();
   if (path && !out_is_stream(path))
      VG_(free)(run_files_write_massif());
}

void series_restart(void)
{
   VG_(free)(series.stem);
   VG_(memset)(&series, 0, sizeof series);
}
