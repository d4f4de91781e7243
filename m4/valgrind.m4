dnl SPDX-License-Identifier: GPL-2.0-or-later
dnl Finds the installed Valgrind, and works out how to build a tool against it.

dnl A cross build takes Valgrind from a copy of the target's files. scripts/make-sysroot makes one.
AC_DEFUN([MEMLAB_FIND_SYSROOT], [
   AC_ARG_WITH([sysroot],
      [AS_HELP_STRING([--with-sysroot=DIR],
         [for a cross build: the target's root folder, with Valgrind in DIR/usr
          @<:@default: the one that scripts/make-sysroot has made@:>@])])
   AS_CASE([$host_cpu], [aarch64], [host_arch=arm64], [arm*], [host_arch=arm], [i?86], [host_arch=x86],
      [x86_64], [host_arch=amd64], [AC_MSG_ERROR([memlab does not support the CPU $host_cpu])])
   AS_CASE([$host_arch], [arm], [board=armhf], [board=$host_arch])
   AS_IF([test -z "$with_sysroot$PKG_CONFIG_LIBDIR" && test "$host_cpu" != "$build_cpu" &&
          test -d "$srcdir/.tools/sysroot-$board"], [with_sysroot=$srcdir/.tools/sysroot-$board])
   SYSROOT=
   AS_IF([test -n "$with_sysroot" && test "$with_sysroot" != no], [
      SYSROOT=`cd "$with_sysroot" && pwd` || AC_MSG_ERROR([the sysroot $with_sysroot is not a folder])
      PKG_CONFIG="$PKG_CONFIG --define-variable=prefix=$SYSROOT/usr"
      PKG_CONFIG_PATH=
      PKG_CONFIG_LIBDIR=`ls -d "$SYSROOT"/usr/lib*/pkgconfig "$SYSROOT"/usr/lib/*/pkgconfig 2>/dev/null | tr '\n' :`
      PKG_CONFIG_LIBDIR=$PKG_CONFIG_LIBDIR$SYSROOT
      export PKG_CONFIG_PATH PKG_CONFIG_LIBDIR])
   AC_SUBST([SYSROOT])
])

