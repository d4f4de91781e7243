// SPDX-License-Identifier: GPL-2.0-or-later
// The numbered files of this process's checkpoints.

#include "common/checkpoints/series.h"

#include "common/checkpoints/settings.h"
#include "common/files/deputy.h"
#include "common/files/handover.h"
#include "common/files/out_name.h"
#include "common/options/options.h"

typedef struct {
   HChar text[sizeof ".4294967295"];
} Suffix;

static const OutputOption* stem = &options.profile_file;

// The numbers of this program's files. Those of the programs that it replaced are never removed.
static VECTOR(UInt) kept;

static Suffix suffix_of(UInt number)
{
   Suffix suffix;
   text_format(suffix.text, sizeof suffix.text, ".%04u", number);
   return suffix;
}

static HChar* numbered(const HChar* path, UInt number)
{
   return path_append(text_copy(path), "%s", suffix_of(number).text);
}

static Bool is_stream(const OutputOption* output)
{
   return out_path(output) && out_is_stream(out_path(output));
}

void series_start(void)
{
   static OutputOption default_name = {"--memlab-out-file", "memlab.out.%p"};
   // Nobody wants /dev/null.0001.
   if (is_stream(stem)) {
      out_check(&default_name);
      stem = &default_name;
   }
}

// Under a name without %p, a forked child's profile is NAME.PID, which looks like a checkpoint from 1000 on.
static Bool may_be_a_childs(UInt number)
{
   if (number < 1000 || out_name_uses(stem, 'p') || !out_path(stem))
      return False;
   HChar* path = numbered(out_path(stem), number);
   Bool is_taken = name_has_files(path);
   host_free(path);
   return is_taken;
}

UInt series_next_number(void)
{
   while (may_be_a_childs(handover.checkpoints + 1))
      handover.checkpoints++;
   return handover.checkpoints + 1;
}

OutFile* series_open(void)
{
   return out_open_suffixed(stem, suffix_of(series_next_number()).text);
}

static void remove_surplus(void)
{
   if (checkpoint_settings.max_files == KEEP_ALL_CHECKPOINTS || kept.count <= checkpoint_settings.max_files)
      return;
   SizeT n_surplus = kept.count - checkpoint_settings.max_files;
   for (SizeT i = 1; i <= n_surplus; i++) {
      HChar* path = numbered(out_path(stem), kept.items[i]);
      file_remove(path);
      host_free(path);
   }
   kept.count = checkpoint_settings.max_files;
   for (SizeT i = 1; i < kept.count; i++)
      kept.items[i] = kept.items[i + n_surplus];
}

HChar* series_close(OutFile* file)
{
   HChar* path = out_close_profile(file);
   if (path) {
      vector_push(&kept, ++handover.checkpoints);
      remove_surplus();
   }
   return path;
}

Bool series_has_files(void)
{
   return kept.count > 0;
}

OutFile* series_open_massif(void)
{
   return is_stream(&options.massif_file) ? NULL : out_open(&options.massif_file);
}

void series_close_massif(OutFile* file)
{
   HChar* written = out_close(file);
   if (written)
      handover.massif_checkpoint = handover.checkpoints;
   host_free(written);
}

void series_set_massif_aside(void)
{
   if (handover.massif_checkpoint && !out_name_uses(&options.massif_file, 'n')) {
      HChar* aside = numbered(out_path(&options.massif_file), handover.massif_checkpoint);
      file_rename(out_path(&options.massif_file), aside);
      host_free(aside);
   }
   handover.massif_checkpoint = 0;
}

void series_restart(void)
{
   kept.count = 0;
}
