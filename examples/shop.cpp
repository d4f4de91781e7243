// SPDX-License-Identifier: GPL-2.0-or-later
// A shop that grows in three places. Only the sessions are still needed.

#include <list>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "memlab.h"

struct Order {
   long total = 0;
   char address[500] = {};
};

struct Cache {
   std::unordered_map<int, std::string> pages_;
};

struct Shop {
   Cache cache_;
   std::list<Order> orders_;
   std::map<int, std::vector<long>> sessions_;
   char* upload_ = new char[16 << 20];
};

Shop* shop = new Shop;

static void serve(int request)
{
   shop->cache_.pages_[request].assign(1500, 'x');
   shop->orders_.emplace_back();
   shop->sessions_[request].assign(256, request);
   shop->upload_[request % 4096] = 1;
}

static long take_stock()
{
   long sum = 0;
   for (auto order = shop->orders_.begin(); order != shop->orders_.end(); ++order)
      sum++;
   for (const auto& session : shop->sessions_)
      for (long item : session.second)
         sum += item;
   return sum;
}

int main()
{
   for (int request = 0; request < 1600; request++) {
      if (request % 200 == 0 && request > 0)
         MEMLAB_CHECKPOINT("");
      serve(request);
      if (request % 200 == 199 && take_stock() < 0)
         return 1;
   }
}
