# SPDX-License-Identifier: GPL-2.0-or-later
"""Parts of the suite that are run alone, as patterns of files under tests/."""

PARTS = {
    # For a developer who waits: the core, the command, and one pass over each part of the tool.
    "quick": """
        core/test_*
        python/test_[!opr]*  python/test_other_heaps.py  python/test_report_command.py
        manual/test_manual_links.py  manual/test_manual_reference.py
        differential/test_heap_graphs.py
        e2e/test_allocation_stacks.py  e2e/test_bad_programs.py  e2e/test_child_processes.py
        e2e/test_exit_report.py  e2e/test_features_together.py  e2e/test_holders_of_servers.py
        e2e/test_native_profile_values.py  e2e/test_own_machinery.py
    """,
    # For CI's second Valgrind: the comparisons with its tools, and all that leans on its internals.
    "versions": """
        internals/test_*  differential/test_*
        e2e/test_allocat*  e2e/test_bad_programs.py  e2e/test_better_verdicts.py
        e2e/test_call_graph_values.py
        e2e/test_child_processes.py  e2e/test_command_live.py  e2e/test_confined_programs.py
        e2e/test_debug_formats.py  e2e/test_exec_files.py  e2e/test_exit_report.py
        e2e/test_features_together.py  e2e/test_file_names.py  e2e/test_holders_of_servers.py
        e2e/test_idle_programs.py  e2e/test_odd_habits.py  e2e/test_own_machinery.py
        e2e/test_plugins_in_turn.py  e2e/test_program_allocator.py  e2e/test_searched_pages.py
        e2e/test_stale_pointers.py  e2e/test_string_functions.py  e2e/test_tight_code.py
    """,
}


def files_of(part, tests):
    files = set()
    for pattern in PARTS[part].split():
        found = set(tests.glob(pattern))
        assert found, f"no test file matches {pattern}, of the part {part}"
        files |= found
    return files
