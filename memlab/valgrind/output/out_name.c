// SPDX-License-Identifier: GPL-2.0-or-later
// The file names that options give, with their %p, %n and %q{VAR}.

#include "output/out_name.h"

#include "files/handover.h"
#include "files/run_paths.h"
#include "platform/system.h"
#include "common/options/option_table.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_options.h"

typedef VECTOR(HChar) Pattern;

typedef struct {
   const OutputOption* output;
   HChar* first_path; // as it was checked, if the user named it
   Claim claim;
} RunFile;

static VECTOR(RunFile) run_files;

static UInt count_uses(const HChar* pattern, HChar letter)
{
   UInt count = 0;
   for (const HChar* at = pattern; (at = VG_(strchr)(at, '%')) && at[1]; at += 2)
      count += at[1] == letter;
   return count;
}

Bool out_name_uses(const OutputOption* output, HChar letter)
{
   return count_uses(output->pattern, letter) > 0;
}

static void push_text(Pattern* pattern, const HChar* text, Bool is_literal)
{
   for (; *text; text++) {
      if (*text == '%' && is_literal)
         vector_push(pattern, '%');
      vector_push(pattern, *text);
   }
}

// Valgrind reads %q{VAR} from the program's own environment, and exits if the variable is gone by then, as
// it is in a server that has set its title. The pattern must be one that Valgrind has accepted.
static HChar* with_variables_expanded(const HChar* pattern)
{
   Pattern result = {0};
   for (const HChar* at = pattern; *at; at++) {
      if (at[0] != '%' || at[1] != 'q') {
         if (*at == '%')
            vector_push(&result, *at++);
         vector_push(&result, *at);
         continue;
      }
      HChar* name = VG_(strdup)("memlab.path", at + VG_(strlen)("%q{"));
      name[VG_(strcspn)(name, "}")] = '\0';
      // Only after exec can it be unset.
      const HChar* value = VG_(getenv)(name);
      // Valgrind refuses a pattern that is empty or starts with a tilde.
      if (value && result.count == 0 && (value[0] == '~' || (!value[0] && !VG_(strchr)(at, '}')[1])))
         push_text(&result, "./", True);
      push_text(&result, value ? value : "%p", value != NULL);
      VG_(free)(name);
      at = VG_(strchr)(at, '}');
   }
   vector_push(&result, '\0');
   return result.items;
}

// A relative name is meant from where the run started, wherever the program has gone since.
static HChar* made_absolute(const HChar* pattern)
{
   Pattern result = {0};
   if (pattern[0] != '/' && handover_directory()) {
      push_text(&result, handover_directory(), True);
      if (result.count > 1)
         vector_push(&result, '/');
   }
   push_text(&result, pattern, False);
   vector_push(&result, '\0');
   return result.items;
}

// Valgrind's %n starts from 1 in each program.
static void number_on_after_exec(void)
{
   static Bool is_done;
   for (UInt i = 0; !is_done && i < handover.sequence_numbers; i++)
      VG_(free)(VG_(expand_file_name)(HANDOVER_OPTION, "/%n"));
   is_done = True;
}

// Gives NULL if the name is relative to a folder that is gone, for which Valgrind would exit.
static HChar* expand(const OutputOption* output)
{
   HChar* pattern = made_absolute(output->pattern);
   HChar* path = NULL;
   if (pattern[0] == '/') {
      number_on_after_exec();
      handover.sequence_numbers += count_uses(pattern, 'n');
      path = VG_(expand_file_name)(output->option, pattern);
   }
   VG_(free)(pattern);
   return path;
}

// Gives the path that it tried.
static HChar* refuse_if_unwritable(const OutputOption* output)
{
   // Expanding %n would use up a number.
   HChar* pattern = VG_(strdup)("memlab.path", output->pattern);
   for (HChar* at = pattern; (at = VG_(strchr)(at, '%')) && at[1]; at += 2)
      if (at[1] == 'n')
         at[1] = 'p';
   HChar* path = VG_(expand_file_name)(output->option, pattern);
   VG_(free)(pattern);
   UWord error = out_try_path(path);
   if (error)
      option_refuse(output->option, "Cannot write '%s': %s", path, system_error_text(error));
   vector_for_each (other, &run_files)
      if (other->first_path && VG_STREQ(other->first_path, path) && !out_name_uses(output, 'n') &&
         !out_is_stream(path))
         option_refuse(output->option, "'%s' is also the file of %s", path, other->output->option);
   return path;
}

static const HChar* path_of(RunFile* file)
{
   HChar* plain = file->claim.path ? NULL : expand(file->output);
   if (plain && out_is_stream(plain)) {
      file->claim = (Claim){plain, -1};
   } else if (plain) {
      UInt* choice = &handover.name_choices[file - run_files.items];
      file->claim = claim_name(plain, out_name_uses(file->output, 'p'), choice);
      if (*choice > 1 && !handover.is_child && !handover.is_after_exec)
         VG_(umsg)("Warning: '%s' is another process's, so this one writes '%s'\n", plain,
            VG_(basename)(file->claim.path));
      VG_(free)(plain);
   }
   return file->claim.path;
}

void out_check(OutputOption* output)
{
   // After exec the run is under way, and a refusal would fail a step of it that has other rights or
   // variables.
   Bool is_checked = output->named_by_user && !handover.is_after_exec;
   tl_assert(run_files.count < MAX_RUN_FILES);
   RunFile file = {output, is_checked ? refuse_if_unwritable(output) : NULL};
   vector_push(&run_files, file);
   HChar* pattern = with_variables_expanded(output->pattern);
   output->pattern = made_absolute(pattern);
   VG_(free)(pattern);
   run_paths_add(output->pattern);
   const HChar* path = path_of(&run_files.items[run_files.count - 1]);
   if (path)
      out_keep_descriptor(path);
}

const HChar* out_path(const OutputOption* output)
{
   vector_for_each (file, &run_files)
      if (file->output == output)
         return path_of(file);
   return NULL;
}

OutFile* out_open_suffixed(const OutputOption* output, const HChar* suffix)
{
   const HChar* own = out_path(output);
   HChar* path = own ? VG_(strdup)("memlab.path", own) : expand(output);
   if (!path) {
      out_report_failure(output->pattern, "the working directory is gone");
      return NULL;
   }
   if (*suffix && !out_is_stream(path))
      path = path_append(path, "%s", suffix);
   OutFile* file = out_open_path(path);
   VG_(free)(path);
   return file;
}

static HChar exec_suffix[sizeof ".exec4294967295"];

OutFile* out_open(const OutputOption* output)
{
   // A reader of a stream expects one file in it, which is the last program's.
   if (*exec_suffix && out_path(output) && out_is_stream(out_path(output)))
      return NULL;
   return out_open_suffixed(output, exec_suffix);
}

void out_names_leave_to_next_program(void)
{
   VG_(sprintf)(exec_suffix, ".exec%u", ++handover.exec_reports);
}

void out_names_restart(void)
{
   vector_for_each (file, &run_files)
      claim_drop(&file->claim);
}
