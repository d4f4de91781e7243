# SPDX-License-Identifier: GPL-2.0-or-later
"""--track=postgres on Debian's server, against the server's own account of its memory contexts."""

import os
import pwd
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from support.heap_logs import heap_of, total
from support.paths import VALGRIND_LIB
from support.running import load_profile

TEXT = 3_000_000
STATEMENTS = f"""\
create table orders as select n, md5(n::text) as name from generate_series(1, 500) n
create index on orders (name)
select count(*) from orders a join orders b using (name)
select 1 / 0
select length(repeat('x', 20000000))
prepare kept as select '{"k" * TEXT}'::text
prepare dropped as select '{"d" * TEXT}'::text
deallocate dropped
select sum(used_bytes) as used from pg_backend_memory_contexts
"""


@pytest.fixture(scope="module")
def run(valgrind):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/postgres")).parent
    with tempfile.TemporaryDirectory() as name:
        folder, how = Path(name), {}
        if os.getuid() == 0:  # the server refuses root, and another user may be unable to reach the build
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            tool = shutil.copytree(VALGRIND_LIB, folder / "tool", symlinks=True)
            env = {"VALGRIND_LIB": tool, "TMPDIR": folder, "HOME": folder}
            how = dict(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[], env=env)
        valgrind.native(programs / "initdb", "--no-sync", "-A", "trust", "data", folder=folder, **how)
        words = ["--single", "-F", "-D", "data", "-c", "shared_buffers=1MB", "-c", "jit=off", "postgres"]
        options = ["--track=postgres", "--leak-check=no"]
        done = valgrind.memlab(
            programs / "postgres", *options, args=words, stdin=STATEMENTS, folder=folder, **how
        )
        done.profile = load_profile(done.file("memlab.out"))
    return done


def test_every_chunk_is_seen_to_come_and_go(run):
    assert 'count = "500"' in run.stdout and "division by zero" in run.stderr
    assert total(heap_of(run, "postgres"), "allocations") > 10_000
    assert "Warning" not in run.stderr


def test_a_querys_memory_is_in_the_peak_and_goes_with_its_context(run):
    frames = run.profile["frames"]
    stacks = heap_of(run, "postgres")["stacks"]
    (text,) = (stack for stack in stacks if frames[stack["frames"][0]].get("function") == "repeat")
    assert (text["peak"], text.get("live", 0)) == (20_000_004, 0)


def test_what_is_live_is_what_the_server_counts(run):
    used = int(re.search(r'used = "(\d+)"', run.stdout)[1])
    assert used > 3 * TEXT
    # The server also counts each chunk's header and padding, and the memory of the query that asks.
    assert total(heap_of(run, "postgres"), "live") == pytest.approx(used, rel=0.05)
