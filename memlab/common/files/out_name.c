// SPDX-License-Identifier: GPL-2.0-or-later
// The file names that options give, with their %p, %n and %q{VAR}.

#include "common/files/out_name.h"

#include "common/files/handover.h"
#include "common/files/program.h"
#include "common/files/run_paths.h"
#include "core/support/text.h"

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
   for (const HChar* at = pattern; (at = strchr(at, '%')) && at[1]; at += 2)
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

// Gives the place of the closing brace. `at` is that of the percent sign.
static const HChar* push_variable(Pattern* result, const OutputOption* output, const HChar* at)
{
   const HChar* end = strchr(at, '}');
   if (at[2] != '{' || !end)
      option_refuse(output->option, "%%q needs the name of a variable in braces, as in %%q{HOME}");
   HChar* name = text_copy(at + strlen("%q{"));
   name[strcspn(name, "}")] = '\0';
   const HChar* value = program_variable(name);
   if (!value && !handover.is_after_exec)
      option_refuse(output->option, "The environment variable %s is not set", name);
   push_text(result, value ? value : "%p", value != NULL);
   host_free(name);
   return end;
}

// A server that sets its title wipes its variables, so they are read only once.
static HChar* with_variables_expanded(const OutputOption* output)
{
   if (output->pattern[0] == '~')
      option_refuse(output->option, "The shell has left the ~ as it is. Write $HOME instead");
   Pattern result = {0};
   for (const HChar* at = output->pattern; *at; at++) {
      if (at[0] == '%' && at[1] == 'q') {
         at = push_variable(&result, output, at);
         continue;
      }
      if (*at == '%' && (!at[1] || !strchr("pn%", at[1])))
         option_refuse(output->option, "After %% comes p, n, q{VAR} or another %%");
      if (*at == '%')
         vector_push(&result, *at++);
      vector_push(&result, *at);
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

static HChar* absolute_pattern(const OutputOption* output)
{
   HChar* relative = with_variables_expanded(output);
   HChar* pattern = made_absolute(relative);
   host_free(relative);
   return pattern;
}

// `last_number` is the one that a %n got last. Gives NULL if the name is relative to a folder that is gone.
static HChar* expand_counting(const OutputOption* output, UInt* last_number)
{
   HChar* pattern = absolute_pattern(output);
   Pattern path = {0};
   for (const HChar* at = pattern; *pattern == '/' && *at; at++) {
      HChar text[16] = {*at};
      if (*at == '%' && *++at != '%')
         text_format(text, sizeof text, "%u", *at == 'p' ? (UInt)program_pid() : ++*last_number);
      push_text(&path, text, False);
   }
   host_free(pattern);
   if (path.count > 0)
      vector_push(&path, '\0');
   return path.items;
}

static HChar* expand(const OutputOption* output)
{
   return expand_counting(output, &handover.sequence_numbers);
}

void out_hide_earlier(const OutputOption* output)
{
   Bool is_fixed = *output->pattern && !out_name_uses(output, 'p') && !out_name_uses(output, 'n');
   HChar* path = is_fixed ? expand(output) : NULL;
   if (path)
      claim_hide_earlier_profile(path);
   host_free(path);
}

// Gives the path that it tried.
static HChar* refuse_if_unwritable(const OutputOption* output)
{
   UInt unused_number = 0;
   HChar* path = expand_counting(output, &unused_number);
   if (!path)
      option_refuse(output->option, "The working directory is gone, so the path must be absolute");
   UWord error = out_try_path(path);
   if (error)
      option_refuse(output->option, "Cannot write '%s': %s", path, kernel_error_text(error));
   vector_for_each (other, &run_files)
      if (other->first_path && text_equals(other->first_path, path) && !out_name_uses(output, 'n') &&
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
         host_log("Warning: '%s' is another process's, so this one writes '%s'\n", plain,
            path_name(file->claim.path));
      host_free(plain);
   }
   return file->claim.path;
}

void out_check(OutputOption* output)
{
   // After exec the run is under way, and a refusal would fail a step of it that has other rights or
   // variables.
   Bool is_checked = output->named_by_user && !handover.is_after_exec;
   ASSERT(run_files.count < MAX_RUN_FILES);
   RunFile file = {output, is_checked ? refuse_if_unwritable(output) : NULL};
   vector_push(&run_files, file);
   output->pattern = absolute_pattern(output);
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
   HChar* path = own ? text_copy(own) : expand(output);
   if (!path) {
      out_report_failure(output->pattern, "the working directory is gone");
      return NULL;
   }
   if (*suffix && !out_is_stream(path))
      path = path_append(path, "%s", suffix);
   OutFile* file = out_open_path(path);
   host_free(path);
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

void out_names_take_back(void)
{
   handover.exec_reports -= *exec_suffix != '\0';
   *exec_suffix = '\0';
}

void out_names_leave_to_next_program(void)
{
   text_format(exec_suffix, sizeof exec_suffix, ".exec%u", ++handover.exec_reports);
}

void out_names_visit_descriptors(DescriptorVisitor visit, void* context)
{
   vector_for_each (file, &run_files)
      if (file->claim.path)
         visit(&file->claim.folder, context);
}

void out_names_restart(void)
{
   *exec_suffix = '\0';
   vector_for_each (file, &run_files)
      claim_drop(&file->claim);
}
