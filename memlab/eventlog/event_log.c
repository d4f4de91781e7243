// SPDX-License-Identifier: GPL-2.0-or-later
// This feature's options and its place in a run.

#include "feature.h"

const Feature event_log_feature = {0};
