// SPDX-License-Identifier: GPL-2.0-or-later
// Turns code addresses into frames with names, inlined functions included.

#pragma once

#include "core/accounts/sites.h"

#include "pub_tool_debuginfo.h"

// The strings are interned, and NULL where unknown.
typedef struct {
   Addr ip;
   const HChar* function;
   const HChar* file; // with its directory
   const HChar* object;
   UInt line;
   UInt epoch;
   UShort level; // among the frames of one address, from the innermost
   Bool is_inlined;
} Frame;

typedef UInt FrameId;
typedef VECTOR(FrameId) FrameIds;
typedef VECTOR(Frame) Frames;

// By id: every frame that has been resolved so far.
extern Frames all_frames;

// The frames of one address have consecutive ids, and the last is the one that is not inlined.
FrameId symbols_resolve(UInt epoch, Addr ip);

// Appends a stack's frames, innermost first and without what lies below main.
void symbols_append_stack(FrameIds* frames, UInt epoch, const Addr* ips, UInt n_ips);

// Sets `frames` to the site's stack as the heap profile shows it: after --alloc-fn and within --depth.
// True if outer frames are missing.
Bool symbols_site_frames(const Site* site, FrameIds* frames);

// The same for the massif and xtree files, by massif's rule for --alloc-fn. A cut stack ends with the mark.
void symbols_massif_frames(const Site* site, UInt max_depth, FrameIds* frames);

// A frame with no address, which stands for the missing outer frames in formats that have no field for that.
FrameId symbols_cut_mark(void);

// Whether the stack has frames to show beyond its first `n_ips` addresses.
Bool symbols_site_goes_beyond(const Site* site, UInt n_ips);

Bool symbols_site_is_ignored(const Site* site);

// The frame as Valgrind prints it, such as "0x10916E: main (app.c:12)". Lasts until the next call.
const HChar* symbols_describe(FrameId id);

void symbols_note_loaded(const DebugInfo* object);
