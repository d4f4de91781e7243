// SPDX-License-Identifier: GPL-2.0-or-later
// The log's section on the sites whose memory goes unused.

#pragma once

void use_log_print(void);
