// SPDX-License-Identifier: GPL-2.0-or-later
// What every step of one analysis of holders works from.

#pragma once

#include "core/holders/owners.h"
#include "core/leaks/leak_search.h"

typedef struct {
   const LeakSearch* search;
   const View* view; // the search's
   Symbols* symbols; // the view's
   const Owners* owners;
   struct Origins* origins;
   WordMap class_by_word; // classes.c's cache. It is not kept, since the program may unload a library
} Study;
