# SPDX-License-Identifier: GPL-2.0-or-later
"""What may leave the host of a profile: no arguments, which can hold secrets, and no addresses."""

import re
from dataclasses import replace

from memlab.model import Frame, Holders, Profile
from memlab.names import file_name

_ADDRESS = re.compile(r"0x[0-9a-fA-F]{5,}")


def _frame(frame: Frame) -> Frame:
    function = _ADDRESS.sub("?", frame.function) or f"({file_name(frame.object) or 'unknown'})"
    return frame._replace(function=function, address="")


def _holders(holders: Holders) -> Holders:
    nodes = [replace(node, label=_ADDRESS.sub("?", node.label)) for node in holders.nodes]
    return Holders(nodes, ms=holders.ms)


def public(profile: Profile) -> Profile:
    program = tuple(file_name(word) for word in profile.process.command[:1])
    return replace(
        profile,
        process=replace(profile.process, command=program, directory=""),
        frames=list(map(_frame, profile.frames)),
        holders=profile.holders and _holders(profile.holders),
    )
