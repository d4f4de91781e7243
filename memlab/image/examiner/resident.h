// SPDX-License-Identifier: GPL-2.0-or-later
// What of an image was in memory, by site and by use.

#pragma once

#include "image/examiner/image_view.h"

// Adds to the site's entry the bytes of each block that lie in resident pages.
void resident_count_by_site(const ImageView* view, ULong* by_site);

// Writes the profile's field "rss".
void resident_write_rss(Json* json, const ImageView* view);
