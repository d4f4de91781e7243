#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs memlab from the bundle's folder. Valgrind's own launcher would need a C library as new as its builder's.
#
# Usage: valgrind [OPTION...] PROGRAM [ARGUMENT...]
# MEMLAB_EMULATOR, such as "qemu-aarch64 -L SYSROOT", runs a bundle that is for another CPU.

refuse() {
   echo "valgrind: $*" >&2
   exit 1
}

VALGRIND_LAUNCHER=$(readlink -f "$0")
VALGRIND_LIB=${VALGRIND_LAUNCHER%/*}/lib
export VALGRIND_LAUNCHER VALGRIND_LIB

case $VALGRIND_LIB in
*[\ :]*) refuse "Valgrind cannot load its library from a path with a space or a colon: $VALGRIND_LIB" ;;
esac

for word; do
   case $word in
   --tool=memlab) ;;
   --tool=*) refuse "this bundle has only --tool=memlab" ;;
   -- | [!-]*) break ;;
   esac
done

# shellcheck disable=SC2086 # the emulator comes with its options
exec ${MEMLAB_EMULATOR:-} "$VALGRIND_LIB"/memlab-*-linux --tool=memlab "$@"
