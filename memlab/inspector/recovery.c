// SPDX-License-Identifier: GPL-2.0-or-later
// Makes a profile from the NAME.live that the native recorder has left.

#include "inspector/recovery.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/system/descriptors.h"
#include "image/examiner/examiner.h"
#include "image/runtime/command_line.h"
#include "inspector/target/refusal.h"
#include "native/recording/reader.h"
#include "native/snapshots/live_notes.h"

static void flush(Out* out)
{
   UInt error = descriptor_write(STDOUT_FILENO, out->buffer, out->n_buffered);
   if (error)
      refuse("cannot pass on the profile: %s", strerror((int)error));
   out->n_buffered = 0;
}

// These shape the stacks and the timeline. The others may name files that are gone.
static void follow_options(const Process* process)
{
   static const HChar* const wanted[] = {
      "--alloc-fn=", "--ignore-fn=", "--depth=", "--show-below-main=", "--extra-debuginfo-path=",
      "--time-unit=", "--max-snapshots=", "--detailed-freq=", "--heap-admin=", "--sample=", "--track="};
   Texts words = {0};
   vector_for_each (option, &process->options)
      for (UInt i = 0; i < COUNT_OF(wanted); i++)
         if (text_starts_with(*option, wanted[i]))
            vector_push(&words, *option);
   command_line_read(&words, NULL);
}

void recover_profile(const HChar* path)
{
   static Records records;
   static Out out = {.flush = flush};
   int fd = open(path, O_RDONLY | O_CLOEXEC);
   off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
   const void* bytes = size < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
   if (bytes == MAP_FAILED)
      refuse("%s", strerror(errno));
   const HChar* fault = records_read(bytes, size, &records);
   if (fault)
      refuse("%s", fault);

   Process process;
   ULong latest_profile_ms;
   live_notes_read(records.notes, &process, &latest_profile_ms);
   follow_options(&process);
   if (records.is_cut)
      refuse("the disk had no room for all of its stacks, so its figures would be too low");
   // The counters are newer than any profile, even if the program has been idle since.
   records.ledger.clock.ms = MAX_OF(records.ledger.clock.ms, latest_profile_ms + 1);
   Subject subject = {
      RECORDER_NATIVE, &process, &records.ledger, &records.objects, .sample_bytes = records.sample_bytes};
   Examination* examination = examination_open(&subject);
   examination_write_profile(examination, &out, (Ending){ENDING_UNFINISHED});
   flush(&out);
   examination_close(examination);
   image_symbols_rest();
}
