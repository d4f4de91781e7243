dnl SPDX-License-Identifier: GPL-2.0-or-later
dnl Finds the installed Valgrind, and works out how to build a tool against it.

AC_DEFUN([MEMLAB_FIND_VALGRIND], [
   AC_ARG_VAR([PKG_CONFIG], [the pkg-config command])
   AC_ARG_VAR([PKG_CONFIG_PATH], [more folders in which to look for valgrind.pc])
   AC_ARG_VAR([PKG_CONFIG_LIBDIR], [the only folders in which to look for valgrind.pc])
   AC_ARG_VAR([VALGRIND], [the valgrind command that belongs to that valgrind.pc])
   AC_ARG_VAR([VALGRIND_TOOL_DIR], [the folder that has Valgrind's own tools])
   AS_IF([test -z "$PKG_CONFIG"], [AC_CHECK_TOOLS([PKG_CONFIG], [pkg-config pkgconf])])
   AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing. Install the package 'pkg-config'.])])

   AC_MSG_CHECKING([for Valgrind's headers and libraries])
   AS_IF([$PKG_CONFIG --exists valgrind], [],
      [AC_MSG_ERROR([pkg-config does not know Valgrind. Install the package 'valgrind' ('valgrind-devel' on Fedora), or set PKG_CONFIG_PATH.])])
   valgrind_version=`$PKG_CONFIG --modversion valgrind`
   AC_MSG_RESULT([$valgrind_version])
   AS_IF([$PKG_CONFIG --atleast-version=3.18 valgrind], [], [AC_MSG_ERROR([memlab needs Valgrind 3.18 or later])])

   valgrind_prefix=`$PKG_CONFIG --variable=prefix valgrind`
   valgrind_libdir=`$PKG_CONFIG --variable=libdir valgrind`/valgrind
   valgrind_includedir=`$PKG_CONFIG --variable=includedir valgrind`
   valgrind_arch=`$PKG_CONFIG --variable=arch valgrind`
   valgrind_load_address=`$PKG_CONFIG --variable=valt_load_address valgrind`
   AC_SUBST([VALGRIND_PLATFORM], [`$PKG_CONFIG --variable=platform valgrind`])
   AS_CASE([$VALGRIND_PLATFORM], [amd64-linux], [], [AC_MSG_ERROR([memlab does not support $VALGRIND_PLATFORM])])
   AC_PATH_PROG([VALGRIND], [valgrind], [valgrind], [$valgrind_prefix/bin$PATH_SEPARATOR$PATH])

   dnl valgrind.pc does not name this folder.
   AC_MSG_CHECKING([for Valgrind's tools])
   for folder in "$valgrind_prefix/libexec/valgrind" "$valgrind_libdir" "$valgrind_prefix/lib/valgrind"; do
      AS_IF([test -z "$VALGRIND_TOOL_DIR" && test -f "$folder/vgpreload_core-$VALGRIND_PLATFORM.so"],
         [VALGRIND_TOOL_DIR=$folder])
   done
   AS_IF([test -f "$VALGRIND_TOOL_DIR/default.supp"], [AC_MSG_RESULT([$VALGRIND_TOOL_DIR])],
      [AC_MSG_ERROR([Valgrind's tools were not found. Install the package 'valgrind', or set VALGRIND_TOOL_DIR.])])

   AC_DEFINE_UNQUOTED([MEMCHECK_PRELOAD], ["$VALGRIND_TOOL_DIR/vgpreload_memcheck-$VALGRIND_PLATFORM.so"],
      [The library that memcheck's suppressions may name as the allocator's object.])
   valgrind_release=`echo "$valgrind_version" | awk -F. '{ print $[]1 * 100 + $[]2 }'`
   AC_DEFINE_UNQUOTED([VALGRIND_RELEASE], [$valgrind_release], [319 for Valgrind 3.19. Only for memcheck's wording.])
   AC_DEFINE_UNQUOTED([MEMLAB_CREATOR], ["memlab $PACKAGE_VERSION, Valgrind $valgrind_version"], [What wrote a file.])
])

dnl The tool is one static program with the core, and has no libc. These come after the user's own flags.
AC_DEFUN([MEMLAB_TOOL_FLAGS], [
   AC_SUBST([TOOL_CPPFLAGS], ["-isystem $valgrind_includedir -U_FORTIFY_SOURCE -DVGA_$valgrind_arch=1 -DVGO_linux=1 \
-DVGP_${valgrind_arch}_linux=1 -DVGPV_${valgrind_arch}_linux_vanilla=1"])
   AC_SUBST([TOOL_CFLAGS], ["-std=gnu11 -fno-strict-aliasing -fno-builtin -fno-stack-protector -fno-pie -fno-lto \
-fasynchronous-unwind-tables"])
   AC_SUBST([TOOL_WARNINGS], ["-Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter \
-Wno-missing-field-initializers -Werror=incompatible-pointer-types -Werror=implicit-function-declaration"])
   AC_SUBST([TOOL_LDFLAGS], ["-static -no-pie -nodefaultlibs -nostartfiles -u _start -Wl,--build-id=none \
-Wl,-Ttext-segment=$valgrind_load_address"])
   AC_SUBST([TOOL_LIBS], ["$valgrind_libdir/libcoregrind-$VALGRIND_PLATFORM.a \
$valgrind_libdir/libvex-$VALGRIND_PLATFORM.a -lgcc $valgrind_libdir/libgcc-sup-$VALGRIND_PLATFORM.a"])
   AS_IF([test -f "$valgrind_libdir/libcoregrind-$VALGRIND_PLATFORM.a"], [],
      [AC_MSG_ERROR([Valgrind's static libraries are not in $valgrind_libdir. Install the package 'valgrind' ('valgrind-tools-devel' on Fedora).])])
])

dnl MEMLAB_IF_CORE_COMPILES(WHAT, HEADER, STATEMENT, MACRO)
AC_DEFUN([MEMLAB_IF_CORE_COMPILES], [
   AC_MSG_CHECKING([whether $1])
   AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include "pub_tool_basics.h"
#include "$2"]], [[$3]])],
      [AC_MSG_RESULT([yes]); AC_DEFINE([$4], [1], [Defined if $1.])], [AC_MSG_RESULT([no])])
])

AC_DEFUN([MEMLAB_PROBE_CORE], [
   saved_CPPFLAGS=$CPPFLAGS
   CPPFLAGS="$CPPFLAGS $TOOL_CPPFLAGS"
   MEMLAB_IF_CORE_COMPILES([needs_core_errors takes a flag], [pub_tool_tooliface.h],
      [VG_(needs_core_errors)(True);], [NEEDS_CORE_ERRORS_TAKES_FLAG])
   MEMLAB_IF_CORE_COMPILES([the core has --realloc-zero-bytes-frees], [pub_tool_replacemalloc.h],
      [return VG_(clo_realloc_zero_bytes_frees);], [HAVE_REALLOC_ZERO_OPTION])
   CPPFLAGS=$saved_CPPFLAGS

   dnl Everything that memlab/platform/internals.h declares or wraps must be in the core.
   AC_CHECK_TOOL([NM], [nm], [nm])
   AC_MSG_CHECKING([for the core's internal symbols])
   $NM "$valgrind_libdir/libcoregrind-$VALGRIND_PLATFORM.a" "$valgrind_libdir/libvex-$VALGRIND_PLATFORM.a" \
      >conftest.symbols 2>/dev/null
   for name in `sed -n 's/^[[^/]]*VG_(\([[A-Za-z_]]*\)).*/\1/p' "$srcdir/memlab/platform/internals.h"`; do
      AS_IF([grep -q " [[TDBC]] vgPlain_$name\$" conftest.symbols], [],
         [AC_MSG_ERROR([this Valgrind has no VG_($name), which memlab needs])])
   done
   for name in `sed -n 's/.* __real_\([[A-Za-z_]]*\)(.*/\1/p' "$srcdir/memlab/platform/internals.c" | sort -u`; do
      AS_IF([grep -q " U $name\$" conftest.symbols], [TOOL_LDFLAGS="$TOOL_LDFLAGS -Wl,--wrap=$name"],
         [AC_MSG_ERROR([this Valgrind does not call $name in a way that memlab can wrap])])
   done
   rm -f conftest.symbols
   AC_MSG_RESULT([yes])
])
