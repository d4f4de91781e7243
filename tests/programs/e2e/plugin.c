// SPDX-License-Identifier: GPL-2.0-or-later
// A library built twice, with the same code addresses and different frame sizes.
// lint-flags: -DENTRY=entry -DFRAME_BYTES=200 -DBLOCK_BYTES=201

#include "testing.h"

void ENTRY(void)
{
   char room[FRAME_BYTES];
   USE(room);
   USE(malloc(BLOCK_BYTES)); // line: plugin
}
