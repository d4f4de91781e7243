// SPDX-License-Identifier: GPL-2.0-or-later
// The one way to write a file: buffered, and under its final name only once it is whole.

#include "output/out_file.h"

#include "core/support/vector.h"
#include "files/deputy.h"
#include "files/file_list.h"
#include "files/run_paths.h"
#include "platform/kernel.h"
#include "platform/system.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"

enum { BROKEN_PIPE = 32, MAX_DRAFT_NAMES = 100 };

typedef struct {
   const HChar* path;
   Int fd;
} KeptDescriptor;

static VECTOR(KeptDescriptor) kept_descriptors;
static HChar last_failure[PATH_CAPACITY];

static Int kept_descriptor(const HChar* path)
{
   vector_for_each (kept, &kept_descriptors)
      if (VG_STREQ(kept->path, path))
         return kept->fd;
   return NO_DESCRIPTOR;
}

Bool out_is_stream(const HChar* path)
{
   return kept_descriptor(path) >= 0 || file_kind(path) == FILE_IS_STREAM;
}

void out_keep_descriptor(const HChar* path)
{
   HChar* target = file_follow_links(path, False);
   if (file_names_a_descriptor(target) && kept_descriptor(path) < 0)
      vector_push(&kept_descriptors,
         (KeptDescriptor){VG_(strdup)("memlab.path", path),
            descriptor_hide(file_do(FILE_BEGIN, path, NULL, (DraftName){0}).fd)});
   VG_(free)(target);
}

static void flush(Out* out)
{
   out_flush((OutFile*)out);
}

OutFile* out_adopt(Int fd, const HChar* name)
{
   OutFile* file = VG_(malloc)("memlab.out_file", sizeof(OutFile));
   file->out.n_buffered = file->error = 0;
   file->out.flush = flush;
   file->fd = fd;
   file->path = VG_(strdup)("memlab.path", name);
   file->is_draft = False;
   return file;
}

static void delete_file(OutFile* file)
{
   VG_(free)(file->path);
   VG_(free)(file);
}

// The file's `error` tells whether that worked.
static OutFile* begin(FileAction action, const HChar* path)
{
   static UInt n_drafts;
   Int kept = kept_descriptor(path);
   OutFile* file = out_adopt(kept >= 0 ? (Int)KERNEL(dup, kept) : NO_DESCRIPTOR, path);
   file->error = file->fd >= 0 ? 0 : VKI_EEXIST;
   for (UInt i = 0; i < MAX_DRAFT_NAMES && file->error == VKI_EEXIST; i++) {
      file->draft = (DraftName){VG_(getpid)(), n_drafts++};
      FileOutcome outcome = file_do(action, path, NULL, file->draft);
      file->fd = outcome.fd;
      file->error = outcome.error;
      file->is_draft = action == FILE_BEGIN && outcome.kind != FILE_IS_STREAM;
   }
   return file;
}

static UWord try_draft(const HChar* path)
{
   OutFile* file = begin(FILE_BEGIN, path);
   UWord error = file->error;
   descriptor_close(&file->fd);
   if (!error && file->is_draft)
      file_do(FILE_ABANDON, path, NULL, file->draft);
   delete_file(file);
   return error;
}

// Opening a pipe to try it would wake its reader, so that is only asked about.
UWord out_try_path(const HChar* path)
{
   struct vg_stat status;
   UWord error = sr_Err(VG_(stat)(path, &status));
   if (!error)
      error = VKI_S_ISDIR(status.mode) ? VKI_EISDIR : system_write_access(path);
   if (out_is_stream(path) || (error && error != VKI_ENOENT))
      return error;
   return try_draft(path);
}

void out_report_failure(const HChar* path, const HChar* cause)
{
   VG_(snprintf)(last_failure, sizeof last_failure, "cannot write '%s': %s", path, cause);
   VG_(umsg)("Warning: cannot write '%s': %s\n", path, cause);
   if (run_paths_include(path))
      file_list_note(FILE_FAILED, path);
}

const HChar* out_last_failure(void)
{
   return last_failure;
}

static OutFile* unless_failed(OutFile* file)
{
   if (!file->error)
      return file;
   out_report_failure(file->path, system_error_text(file->error));
   delete_file(file);
   return NULL;
}

OutFile* out_open_path(const HChar* path)
{
   return unless_failed(begin(FILE_BEGIN, path));
}

OutFile* out_open_growing(const HChar* path)
{
   OutFile* file = begin(FILE_BEGIN_GROWING, path);
   file->fd = descriptor_hide(file->fd);
   if (!file->error && file->fd < 0)
      file->error = -file->fd;
   return unless_failed(file);
}

void out_flush(OutFile* file)
{
   for (UInt done = 0; done < file->out.n_buffered && !file->error;) {
      Int written = VG_(write)(file->fd, file->out.buffer + done, (Int)(file->out.n_buffered - done));
      if (written > 0)
         done += written;
      else if (written != -VKI_EINTR)
         file->error = written ? -written : VKI_EIO;
      // The kernel sends a signal with these errors, and the program must not die of our file.
      if (written == -BROKEN_PIPE || written == -VKI_EFBIG)
         system_drop_pending_signal(written == -BROKEN_PIPE ? VKI_SIGPIPE : VKI_SIGXFSZ);
   }
   file->out.n_buffered = 0;
}

HChar* out_close(OutFile* file)
{
   out_flush(file);
   // A network file system may report a full disk only now.
   UWord error = system_close(file->fd);
   file->error = file->error ? file->error : error;
   if (file->is_draft) {
      error = file_do(file->error ? FILE_ABANDON : FILE_FINISH, file->path, NULL, file->draft).error;
      file->error = file->error ? file->error : error;
   }
   if (!unless_failed(file))
      return NULL;
   HChar* path = file->path;
   VG_(free)(file);
   file_list_note(FILE_WRITTEN, path);
   return path;
}
