# SPDX-License-Identifier: GPL-2.0-or-later
# Builds the programs that the manual profiles. Without optimisation, so that every function shows.

PROGRAMS = editor engine inventory leak_scope mailbox server shop
CPPFLAGS = -I../memlab
CFLAGS = -g
CXXFLAGS = -g

all: $(PROGRAMS)

clean:
	rm -f $(PROGRAMS)

.PHONY: all clean
