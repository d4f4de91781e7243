# SPDX-License-Identifier: GPL-2.0-or-later
# Set-up steps shared by quickstart, test and lint, which source this file.
# shellcheck shell=bash

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$(realpath -m "${MEMLAB_BUILD:-$ROOT/build}")
TOOLS=$(realpath -m "$ROOT/.tools")
# Pinned, because each release of ruff may format differently.
PYTHON_TOOLS=(ruff==0.16.9 gprof2dot==2024.6.6)
# The distribution's modules belong to its own interpreter, which need not be first on PATH.
if [ -z "${PYTHON:-}" ]; then
   PYTHON=python3
   [ ! -x /usr/bin/python3 ] || PYTHON=/usr/bin/python3
fi

say() {
   printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
   say "$@"
   exit 1
}

as_root() {
   if [ "$(id -u)" = 0 ]; then
      "$@"
   else
      sudo "$@"
   fi
}

# install_packages NAME...: installs those that are missing, and says so first.
install_packages() {
   if ! command -v apt-get >/dev/null; then
      say "this system has no apt-get; going on in the hope that it has its own versions of: $*"
      return
   fi
   local package missing=()
   for package; do
      [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
         missing+=("$package")
   done
   [ ${#missing[@]} -gt 0 ] || return 0
   say "installing with apt-get: ${missing[*]}"
   [ "$(id -u)" = 0 ] || command -v sudo >/dev/null ||
      die "there is no sudo. As root, run: apt-get install ${missing[*]}"
   as_root apt-get update -qq </dev/null >&2 || say "apt-get update failed; trying the lists that are here"
   as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
      -o DPkg::Lock::Timeout=300 "${missing[@]}" </dev/null >&2 || die "could not install: ${missing[*]}"
}

# install_listed FILE...: the same for files with one package a line. GCC in a name stands for gcc's major version.
install_listed() {
   local packages version
   mapfile -t packages < <(awk '{ sub(/#.*/, "") } NF { print $1 }' "$@" | sort -u)
   if [[ ${packages[*]} == *GCC* ]]; then
      install_packages gcc
      version=$(gcc -dumpversion)
      packages=("${packages[@]/GCC/${version%%.*}}")
   fi
   install_packages "${packages[@]}"
}

# Debian has neither ruff nor gprof2dot. They go into .tools/bin, outside the system's folders.
install_python_tools() {
   # The stamp names the folder because the installed scripts hold its absolute path.
   local stamp="$TOOLS ${PYTHON_TOOLS[*]}" home=$TOOLS/python tool
   [ "$(cat "$TOOLS/installed" 2>/dev/null)" != "$stamp" ] || return 0
   rm -rf "$home"
   mkdir -p "$TOOLS/bin"
   if command -v micromamba >/dev/null; then
      say "installing from conda-forge into $TOOLS: ${PYTHON_TOOLS[*]}"
      quietly micromamba create -y -p "$home" -c conda-forge "${PYTHON_TOOLS[@]}"
   else
      install_packages python3-venv
      say "installing from PyPI into $TOOLS: ${PYTHON_TOOLS[*]}"
      quietly "$PYTHON" -m venv "$home"
      quietly "$home/bin/pip" install "${PYTHON_TOOLS[@]}"
   fi
   for tool in "${PYTHON_TOOLS[@]%%=*}"; do
      ln -sf "$home/bin/$tool" "$TOOLS/bin/$tool"
   done
   echo "$stamp" >"$TOOLS/installed"
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
   local output
   output=$("$@" 2>&1 </dev/null) || {
      printf '%s\n' "$output" >&2
      die "failed: $*"
   }
}

# Also after a pull, since the old configure may look for sources that have moved.
generate_configure() {
   if [[ ! -x $ROOT/configure || $ROOT/configure.ac -nt $ROOT/configure ]]; then
      (cd "$ROOT" && quietly ./autogen.sh)
   fi
}

# configure_build [OPTION...]: configures a new build folder, or an old one again if options are given.
configure_build() {
   [[ $BUILD != *[[:space:]]* ]] ||
      die "Valgrind cannot load a tool from a path with a space ($BUILD). Set MEMLAB_BUILD to another folder."
   generate_configure
   if [ $# -gt 0 ] || [ ! -f "$BUILD/Makefile" ]; then
      mkdir -p "$BUILD"
      (cd "$BUILD" && quietly "$(realpath --relative-to=. "$ROOT")/configure" PYTHON="$PYTHON" "$@")
   fi
}

build_memlab() {
   say "building in $BUILD"
   configure_build "$@"
   quietly make -C "$BUILD" -j"$(nproc)"
}
