// SPDX-License-Identifier: GPL-2.0-or-later
// What the examiner needs of the open symbols, beyond what the core does.

#pragma once

#include "core/accounts/sites.h"
#include "image/symbols/loaded_objects.h"

// The epoch of the image itself.
#define PRESENT_EPOCH (~0U)

// In this epoch, addresses come from image_symbols_describing_address.
#define DESCRIBING_EPOCH (~1U)

const ImageObjects* image_symbols_objects(void);

// NULL if the image has none.
const ImageObject* image_symbols_executable(void);

// Asks for the names of many addresses at once. One by one, waking the analyser takes most of the time.
void image_symbols_resolve_sites(const SiteList* sites);

// From now on the callee's own frame has its name, whichever alias the hook's symbol has.
void image_symbols_name_callee(const Callee* callee);

// Stands for a frame that is no code, and has the text as its function.
Addr image_symbols_describing_address(const HChar* text);

// The name that a suppression entry has for the frame's function, or NULL.
const HChar* image_symbols_mangled_name(FrameId frame);
