// SPDX-License-Identifier: GPL-2.0-or-later
// The file of --xml=yes.

#include "native/snapshots/xml_file.h"

#include "common/options/options.h"

static Bool is_wanted;
static OutputOption output;

const Option xml_options[] = {
   {"--xml", OPTION_FLAG, &is_wanted, "no", "write the loss records in memcheck's XML too?"},
   {"--xml-file", OPTION_OUTPUT, &output, NULL, "that file"},
   {0},
};

void xml_file_check(void)
{
   if (!is_wanted)
      return;
   if (!output.pattern)
      option_refuse("--xml=yes", "it needs --xml-file");
   options.leak_check = MAX_OF(options.leak_check, LEAK_CHECK_YES);
   out_check(&output);
}

OutFile* xml_file_open(void)
{
   return is_wanted ? out_open(&output) : NULL;
}
