# SPDX-License-Identifier: GPL-2.0-or-later
"""The executables and libraries of a profile, and which of them have debug information here."""

import re
from collections import defaultdict
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.names import file_name
from memlab.readers.fields import DamagedError, Record, field, records, text
from memlab.symbols.analyser import Analyser


class Object(NamedTuple):
    number: int  # the analyser's
    path: str
    build_id: str
    bias: int
    code: range
    is_named: bool


def address(record: Record, name: str) -> int:
    if not re.fullmatch(r"0x[0-9a-fA-F]{1,16}", value := text(record, name) or "0x0"):
        raise DamagedError(f"'{name}' is not an address")
    return int(value, 16)


class Objects:
    def __init__(self, top: Record, analyser: Analyser) -> None:
        if "objects" not in top:
            raise MemlabError("it has no build ids, because an older memlab wrote it")
        self.analyser = analyser
        self.all = list(map(self._object, records(top, "objects")))
        self._by_path = defaultdict(list)
        for each in self.all:
            self._by_path[each.path].append(each)
        self._statuses: dict[Object, str] = {}

    def _object(self, row: Record) -> Object:
        path, build_id = text(row, "path"), text(row, "build_id")
        if not re.fullmatch(r"[0-9a-f]*", build_id):
            raise DamagedError("a build id is not hexadecimal")
        code = range(address(row, "code_start"), address(row, "code_end"))
        return Object(
            self.analyser.add_object(path, build_id),
            path,
            build_id,
            address(row, "bias"),
            code,
            field(row, "named", False),
        )

    def with_code(self, path: str, at: int) -> Object | None:
        """None also if two builds were there in turn."""
        found = [each for each in self._by_path.get(path, ()) if at in each.code]
        return found[0] if len(found) == 1 else None

    def is_usable(self, wanted: Object) -> bool:
        """Without a build id, nothing shows that the file at its path is still the same."""
        self._statuses[wanted] = self.analyser.status(wanted.number) if wanted.build_id else "no-id"
        return self._statuses[wanted] == "debug"

    def check(self, *, has_gained: bool) -> list[str]:
        """Refuses another build of the program, and a run that has named nothing. Gives the warnings."""
        causes = {
            "other-build": "the file found for {name} is another build; the profile's has the build id {id}",
            "no-id": "{name} has no build id; link it with -Wl,--build-id",
        }
        warnings = []
        for each, status in self._statuses.items():
            name = file_name(each.path)
            cause = causes.get(status, "found no debug information for {name}, whose build id is {id}")
            is_program = ".so" not in name
            if status != "debug" and is_program and (status == "other-build" or not has_gained):
                raise MemlabError(cause.format(name=name, id=each.build_id))
            if status != "debug" and (is_program or status == "other-build"):
                warnings.append(cause.format(name=name, id=each.build_id))
        return list(dict.fromkeys(warnings))
