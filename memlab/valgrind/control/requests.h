// SPDX-License-Identifier: GPL-2.0-or-later
// Valgrind's and memcheck's client requests.

#pragma once

#include "platform/host.h"

Bool requests_handle(ThreadId tid, UWord* arguments, UWord* result);
