#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Generates the configure script in a checkout. A release tarball has it already.
set -eu
cd "$(dirname "$0")"

for program in autoconf automake; do
   if ! command -v "$program" >/dev/null; then
      echo "autogen.sh: $program is missing. Install the package '$program'." >&2
      exit 1
   fi
done
autoreconf --install
