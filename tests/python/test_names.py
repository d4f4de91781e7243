# SPDX-License-Identifier: GPL-2.0-or-later
"""Shortening of C++ names, and which frame counts as the user's own."""

import re

import pytest

from memlab.analysis.view import View, ViewOptions
from memlab.names import printable, short_name
from support.profiles import profile, stack

STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"


@pytest.mark.parametrize(
    "full, short",
    [
        ("main", "main"),
        ("(below main)", "(below main)"),
        ("parse.constprop.0", "parse"),
        ("fopen@@GLIBC_2.2.5", "fopen"),
        (f"shop::serve({STRING} const&) const", "shop::serve"),
        ("void std::vector<int, std::allocator<int> >::_M_insert<int>(int&&)", "std::vector<>::_M_insert<>"),
        (f"{STRING}::_M_mutate(unsigned long)", "std::basic_string<>::_M_mutate"),
        ("char const* app::find<char>(char*) [clone .isra.0]", "app::find<>"),
        ("(anonymous namespace)::Pool::grow()", "Pool::grow"),
        ("app::name[abi:cxx11]() const &", "app::name"),
        ("operator new[](unsigned long)", "operator new[]"),
        ("operator new(unsigned long, std::nothrow_t const&)", "operator new"),
        ("Matrix::operator()(int, int)", "Matrix::operator()"),
        ("Key::operator<(Key const&) const", "Key::operator<"),
        ("Ptr<int>::operator->() const", "Ptr<>::operator->"),
        ("std::ostream& std::operator<< <char>(std::ostream&, char)", "std::operator<< <>"),
        ("Text::operator char const*() const", "Text::operator char const*"),
        ("main::{lambda(int)#2}::operator()(int) const", "main::{lambda#2}::operator()"),
        ("App::run() const::{lambda()#1}::operator()() const", "App::run::{lambda#1}::operator()"),
        ("main::{unnamed type}::operator()", "main::{unnamed type}::operator()"),
        ("decltype (f(x)) app::call<F>(F)", "app::call<>"),
        ("std::enable_if<(3)>(2), void>::type app::pick<3>()", "app::pick<>"),
        ("emplace_back<std::pair<int, int> >", "emplace_back<>"),
        ("operator_table(int)", "operator_table"),
        ("main.(*Server).handle", "main.(*Server).handle"),
        ("broken<(name", "broken<(name"),
    ],
)
def test_short_name(full, short):
    assert short_name(full) == short


def test_control_characters_are_spelled_out():
    assert printable("a\x1b[2J\n\x9b\u202eé") == r"a\x1b[2J\n\x9b\u202eé"


def site(*frames, **options):
    view = View(profile(stack(*frames, peak=1)), ViewOptions(**options))
    return view.frames[view.stacks[0][0]].function


MAIN = "main @/src/main.c:3"


@pytest.mark.parametrize(
    "library_frame",
    [
        "allocate @/usr/include/c++/12/bits/new_allocator.h:137 inlined",
        "allocate @/opt/llvm/include/c++/v1/__memory/allocator.h:9 inlined",
        "allocate @/opt/gcc/x86_64-linux-gnu/include/c++/13/bits/stl_vector.h:9 inlined",
        "pair<int> @tuple:1817",
        "call_init @dl-init.c:74",
        "void std::vector<int>::_M_realloc_insert<int>(int&&)",
        "std::vector<int>::reserve(unsigned long)",
        "std::locale::_Impl::_Impl(unsigned long)",
        "strdup @./string/strdup.c:42 in /usr/lib/x86_64-linux-gnu/libc.so.6",
        "getdelim in /opt/sysroot/lib/libc-2.28.so",
        "sqlite3Malloc in /usr/lib/x86_64-linux-gnu/libsqlite3.so.0",
        "make @/usr/include/boost/make.hpp:4 inlined",
        "xmalloc @/src/util.c:9",
        "x2nrealloc @/src/lib/xmalloc.c:9",
        "my_strdup @/src/util.c:9",
        "getdelim @iogetdelim.c:62",
        "do_alloc<Global> @/rust/deps/hashbrown-0.16.1/src/raw/alloc.rs:19 inlined",
        "push<u8> @/usr/src/rustc-1.63.0/library/alloc/src/vec/mod.rs:9 inlined",
        "<alloc::string::String as core::clone::Clone>::clone @string.rs:9",
        "<T as alloc::string::ToString>::to_string @string.rs:9",
        "main._Cfunc_CString @_cgo_gotypes.go:57",
    ],
)
def test_a_library_frame_is_passed_over(library_frame):
    assert site(library_frame, "load @/src/load.c:7", MAIN) == "load"
    assert site(library_frame, "load @/src/load.c:7", MAIN, all_frames=True) != "load"


