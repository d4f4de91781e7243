// SPDX-License-Identifier: GPL-2.0-or-later
// Spells a route as one would type it into a debugger, such as "app.store->by_name[*].second".

#pragma once

#include "core/holders/routes.h"

// NULL if the last step has no name, or if the path is too long to show.
const HChar* path_of(const Routes* routes, const Route* route);

// The steps from an earlier route on, without the "->" or "." at their start.
const HChar* path_between(const Routes* routes, RouteId earlier, const Route* route);