AC_DEFUN([MEMLAB_FIND_VALGRIND], [
   AC_ARG_VAR([PKG_CONFIG], [the pkg-config command])
   AC_ARG_VAR([PKG_CONFIG_PATH], [more folders in which to look for valgrind.pc])
   AC_ARG_VAR([PKG_CONFIG_LIBDIR], [the only folders in which to look for valgrind.pc])
   AC_ARG_VAR([VALGRIND], [the valgrind command that belongs to that valgrind.pc])
   AC_ARG_VAR([VALGRIND_TOOL_DIR], [the folder that has Valgrind's own tools])
   AS_IF([test -z "$PKG_CONFIG"], [AC_CHECK_TOOLS([PKG_CONFIG], [pkg-config pkgconf])])
   AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing. Install the package 'pkg-config'.])])
   MEMLAB_FIND_SYSROOT

   AC_MSG_CHECKING([for Valgrind's headers and libraries])
   AS_IF([$PKG_CONFIG --exists valgrind], [],
      [AC_MSG_ERROR([pkg-config does not know Valgrind. Install the package 'valgrind' ('valgrind-devel' on Fedora), or set PKG_CONFIG_PATH.])])
   valgrind_version=`$PKG_CONFIG --modversion valgrind`
   AC_MSG_RESULT([$valgrind_version])
   AS_IF([$PKG_CONFIG --atleast-version=3.19 valgrind], [], [AC_MSG_ERROR([memlab needs Valgrind 3.19 or later])])

   valgrind_prefix=`$PKG_CONFIG --variable=prefix valgrind`
   valgrind_libdir=`$PKG_CONFIG --variable=libdir valgrind`/valgrind
   valgrind_includedir=`$PKG_CONFIG --variable=includedir valgrind`
   valgrind_arch=`$PKG_CONFIG --variable=arch valgrind`
   valgrind_load_address=`$PKG_CONFIG --variable=valt_load_address valgrind`
   AC_SUBST([VALGRIND_PLATFORM], [`$PKG_CONFIG --variable=platform valgrind`])
   AS_CASE([$VALGRIND_PLATFORM], [amd64-linux | x86-linux | arm64-linux | arm-linux], [],
      [AC_MSG_ERROR([memlab does not support $VALGRIND_PLATFORM])])
   AS_IF([test "$host_cpu" != "$build_cpu" && test "$valgrind_arch" != $host_arch],
      [AC_MSG_ERROR([this Valgrind is for $valgrind_arch, not $host_arch. Run 'scripts/make-sysroot $board', or give --with-sysroot.])])
   AC_SUBST([VALGRIND_BIN_DIR], [$valgrind_prefix/bin])
   AC_PATH_PROG([VALGRIND], [valgrind], [valgrind], [$valgrind_prefix/bin$PATH_SEPARATOR$PATH])

   dnl valgrind.pc does not name this folder.
   AC_MSG_CHECKING([for Valgrind's tools])
   for folder in "$valgrind_prefix/libexec/valgrind" "$valgrind_libdir" "$valgrind_prefix/lib/valgrind"; do
      AS_IF([test -z "$VALGRIND_TOOL_DIR" && test -f "$folder/vgpreload_core-$VALGRIND_PLATFORM.so"],
         [VALGRIND_TOOL_DIR=$folder])
   done
   AS_IF([test -f "$VALGRIND_TOOL_DIR/default.supp"], [AC_MSG_RESULT([$VALGRIND_TOOL_DIR])],
      [AC_MSG_ERROR([Valgrind's tools were not found. Install the package 'valgrind', or set VALGRIND_TOOL_DIR.])])

   AC_SUBST([TARGET_TOOL_DIR], [${VALGRIND_TOOL_DIR#"$SYSROOT"}])
   AC_DEFINE_UNQUOTED([VALGRIND_TOOL_DIR], ["$TARGET_TOOL_DIR"],
      [The folder of the library that memcheck's suppressions may name as the allocator's object.])
   valgrind_release=`echo "$valgrind_version" | awk -F. '{ print $[]1 * 100 + $[]2 }'`
   AC_DEFINE_UNQUOTED([VALGRIND_RELEASE], [$valgrind_release], [319 for Valgrind 3.19. For memcheck's wording, and for 3.19's DWARF reader.])
   AC_DEFINE_UNQUOTED([MEMLAB_CREATOR], ["memlab $PACKAGE_VERSION, Valgrind $valgrind_version"], [What wrote a file.])
])

dnl MEMLAB_PLATFORM_FLAGS(PREFIX, ARCH) sets PREFIX_CPPFLAGS and PREFIX_LIBS.
AC_DEFUN([MEMLAB_PLATFORM_FLAGS], [
   AC_SUBST([$1_CPPFLAGS], ["-isystem $valgrind_includedir -U_FORTIFY_SOURCE -DVGA_$2=1 -DVGO_linux=1 \
-DVGP_$2_linux=1 -DVGPV_$2_linux_vanilla=1"])
   AC_SUBST([$1_LIBS], ["$valgrind_libdir/libcoregrind-$2-linux.a $valgrind_libdir/libvex-$2-linux.a -lgcc \
$valgrind_libdir/libgcc-sup-$2-linux.a"])
])

dnl The tool is one static program with Valgrind, and has no libc. These come after the user's own flags.
AC_DEFUN([MEMLAB_TOOL_FLAGS], [
   MEMLAB_PLATFORM_FLAGS([TOOL], [${valgrind_arch}])
   dnl Translated code calls helpers with the stack aligned to a word on x86, and as ARM code on ARM.
   AC_SUBST([X86_CFLAGS], ["-m32 -mpreferred-stack-boundary=2"])
   link_flags=
   dnl clang calls -no-pie unused beside -static.
   AS_IF([$CC --version | grep -q clang], [X86_CFLAGS="-m32 -mstack-alignment=4" link_flags=-Qunused-arguments])
   dnl NEON's stores fault on 64-bit members in Valgrind's containers, which align only to a word.
   AS_CASE([$valgrind_arch], [x86], [cpu_flags=$X86_CFLAGS],
      [arm], [cpu_flags="-marm -mcpu=cortex-a8 -mfpu=vfpv3-d16"], [cpu_flags=])
   AC_CHECK_TOOL([AR], [ar], [ar])
   AC_SUBST([ARFLAGS], [cr])
   AC_REQUIRE([AC_PROG_RANLIB])
   AC_SUBST([TOOL_CFLAGS], ["-std=gnu11 -fno-strict-aliasing -fno-builtin -fno-stack-protector -fno-pie -fno-lto \
-fasynchronous-unwind-tables $cpu_flags"])
   AC_SUBST([TOOL_WARNINGS], ["-Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter \
-Wno-missing-field-initializers -Wno-type-limits -Werror=incompatible-pointer-types -Werror=implicit-function-declaration"])
   AC_SUBST([TOOL_LDFLAGS], ["-static -no-pie -nodefaultlibs -nostartfiles -u _start -Wl,--build-id=none \
-Wl,-Ttext-segment=$valgrind_load_address $link_flags"])
   AS_IF([test -f "$valgrind_libdir/libcoregrind-$VALGRIND_PLATFORM.a"], [],
      [AC_MSG_ERROR([Valgrind's static libraries are not in $valgrind_libdir. Install the package 'valgrind' ('valgrind-tools-devel' on Fedora).])])
])

dnl On amd64, Valgrind runs a 32-bit program with a second tool.
AC_DEFUN([MEMLAB_FIND_X86], [
   AC_ARG_ENABLE([x86],
      [AS_HELP_STRING([--enable-x86],
         [on amd64, also build the tool for 32-bit programs @<:@default: if the 32-bit libraries are there@:>@])])
   MEMLAB_PLATFORM_FLAGS([X86], [x86])
   has_x86=no
   AS_IF([test "$valgrind_arch" = amd64 && test "$enable_x86" != no], [
      AC_MSG_CHECKING([whether the tool can be built for 32-bit x86 too])
      saved_CFLAGS=$CFLAGS
      CFLAGS="$CFLAGS $X86_CFLAGS"
      AS_IF([test -f "$valgrind_libdir/libcoregrind-x86-linux.a"],
         [AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <elf.h>]])], [has_x86=yes])])
      CFLAGS=$saved_CFLAGS
      AC_MSG_RESULT([$has_x86])])
   AS_IF([test "$enable_x86,$has_x86" = yes,no],
      [AC_MSG_ERROR([--enable-x86 needs an amd64 Valgrind with its x86 libraries, and the packages 'libc6-dev-i386' and 'lib32gcc-12-dev' (for your gcc's version).])])
   AS_IF([test $has_x86 = yes], [MEMLAB_PROBE_INTERNALS([X86], [x86])])
   AM_CONDITIONAL([WITH_X86], [test $has_x86 = yes])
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
   MEMLAB_PROBE_INTERNALS([TOOL], [${valgrind_arch}])
])

dnl MEMLAB_PROBE_INTERNALS(PREFIX, ARCH) checks that Valgrind for that CPU has all that memlab/valgrind/*/internals*
dnl declares or wraps, and sets PREFIX_INTERNALS and PREFIX_WRAPS.
dnl A file named internals_CPU counts only for that CPU, and internals_debug_info.c only for Valgrind 3.19.
AC_DEFUN([MEMLAB_PROBE_INTERNALS], [
   AC_CHECK_TOOL([NM], [nm], [nm])
   AC_MSG_CHECKING([for the internal symbols of the $2 core])
   $NM "$valgrind_libdir/libcoregrind-$2-linux.a" "$valgrind_libdir/libvex-$2-linux.a" >conftest.symbols 2>/dev/null
   for file in "$srcdir"/memlab/valgrind/*/internals*.[[ch]]; do
      AS_CASE([$file], [*/internals_$2.?], [],
         [*/internals_debug_info.c], [test "$valgrind_release" -lt 320 || continue],
         [*/internals_amd64.? | */internals_x86.? | */internals_arm64.? | */internals_arm.?], [continue])
      sed 's|//.*||' "$file"
   done >conftest.uses
   dnl A declaration starts a line, and either names VG_(something) or begins with "extern".
   AC_SUBST([$1_INTERNALS], [`sed -n -e 's/^[[A-Za-z]][[^(]]*VG_(\([[A-Za-z0-9_]]*\)).*/vgPlain_\1/p' \
      -e 's/^extern [[^(]]*[[ *]]\([[A-Za-z0-9_]]*\)[[(;]].*/\1/p' conftest.uses | tr '\n' ' '`])
   for name in $$1_INTERNALS; do
      AS_IF([grep -q " [[TDBCR]] $name\$" conftest.symbols], [],
         [AC_MSG_ERROR([this Valgrind has no $name, which memlab needs])])
   done
   AC_SUBST([$1_WRAPS], [])
   for name in `sed -n 's/.*__real_\([[A-Za-z0-9_]]*\)(.*/\1/p' conftest.uses | sort -u`; do
      AS_IF([grep -q " U $name\$" conftest.symbols], [$1_WRAPS="$$1_WRAPS -Wl,--wrap=$name"],
         [AC_MSG_ERROR([this Valgrind does not call $name in a way that memlab can wrap])])
   done
   rm -f conftest.symbols conftest.uses
   AC_MSG_RESULT([yes])
])
