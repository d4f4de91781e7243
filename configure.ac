dnl SPDX-License-Identifier: GPL-2.0-or-later
AC_PREREQ([2.69])
AC_INIT([memlab], [0.1.0])
AC_CONFIG_SRCDIR([memlab/valgrind/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_CANONICAL_HOST

AC_CHECK_TOOLS([CC], [gcc cc clang])
AS_IF([test -z "$CC"], [AC_MSG_ERROR([no C compiler was found. Install the package 'gcc'.])])
AC_PROG_CC
AC_PROG_LN_S
AC_PROG_MKDIR_P

MEMLAB_FIND_VALGRIND
MEMLAB_TOOL_FLAGS
MEMLAB_PROBE_CORE
MEMLAB_FIND_X86

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [TOOL_WARNINGS="$TOOL_WARNINGS -Werror"])

AC_ARG_ENABLE([analyser],
   [AS_HELP_STRING([--disable-analyser],
      [do without memlab-analyser, which names members and types @<:@default: built if libdw is there@:>@])])
dnl The demangler is in the C++ runtime, whose plain name only a C++ compiler's package provides.
AC_SUBST([ANALYSER_LIBS], ["-ldw -lelf -lz -l:libstdc++.so.6"])
AS_IF([test "$enable_analyser" != no], [
   AC_MSG_CHECKING([for libdw, zlib and the C++ demangler])
   saved_libs=$LIBS
   LIBS="$ANALYSER_LIBS $LIBS"
   AC_LINK_IFELSE([AC_LANG_PROGRAM([[
         #include <elfutils/libdw.h>
         #include <zlib.h>
         char* __cxa_demangle(const char*, char*, size_t*, int*);
      ]], [[return !dwarf_die_addr_die(0, 0, 0) + crc32_z(0, 0, 0) + !__cxa_demangle("", 0, 0, 0);]])],
      [has_libdw=yes], [has_libdw=no])
   LIBS=$saved_libs
   AC_MSG_RESULT([$has_libdw])
   AS_CASE([$has_libdw/$enable_analyser],
      [no/yes], [AC_MSG_ERROR([the analyser needs libdw. Install the package 'libdw-dev'.])],
      [no/*], [AC_MSG_WARN([holders will have offsets in place of members' names. For names, install 'libdw-dev'.])])
])
AM_CONDITIONAL([WITH_ANALYSER], [test "$has_libdw" = yes])

AM_CONDITIONAL([WITH_NATIVE], [test "$VALGRIND_PLATFORM" != x86-linux])

dnl The distribution's modules are for its own Python, which need not be the first on PATH.
AC_ARG_VAR([PYTHON], [the Python 3 that runs the memlab command and the tests])
AC_PATH_PROG([PYTHON], [python3], [], [/usr/bin$PATH_SEPARATOR$PATH])

dnl An installation of one's own must not write outside its prefix.
AC_ARG_ENABLE([register],
   [AS_HELP_STRING([--enable-register],
      [link the tool into Valgrind's own folder, so that no VALGRIND_LIB is needed
       @<:@default: yes without --prefix, or when that folder is inside the prefix@:>@])],
   [], [AS_IF([test "$prefix" = NONE], [enable_register=yes],
              [AS_CASE([$TARGET_TOOL_DIR], ["${prefix%/}"/*], [enable_register=yes], [enable_register=no])])])
AM_CONDITIONAL([REGISTER], [test "$enable_register" = yes])
AS_CASE([$prefix], [*' '*], [AC_MSG_ERROR([the prefix has a space in it, and Valgrind cannot load its libraries from there])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
