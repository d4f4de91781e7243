// SPDX-License-Identifier: GPL-2.0-or-later
// Gives impossible numbers to the system calls that a CPU lacks, so that one switch serves all.

#pragma once

#include <asm/unistd.h>

#ifdef __aarch64__
#define __NR_poll (-2)
#define __NR_epoll_wait (-3)
#define __NR_pause (-4)
#define __NR_select (-5)
#endif

#ifdef __arm__
#define __NR_select __NR__newselect
#else
#define __NR_send (-6)
#define __NR_recv (-7)
#define __NR_sendfile64 (-8)
#define __NR_futex_time64 (-9)
#define __NR_clock_nanosleep_time64 (-10)
#define __NR_ppoll_time64 (-11)
#define __NR_pselect6_time64 (-12)
#define __NR_rt_sigtimedwait_time64 (-13)
#define __NR_semtimedop_time64 (-14)
#define __NR_recvmmsg_time64 (-15)
#endif

// Headers before Linux 5.11 lack it.
#ifndef __NR_epoll_pwait2
#define __NR_epoll_pwait2 441
#endif
