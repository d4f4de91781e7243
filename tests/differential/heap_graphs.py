# SPDX-License-Identifier: GPL-2.0-or-later
"""Random heap graphs whose leak verdicts are known by construction, built in a real process and judged.

Each block gets its verdict first. It then gets one pointer that establishes the verdict, and any number
that cannot change it. So no marking algorithm is repeated here.

    /usr/bin/python3 tests/differential/heap_graphs.py --graphs 10000
"""

import argparse
import contextlib
import io
import random
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from comparing import MEMCHECKS_RULES

from support.compiling import Compiler
from support.running import Valgrind

ROOTS = ["global", "main stack", "thread stack", "main TLS", "thread TLS", "mapping", "file mapping"]
DEAD_PLACES = ["returned frame", "finished thread", "read-only mapping", "unaligned", "freed block"]
PLACES = [*ROOTS, *DEAD_PLACES, "heap"]
GRAPHS_PER_PROCESS = 100
WORD = 8
# The one size at which a block of zeros passes for a reference-counted std::string.
EMPTY_STRING_SIZE = 3 * WORD + 1


@dataclass(eq=False)
class Block:
    """A member of a lost "ring" is indirectly lost, but for exactly one, which the tool may choose."""

    id: int
    verdict: str
    pointers: list = field(default_factory=list)  # (target, how)
    size: int = 0


