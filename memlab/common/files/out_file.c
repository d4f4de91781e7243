// SPDX-License-Identifier: GPL-2.0-or-later
// The one way to write a file: buffered, and under its final name only once it is whole.

#include "common/files/out_file.h"

#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/stat.h>

#include "common/files/deputy.h"
#include "common/files/file_list.h"
#include "common/files/program.h"
#include "common/files/run_paths.h"
#include "common/system/calls.h"
#include "core/support/text.h"

enum { MAX_DRAFT_NAMES = 100 };

typedef struct {
   const HChar* path;
   Int fd;
} KeptDescriptor;

static VECTOR(KeptDescriptor) kept_descriptors;
static HChar last_failure[PATH_CAPACITY];

static Int kept_descriptor(const HChar* path)
{
   vector_for_each (kept, &kept_descriptors)
      if (text_equals(kept->path, path))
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
         (KeptDescriptor){
            text_copy(path), descriptor_hide(file_do(FILE_BEGIN, path, NULL, (DraftName){0}).fd)});
   host_free(target);
}

void out_visit_kept_descriptors(DescriptorVisitor visit, void* context)
{
   vector_for_each (kept, &kept_descriptors)
      visit(&kept->fd, context);
}

static void flush(Out* out)
{
   out_flush((OutFile*)out);
}

OutFile* out_adopt(Int fd, const HChar* name)
{
   OutFile* file = host_alloc(sizeof(OutFile));
   file->out.n_buffered = file->error = 0;
   file->out.flush = flush;
   file->fd = fd;
   file->path = text_copy(name);
   file->is_draft = False;
   return file;
}

static void delete_file(OutFile* file)
{
   host_free(file->path);
   host_free(file);
}

// The file's `error` tells whether that worked.
static OutFile* begin(FileAction action, const HChar* path)
{
   static UInt n_drafts;
   Int kept = kept_descriptor(path);
   OutFile* file = out_adopt(kept >= 0 ? (Int)SYSTEM_CALL(dup, kept) : NO_DESCRIPTOR, path);
   file->error = file->fd >= 0 ? 0 : EEXIST;
   for (UInt i = 0; i < MAX_DRAFT_NAMES && file->error == EEXIST; i++) {
      file->draft = (DraftName){program_pid(), n_drafts++};
      FileOutcome outcome = file_do(action, path, NULL, file->draft);
      file->fd = outcome.fd;
      file->error = outcome.error;
      file->is_draft = action == FILE_BEGIN && !outcome.error && outcome.kind != FILE_IS_STREAM;
   }
   return file;
}

void out_abandon(OutFile* file)
{
   descriptor_close(&file->fd);
   if (file->is_draft)
      file_do(FILE_ABANDON, file->path, NULL, file->draft);
   delete_file(file);
}

static UWord try_draft(const HChar* path)
{
   OutFile* file = begin(FILE_BEGIN, path);
   UWord error = file->error;
   out_abandon(file);
   return error;
}

// Opening a pipe to try it would wake its reader, so that is only asked about.
UWord out_try_path(const HChar* path)
{
   FileStatus status = file_status(AT_FDCWD, path);
   UWord error = status.error;
   if (!error)
      error = status.type == S_IFDIR ? EISDIR : file_write_access(path);
   if (out_is_stream(path) || (error && error != ENOENT))
      return error;
   return try_draft(path);
}

Bool out_is_named_for_massif(const OutFile* file)
{
   return strstr(path_name(file->path), ".ms") != NULL;
}

void out_report_failure(const HChar* path, const HChar* cause)
{
   text_format(last_failure, sizeof last_failure, "cannot write '%s': %s", path, cause);
   host_log("Warning: cannot write '%s': %s\n", path, cause);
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
   out_report_failure(file->path, kernel_error_text(file->error));
   delete_file(file);
   return NULL;
}

OutFile* out_open_path(const HChar* path)
{
   return unless_failed(begin(FILE_BEGIN, path));
}

OutFile* out_try_open(const HChar* path)
{
   OutFile* file = begin(FILE_BEGIN, path);
   if (!file->error)
      return file;
   delete_file(file);
   return NULL;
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
   if (!file->error)
      file->error = descriptor_write(file->fd, file->out.buffer, file->out.n_buffered);
   file->out.n_buffered = 0;
}

HChar* out_close_profile(OutFile* file)
{
   Bool can_be_read_back = file->is_draft;
   HChar* path = out_close(file);
   if (path && can_be_read_back)
      file_list_note(FILE_IS_PROFILE, path);
   return path;
}

HChar* out_close(OutFile* file)
{
   out_flush(file);
   // A network file system may report a full disk only now.
   UWord error = -SYSTEM_CALL(close, file->fd);
   file->error = file->error ? file->error : error;
   if (file->is_draft) {
      error = file_do(file->error ? FILE_ABANDON : FILE_FINISH, file->path, NULL, file->draft).error;
      file->error = file->error ? file->error : error;
   }
   if (!unless_failed(file))
      return NULL;
   HChar* path = file->path;
   host_free(file);
   file_list_note(FILE_WRITTEN, path);
   return path;
}
