## SPDX-License-Identifier: GPL-2.0-or-later

ACLOCAL_AMFLAGS = -I m4
EXTRA_DIST = autogen.sh README.md docs
CLEANFILES =

include memlab/local.am
include memlab/callgraph/local.am
include memlab/watch/local.am
include memlab/residency/local.am
include memlab/eventlog/local.am
include memlab/holders/local.am
include memlab/checkpoints/local.am
include scripts/local.am
include tests/local.am
include bench/local.am

all-local: all-tool all-python
install-exec-local: install-tool
install-data-local: install-python
uninstall-local: uninstall-tool uninstall-python
clean-local: clean-tool

dist-hook:
	find '$(distdir)' -name __pycache__ -prune -exec rm -rf {} +
