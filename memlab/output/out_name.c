// SPDX-License-Identifier: GPL-2.0-or-later
// The file names that options give, with their %p, %n and %q{VAR}.

#include "output/out_name.h"

#include "output/files_written.h"
#include "platform/system.h"
#include "support/option_table.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_options.h"

enum { SUFFIX_SIZE = 32 };

typedef VECTOR(HChar) Pattern;

static UInt count_uses(const OutputOption* output, HChar letter)
{
   UInt count = 0;
   for (const HChar* at = output->pattern; (at = VG_(strchr)(at, '%')) && at[1]; at += 2)
      count += at[1] == letter;
   return count;
}

Bool out_name_uses(const OutputOption* output, HChar letter)
{
   return count_uses(output, letter) > 0;
}

Bool out_name_is_parents(const OutputOption* output)
{
   return files_written.is_child && !out_name_uses(output, 'p');
}

static void push_text(Pattern* pattern, const HChar* text, Bool is_literal)
{
   for (; *text; text++) {
      if (*text == '%' && is_literal)
         vector_push(pattern, '%');
      vector_push(pattern, *text);
   }
}

// The core reads %q{VAR} from the program's own environment, and exits if the variable is gone by then, as
// it is in a server that has set its title. The pattern must be one that the core has accepted.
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
      // The core refuses a pattern that is empty or starts with a tilde.
      if (value && result.count == 0 && (value[0] == '~' || (!value[0] && !VG_(strchr)(at, '}')[1])))
         push_text(&result, "./", True);
      push_text(&result, value ? value : "%p", value != NULL);
      VG_(free)(name);
      at = VG_(strchr)(at, '}');
   }
   vector_push(&result, '\0');
   return result.items;
}

void out_check(OutputOption* output)
{
   static VECTOR(OutputOption) checked;
   if (!output->named_by_user)
      return;
   // The run is under way, and a refusal would fail a step of it that has another directory or environment.
   if (files_written.is_after_exec) {
      output->pattern = with_variables_expanded(output->pattern);
      return;
   }
   // Expanding %n would use up a number.
   HChar* pattern = VG_(strdup)("memlab.path", output->pattern);
   for (HChar* at = pattern; (at = VG_(strchr)(at, '%')) && at[1]; at += 2)
      if (at[1] == 'n')
         at[1] = 'p';
   HChar* path = VG_(expand_file_name)(output->option, pattern);
   output->pattern = with_variables_expanded(output->pattern);
   UWord error = out_try_path(path);
   if (error)
      option_refuse(output->option, "Cannot write '%s': %s", path, system_error_text(error));
   vector_for_each (other, &checked)
      if (VG_(strcmp)(other->pattern, path) == 0 && !out_name_uses(output, 'n') && !out_is_stream(path))
         option_refuse(output->option, "'%s' is also the file of %s", path, other->option);
   vector_push(&checked, (OutputOption){output->option, path});
   VG_(free)(pattern);
}

// The core's %n starts from 1 in each program.
static void number_on_after_exec(void)
{
   static Bool is_done;
   for (UInt i = 0; !is_done && i < files_written.sequence_numbers; i++)
      VG_(free)(VG_(expand_file_name)(FILES_WRITTEN_OPTION, "/%n"));
   is_done = True;
}

HChar* out_expand(const OutputOption* output)
{
   // The core would exit.
   if (!VG_(get_startup_wd)() && output->pattern[0] != '/') {
      VG_(umsg)("Warning: cannot write '%s': the working directory is gone\n", output->pattern);
      return NULL;
   }
   number_on_after_exec();
   files_written.sequence_numbers += count_uses(output, 'n');
   return VG_(expand_file_name)(output->option, output->pattern);
}

HChar* out_name_append(HChar* path, const HChar* format, ...)
{
   SizeT length = VG_(strlen)(path);
   path = VG_(realloc)("memlab.path", path, length + SUFFIX_SIZE);
   va_list arguments;
   va_start(arguments, format);
   VG_(vsnprintf)(path + length, SUFFIX_SIZE, format, arguments);
   va_end(arguments);
   return path;
}

OutFile* out_open(const OutputOption* output)
{
   HChar* path = out_expand(output);
   OutFile* file = path ? out_open_path(path) : NULL;
   VG_(free)(path);
   return file;
}
