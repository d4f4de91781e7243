// SPDX-License-Identifier: GPL-2.0-or-later
// Containers that all grow. The program uses one whole and one in part, and only walks or rehashes the
// others. With an argument it also waits for that many milliseconds before each round.

#include "memlab.h"

#include <cstdlib>
#include <list>
#include <map>
#include <unistd.h>
#include <unordered_map>
#include <vector>

struct Payload {
   long words[30];
};

struct Cache {
   std::unordered_map<long, Payload> entries_;
};

struct App {
   Cache cache_;
   std::list<Payload> history_;
   std::map<long, std::vector<long>> sessions_;
   std::list<Payload> counters_;
} app;

static volatile long sink;
static void* volatile spare;

static void grow(long first, long count)
{
   for (long key = first; key < first + count; key++) {
      app.cache_.entries_[key].words[0] = key;
      if (key % 2)
         app.history_.emplace_back();
      app.counters_.emplace_back();
      app.sessions_[key].assign(64, key);
   }
}

static void work()
{
   app.cache_.entries_.rehash(2 * app.cache_.entries_.bucket_count());
   for (auto item = app.history_.begin(); item != app.history_.end(); ++item)
      sink = sink + 1;
   for (auto& counter : app.counters_)
      counter.words[7]++;
   for (const auto& session : app.sessions_)
      for (long word : session.second)
         sink = sink + session.first + word;
}

int main(int argc, char** argv)
{
   [] { spare = std::malloc(1 << 20); }();
   for (long round = 0; round < 4; round++) {
      if (argc > 1)
         usleep(1000 * std::strtol(argv[1], nullptr, 10));
      grow(round * 1000, 1000);
      work();
      MEMLAB_CHECKPOINT("round");
   }
   // The destructors would empty the containers.
   _exit(0);
}
