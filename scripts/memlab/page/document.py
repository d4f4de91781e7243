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

from memlab.analysis.suites import base_parts
from memlab.analysis.view import View, ViewOptions
from memlab.model import Profile
from memlab.names import file_name, printable
from memlab.page.heaps import heap_data
from memlab.page.payload import Json, Payload
from memlab.page.sources import Sources
from memlab.page.warnings import page_caveats
from memlab.reports.breakdowns import process_name
from memlab.units import format_duration, plural

_FOLDER = Path(__file__).parent


class _Scope(NamedTuple):
    """A process, all of them, or a moment of one, with its counterpart in the base."""

    name: str
    profile: Profile
    base: Profile | None


def render_page(profile: Profile, base: Profile | None, options: ViewOptions, sources: Sources | None) -> str:
    payload = Payload()
    names = [profile.heap(options.heap).name] if options.heap else [heap.name for heap in profile.heaps]
    if base:
        base.heap(names[0])  # refuses a base that would leave the first view without a comparison
    scopes = [scope for scope in _scopes(profile, base) if any(map(scope.profile.has_heap, names))]
    heaps = [
        heap_data(view, base_view, sources, payload)
        | {"scope": number, "caveats": list(map(printable, page_caveats(view, base_view, bool(base))))}
        for number, scope in enumerate(scopes)
        for view, base_view in _views(scope, names, options)
    ]
    titles = list(map(_titles, scopes))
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
        **titles[0],
        payload=payload.pack({"heaps": heaps, "runs": runs, "scopes": titles}),
        script=script,
        script_hash=_policy_hash(script),
        style=style,
        style_hash=_policy_hash(style),
    )


def _views(scope: _Scope, heaps: list[str], options: ViewOptions) -> Iterator[tuple[View, View | None]]:
    for name in filter(scope.profile.has_heap, heaps):
        chosen = replace(options, heap=name)
        base = View(scope.base, chosen) if scope.base and scope.base.has_heap(name) else None
        yield View(scope.profile, chosen), base


def _scopes(profile: Profile, base: Profile | None) -> Iterator[_Scope]:
    if profile.parts:
        yield _Scope("all processes", profile, base)
        is_mixed = len({part.process.command[:1] for part in profile.parts}) > 1
        olds = base_parts(profile, base) if base else [None] * len(profile.parts)
        for part, old in zip(profile.parts, olds, strict=True):
            yield _Scope((process_name if is_mixed else _process_name)(part), part, old)
    elif profile.ending.kind == "exit" and (last := _last_checkpoint(profile)):
        # By its exit, a program may have freed what the series was recorded to find.
        yield _Scope("at exit", profile, base)
        yield _Scope(f"at {last.ending.describe()}", last, base and _last_checkpoint(base))
    else:
        yield _Scope("", profile, base)


def _last_checkpoint(profile: Profile) -> Profile | None:
    if not profile.ending.is_final:
        return profile
    return replace(profile.earlier[-1], earlier=profile.earlier[:-1]) if profile.earlier else None


def _titles(scope: _Scope) -> dict[str, str]:
    texts = {
        "name": scope.name,
        "command": scope.profile.process.command_line or file_name(scope.profile.path),
        "subtitle": _subtitle(scope.profile, scope.base),
    }
    return {key: printable(text) for key, text in texts.items()}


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
