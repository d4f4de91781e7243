## SPDX-License-Identifier: GPL-2.0-or-later

ACLOCAL_AMFLAGS = -I m4
EXTRA_DIST = autogen.sh CHANGELOG.md README.md DEVELOPERS.md docs .gitignore
CLEANFILES =

## configure probes what these name. A build among the sources has an internals.o beside them.
CONFIG_STATUS_DEPENDENCIES = $(wildcard $(top_srcdir)/memlab/valgrind/*/internals*.[ch])

## The C files in some folders of a part, as in $(call sources_in,image,model walkers).
sources_in = $(patsubst $(srcdir)/%,%,$(sort $(wildcard $(subst /./,/,$(2:%=$(srcdir)/memlab/$(1)/%/*.c)))))

include memlab/common/local.am
include memlab/valgrind/local.am
include memlab/core/local.am
include memlab/image/local.am
include memlab/native/local.am
include memlab/inspector/local.am
include memlab/analyser/local.am
include scripts/local.am
include tests/local.am
include bench/local.am

all-local: all-tool all-python
install-exec-local: install-tool install-native
install-data-local: install-python
uninstall-local: uninstall-tool uninstall-native uninstall-python
clean-local: clean-tool
distclean-local: distclean-inner-builds

## File by file, because dpkg-buildpackage leaves its work in that folder.
EXTRA_DIST += debian/changelog debian/control debian/copyright debian/rules debian/source \
   debian/memlab.docs debian/memlab.examples debian/memlab.lintian-overrides

dist-hook:
	chmod -R u+w '$(distdir)'
	find '$(distdir)' \( -name __pycache__ -o -name '.*_cache' \) -prune -exec rm -rf {} +

AM_DISTCHECK_CONFIGURE_FLAGS = PYTHON='$(PYTHON)' PKG_CONFIG_PATH='$(PKG_CONFIG_PATH)'

## The unpacked sources are read-only, so their tests use the programs and sysroots that were fetched for these.
distcheck-hook:
	$(MKDIR_P) '$(abs_top_srcdir)/.tools'
	chmod u+w '$(distdir)' && $(LN_S) '$(abs_top_srcdir)/.tools' '$(distdir)' && chmod a-w '$(distdir)'
