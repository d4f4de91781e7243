// SPDX-License-Identifier: GPL-2.0-or-later
// Finds and reads spec files. One that cannot be read is refused.

#pragma once

#include "watch/spec_text.h"

// `option` is "--track-spec=PATH". It must last.
SpecText spec_file_of_user(const HChar* option);

// One of those that come with the tool, such as "vulkan".
SpecText spec_file_shipped(const HChar* name);