@pytest.mark.parametrize(
    "own_frame",
    [
        "allocate @/src/allocator.h:5 inlined",
        "std::vector<int> app::make<int>() @/src/make.h:5",
        "stdio_open @/src/io.c:5",
        "link @/src/ld.c:5 in /src/ld-new",
        "resolve @/src/dns.c:5 in /src/libc-ares.so",
        "index_grow @/src/index.c:5 in /usr/lib64/libshop.so.1",
        "sqlite3_open @/src/main.c:5 in /home/me/build/libsqlite3.so.0",
        "core::fmt::pad(int) @/src/core/fmt.cpp:5",
        "<app::Name as core::clone::Clone>::clone @/src/name.rs:5",
        "leak_by_malloc @/src/test.c:5",
    ],
)
def test_a_frame_that_only_looks_like_the_library_is_kept(own_frame):
    assert own_frame.startswith(site(own_frame, MAIN))


def test_without_own_source_the_best_other_frame_is_taken():
    libc, sqlite = "fopen in /lib/libc.so.6", "sqlite3_open in /usr/lib/libsqlite3.so.0"
    assert site(libc, sqlite, "start in /usr/bin/app") == "start"
    assert site(libc, sqlite) == "sqlite3_open"
    assert site(libc) == "fopen"
    assert site() == "(no stack)"


ADDRESS = " in /opt/bin/shopd"


@pytest.mark.parametrize("folder", ["/usr/lib64", "/usr/lib/x86_64-linux-gnu", "/opt/lib"])
@pytest.mark.parametrize("caller", [ADDRESS, "main in /opt/bin/shopd"])
def test_a_folder_does_not_make_a_library_the_systems(folder, caller):
    assert site(f"index_grow in {folder}/libshop.so.1", caller) == "index_grow"


def test_a_name_is_not_passed_over_for_an_address():
    libc, sqlite = " in /lib/libc.so.6", " in /usr/lib/libsqlite3.so.0"
    assert site(sqlite, f"sqlite3_open{sqlite}", ADDRESS) == "sqlite3_open"
    assert site(f"_IO_doallocbuf{libc}", f"puts{libc}", ADDRESS) == "puts"
    assert site(ADDRESS, f"qsort{libc}", ADDRESS) == ""


def test_an_allocator_is_passed_over_for_an_address():
    assert site(f"xmalloc{ADDRESS}", ADDRESS) == ""
    assert site(f"grab{ADDRESS}", ADDRESS, wrappers=[re.compile("grab")]) == ""


def test_an_exported_function_stands_for_an_address_only_if_it_is_near():
    assert site(*[ADDRESS] * 3, f"serve{ADDRESS}") == "serve"
    assert site(*[ADDRESS] * 4, f"serve{ADDRESS}") == ""
    assert site(ADDRESS, "loop in /opt/lib/libloop.so") == ""


def test_a_named_wrapper_charges_its_caller():
    assert site("grab @/src/grab.c:9", MAIN, wrappers=[re.compile("^gr")]) == "main"
