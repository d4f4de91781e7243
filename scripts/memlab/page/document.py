# SPDX-License-Identifier: GPL-2.0-or-later
"""Puts the data, the scripts and the styles into one HTML document."""

import base64
import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

import jinja2

from memlab.analysis.view import View, ViewOptions
from memlab.model import Profile
from memlab.names import file_name, printable
from memlab.page.heaps import heap_data
from memlab.page.payload import Json, Payload
from memlab.page.sources import Sources
from memlab.reports.breakdowns import process_name
from memlab.units import format_duration, plural

_FOLDER = Path(__file__).parent


class _Scope(NamedTuple):
    """A process, all of them, or a moment of one. Two may have one name, as a rank may fork."""

    number: int
    name: str


def render_page(profile: Profile, base: Profile | None, options: ViewOptions, sources: Sources | None) -> str:
    payload = Payload()
    views = list(_views(profile, base, options))
    scopes = list(dict.fromkeys(scope for scope, _, _ in views))
    heaps = [
        heap_data(view, base_view, sources, payload) | {"scope": scopes.index(scope)}
        for scope, view, base_view in views
    ]
    runs = [_run(part, "") for part in profile.processes]
    if base:
        runs += [_run(part, "Base: ") for part in base.processes]

    # The shared parts, then the views that use them, then the script that starts the page.
    start = _FOLDER / "js" / "app.js"
    shared = sorted(set(_FOLDER.glob("js/*.js")) - {start})
    script = '"use strict";\n' + _joined([*shared, *sorted(_FOLDER.glob("js/views/*.js")), start])
    style = _joined(sorted(_FOLDER.glob("css/*.css")))
    template = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER), autoescape=True, undefined=jinja2.StrictUndefined
    ).get_template("page.html.j2")
    return template.render(
        command=printable(profile.process.command_line or file_name(profile.path)),
        subtitle=printable(_subtitle(profile, base)),
        payload=payload.pack(
            {"heaps": heaps, "runs": runs, "scopes": [printable(scope.name) for scope in scopes]}
        ),
        script=script,
        script_hash=_policy_hash(script),
        style=style,
        style_hash=_policy_hash(style),
    )


def _views(
    profile: Profile, base: Profile | None, options: ViewOptions
) -> Iterator[tuple[_Scope, View, View | None]]:
    """Each heap that the page offers, with its scope and its counterpart in the base."""
    heaps = [profile.heap(options.heap)] if options.heap else profile.heaps
    for number, (name, shown) in enumerate(_scopes(profile)):
        scope = _Scope(number, name)
        for heap in heaps:
            chosen = replace(options, heap=heap.name)
            # The first heap must be in the base, or --base would do nothing without a word.
            compared = base and shown is profile and (heap is heaps[0] or base.has_heap(heap.name))
            if shown.has_heap(heap.name):
                yield scope, View(shown, chosen), View(base, chosen) if base and compared else None


def _scopes(profile: Profile) -> Iterator[tuple[str, Profile]]:
    if profile.parts:
        yield "all processes", profile
        is_mixed = len({part.process.command[:1] for part in profile.parts}) > 1
        yield from (((process_name if is_mixed else _process_name)(part), part) for part in profile.parts)
    elif profile.earlier and profile.ending.kind == "exit":
        # By its exit, a program may have freed what the series was recorded to find.
        *earlier, last = profile.earlier
        yield "at exit", profile
        yield f"at {last.ending.describe()}", replace(last, earlier=earlier)
    else:
        yield "", profile


def _process_name(profile: Profile) -> str:
    process = profile.process
    if process.rank:
        return f"rank {process.rank}"
    return f"process {profile.pid_label}" if process.pid else file_name(profile.path)


def _subtitle(profile: Profile, base: Profile | None) -> str:
    parts = (
        plural(len(profile.parts), "process") if profile.parts else _process_name(profile),
        profile.elapsed_ms and format_duration(profile.elapsed_ms),
        profile.ending.describe(),
        profile.earlier and f"the latest of {len(profile.earlier) + 1} profiles",
        base and f"compared with {file_name(base.path)}",
    )
    return " · ".join(str(part) for part in parts if part)


def _run(profile: Profile, prefix: str) -> Json:
    process = profile.process
    facts = {
        "Command": process.command_line,
        "Ended": profile.ending.describe(),
        "Started": _date(process.started_ms),
        "Elapsed": profile.elapsed_ms and format_duration(profile.elapsed_ms),
        "Instructions": profile.instructions and f"{profile.instructions:,}",
        "Process": process.pid,
        "Parent": process.parent_pid,
        "Rank": process.rank,
        "Host": process.host,
        "Directory": process.directory,
        "Written by": profile.creator or profile.format,
    }
    return {
        "title": printable(prefix + file_name(profile.path)),
        "facts": [(name, printable(str(value))) for name, value in facts.items() if value],
    }


def _date(ms: int) -> str:
    try:
        return f"{datetime.fromtimestamp(ms / 1000, timezone.utc):%Y-%m-%d %H:%M:%S} UTC" if ms else ""
    except (OverflowError, ValueError, OSError):
        return f"{ms} ms"


def _joined(paths: Iterable[Path]) -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


def _policy_hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
