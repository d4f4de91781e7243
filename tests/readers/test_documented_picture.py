# SPDX-License-Identifier: GPL-2.0-or-later
"""The manual's gprof2dot pipeline gives a picture of a C++ program that fits a screen."""

import re
import struct

from support.paths import ROOT


def test_the_picture_of_unoptimised_cpp_is_narrow(valgrind, build, tmp_path):
    (pipeline,) = re.findall(r"^\$ (gprof2dot .*)", (ROOT / "docs/call-graphs.md").read_text(), re.M)
    program = build("command/shop.cpp", "-O0")
    valgrind.memlab(program, "--call-graph=yes", "--callgrind-out-file=inventory.calls", folder=tmp_path)
    drawn = valgrind.native("sh", "-ec", f"{pipeline} -Tpng -o size.png -Tplain", folder=tmp_path)

    (width,) = struct.unpack_from(">I", (tmp_path / "size.png").read_bytes(), 16)
    assert 300 < width < 2500
    assert "shop::serve" in drawn.stdout
