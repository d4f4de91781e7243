// SPDX-License-Identifier: GPL-2.0-or-later
// Makes translated code mark the memory that it reads and writes.

#pragma once

#include "platform/cpu.h"

#include "libvex_ir.h"

IRSB* access_marks_add(const IRSB* original, Addr start);
