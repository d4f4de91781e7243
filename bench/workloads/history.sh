#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Makes a repository of 300 commits, each of which rewrites one of 40 files.
git init -q --bare -b main history
for number in $(seq 300); do
   printf 'commit refs/heads/main\ncommitter memlab <> %s +0000\ndata 0\n' "$number"
   printf 'M 644 inline file%s\ndata <<END\n' $((number % 40))
   seq "$number" 7 500
   echo END
done | git --git-dir=history fast-import --quiet