class Graph:
    def __init__(self, seed, first_id):
        self.seed = seed
        self.random = random.Random(seed)
        self.first_id = first_id
        self.blocks = []
        self.n_explained = 0
        self.outside_pointers = []  # (place, target, how)
        self.cliques = []  # (ring, the blocks that only this ring leads to)
        reachable = self._add_reachable()
        possible = self._add_possible(reachable)
        for _ in range(self.random.randint(0, 3)):
            self._add_clique()
        self.shared = self._add_shared()
        self._add_harmless_pointers(reachable, possible)
        self._choose_sizes()

    def _new(self, verdict):
        self.blocks.append(Block(self.first_id + len(self.blocks), verdict))
        return self.blocks[-1]

    def _point(self, holders, target, how=None):
        """A holder is a block or the name of a place."""
        holder = self.random.choice(holders)
        how = how or self.random.choice(["start", "interior"])
        if isinstance(holder, Block):
            holder.pointers.append((target, how))
        else:
            self.outside_pointers.append((holder, target, how))

    def _roots_and(self, blocks):
        return [self.random.choice(ROOTS), *blocks]

    def _add_reachable(self):
        reachable = []
        for _ in range(self.random.randint(1, 8)):
            block = self._new("reachable")
            self._point(self._roots_and(reachable), block, "start")
            reachable.append(block)
        return reachable

    def _add_possible(self, reachable):
        possible = []
        for _ in range(self.random.randint(0, 6)):
            block = self._new("possible")
            if possible and self.random.random() < 0.5:
                self._point(possible, block)
            else:
                self._point(self._roots_and(reachable), block, "interior")
            possible.append(block)
        return possible

    def _add_clique(self):
        ring = [self._new("ring") for _ in range(self.random.choice([1, 1, 2, 3, 5]))]
        if len(ring) > 1:
            for block, following in zip(ring, [*ring[1:], ring[0]]):
                self._point([block], following)
        children = []
        for _ in range(self.random.randint(0, 4)):
            child = self._new("indirect")
            self._point(ring + children, child)
            children.append(child)
        # No cycle among the children: memcheck calls its lowest block definitely lost in some address orders.
        for target in self.random.choices(ring + children, k=self.random.randint(0, 3)):
            self._point(ring + [child for child in children if child.id <= target.id], target)
        self.cliques.append((ring, children))

    def _add_shared(self):
        shared = [self._new("indirect") for _ in range(self.random.randint(0, 2) if self.cliques else 0)]
        for block in shared:
            for ring, children in self.cliques:
                self._point(ring + children, block)
            self._point(shared, block)
        return shared

    def _add_harmless_pointers(self, reachable, possible):
        not_reachable = [block for block in self.blocks if block not in reachable]
        for target in self.random.choices(self.blocks, k=len(self.blocks)):
            if target in reachable:
                self._point(self._roots_and(self.blocks), target)
            elif self.random.random() < 0.5:
                self._point(DEAD_PLACES, target)
            elif target in possible:
                self._point(not_reachable, target)
            else:
                self._point(self._roots_and(self.blocks), target, "end")

    def _choose_sizes(self):
        pointers = [pointer for block in self.blocks for pointer in block.pointers]
        pointers += [(target, how) for _, target, how in self.outside_pointers]
        needs_interior = {target for target, how in pointers if how != "start"}
        for block in self.blocks:
            spread = self.random.choices([0, 16, 250, 5000, 300_000], weights=[100, 200, 200, 20, 1])[0]
            least = max(WORD * len(block.pointers), 2 if block in needs_interior else 0)
            block.size = least + self.random.randint(0, spread)
            block.size += block.size == EMPTY_STRING_SIZE

    def _offset(self, target, how):
        if how == "interior":
            return self.random.choice([1, target.size - 1, self.random.randint(1, target.size - 1)])
        return target.size if how == "end" else 0

    def script(self, used_slots):
        """The lines for graph_builder.c. The slots of each place are shared by the graphs of a process."""
        for block in self.random.sample(self.blocks, len(self.blocks)):
            yield f"block {block.id} {block.size} {self.random.randrange(4 if block.size else 2)}"
        for block in self.blocks:
            slots = self.random.sample(range(block.size // WORD), len(block.pointers))
            for slot, (target, how) in zip(slots, block.pointers):
                offset = self._offset(target, how)
                yield f"pointer {PLACES.index('heap')} {block.id} {slot} {target.id} {offset}"
        for place, target, how in self.outside_pointers:
            offset = self._offset(target, how)
            yield f"pointer {PLACES.index(place)} 0 {used_slots[place]} {target.id} {offset}"
            used_slots[place] += 1

    def disagreements(self, records, has_own_rules=False):
        """The records are listed by block id. memlab's own rules may explain an interior pointer."""
        definite = {id for id, listed in records.items() if listed[0].kind == "definite"}
        leaders = [max(ring, key=lambda block: block.id in definite) for ring, _ in self.cliques]
        found = []
        for block in self.blocks:
            verdict = "definite" if block in leaders else block.verdict.replace("ring", "indirect")
            reported = [(record.kind, record.bytes, record.blocks) for record in records.get(block.id, [])]
            if has_own_rules and verdict == "possible" and reported == [("reachable", block.size, 1)]:
                self.n_explained += 1
            elif reported != [(verdict, block.size, 1)]:
                found.append(f"block {block.id} is {verdict}, {block.size} bytes; reported: {reported}")
        found = found or self._misplaced_indirect_bytes(leaders, records)
        return [f"graph {self.seed}: {text}" for text in found]

    def _misplaced_indirect_bytes(self, leaders, records):
        """Each leader has its own clique's bytes, and the leaders together have the shared bytes once."""
        surplus = [
            records[leader.id][0].indirect_bytes + leader.size - sum(block.size for block in ring + children)
            for leader, (ring, children) in zip(leaders, self.cliques)
        ]
        shared_bytes = sum(block.size for block in self.shared)
        if min(surplus, default=0) < 0 or sum(surplus) != shared_bytes:
            return [f"the leaders took {surplus} of {shared_bytes} shared bytes"]
        return []


def records_by_block(log):
    records = {}
    for record in log.records:
        digits = [name.removeprefix("digit_") for name in record.functions if name.startswith("digit_")]
        if digits:
            records.setdefault(int("".join(digits)), []).append(record)
    return records


def graphs_and_script(seeds):
    """The graphs of one process, and the input that builds them."""
    graphs, lines, used_slots, next_id = [], [], Counter(), 0
    for seed in seeds:
        graphs.append(Graph(seed, next_id))
        lines += graphs[-1].script(used_slots)
        next_id += len(graphs[-1].blocks)
    return graphs, "\n".join(lines)


def builder_for(build, seeds):
    return build("dropin/graph_builder.c", ["-O0", "-O2"][seeds[0] // GRAPHS_PER_PROCESS % 2])


def judge(valgrind, build, tool, seeds, has_own_rules=False):
    """Builds one process's graphs. Returns them and every disagreement with the tool's records."""
    graphs, script = graphs_and_script(seeds)
    variant = seeds[0] // GRAPHS_PER_PROCESS
    reuse_at_once = ["--freelist-vol=0"] if variant % 4 >= 2 else []
    options = ["--leak-check=full", "--show-leak-kinds=all", *reuse_at_once]
    options += [] if has_own_rules else [MEMCHECKS_RULES]
    run = valgrind.run(tool, builder_for(build, seeds), *options, stdin=script)
    records = records_by_block(run.log)
    return graphs, [text for graph in graphs for text in graph.disagreements(records, has_own_rules)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--graphs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first graph")
    parser.add_argument("--tool", choices=["memlab", "memcheck"], default="memlab")
    parser.add_argument("--own-rules", action="store_true", help="use all of memlab's heuristics")
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.graphs)
    blocks = disagreements = explained = possible = 0
    with tempfile.TemporaryDirectory() as folder:
        valgrind, build = Valgrind(lambda: folder), Compiler(Path(folder))
        for start in range(0, len(seeds), GRAPHS_PER_PROCESS):
            with contextlib.redirect_stdout(io.StringIO()):
                batch = seeds[start:][:GRAPHS_PER_PROCESS]
                graphs, found = judge(valgrind, build, arguments.tool, batch, arguments.own_rules)
            for text in found:
                print(text)
            blocks += sum(len(graph.blocks) for graph in graphs)
            disagreements += len(found)
            explained += sum(graph.n_explained for graph in graphs)
            possible += sum(block.verdict == "possible" for graph in graphs for block in graph.blocks)
    print(f"{arguments.tool}: {len(seeds):,} graphs, {blocks:,} blocks, {disagreements:,} disagreements")
    if arguments.own_rules:
        print(f"{explained:,} of {possible:,} blocks behind interior pointers count as reachable")
    return 1 if disagreements else 0


if __name__ == "__main__":
    sys.exit(main())
