#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Loads the server on ./socket and stops it. The file "figure" gets the mean number of requests a second.

set -e
trap 'redis-cli -s socket shutdown nosave' EXIT
for _ in $(seq 100); do
   [ -S socket ] || sleep 0.1
done
redis-benchmark -s socket --csv -n 100000 -r 100000 -t set,get,lpush,lpop,sadd,hset,zadd >rates
awk -F '"' 'NR > 1 { seconds += 1 / $4 } END { print (NR - 1) / seconds }' rates >figure
