// SPDX-License-Identifier: GPL-2.0-or-later
// The file of --xml=yes.

#pragma once

#include "common/files/out_name.h"

extern const Option xml_options[];

// Before the program starts. As in memcheck, XML brings a full leak check with it.
void xml_file_check(void);

// NULL if none is wanted.
OutFile* xml_file_open(void);
