// SPDX-License-Identifier: GPL-2.0-or-later
// Adds a test to each load and store, which calls for help only on a page that has not been touched.

#pragma once

#include "platform/cpu.h"

IRSB* access_checks_add(const IRSB* original);
