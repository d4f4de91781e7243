// SPDX-License-Identifier: GPL-2.0-or-later
// Stands in for the calls by which a program gives up rights.

#pragma once

// A namespace of pids is the child's own from then on, so it can have a companion.
void rights_in_forked_child(void);
