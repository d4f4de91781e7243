// SPDX-License-Identifier: GPL-2.0-or-later
// One global with a member of each kind that the analyser knows.

#include <array>
#include <atomic>
#include <cstdlib>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

namespace shop
{

struct Item {
   long number;
   void* bytes;
};

struct alignas(32) Aligned {
   void* bytes;
};

struct Empty {
};

struct Left {
   void* left;
};

struct Common {
   void* common;
};

struct Right : virtual Common {
   void* right;
};

struct Names : std::vector<Item> {
};

struct Plugin {
   virtual ~Plugin() = default;
};

template <typename Number> struct Counter : Plugin {
   void* counts = nullptr;
};

struct Store : Left, Right {
   [[no_unique_address]] Empty policy;
   Item* plain;
   Item grid[2][3];
   union {
      Item* first;
      Left* second;
   } either;
   std::string text;
   std::vector<Item> vector;
   std::vector<std::string> words;
   std::deque<Item> deque;
   std::list<Aligned> list;
   std::forward_list<Item> forward;
   std::map<std::string, Item> map;
   std::multiset<Item*> set;
   std::unordered_map<int, Item> hash;
   std::unique_ptr<Item> unique;
   std::shared_ptr<Item> shared;
   std::weak_ptr<Item> weak;
   std::vector<Item>::iterator cursor;
   std::array<Item, 2> pair;
   std::optional<Item> maybe;
   std::tuple<int, Item> tuple;
   std::queue<Item> queue;
   std::atomic<Item*> atomic;
   std::function<void()> callback;
   Names names;

   [[gnu::always_inline]] void restock(int count)
   {
      plain = static_cast<Item*>(calloc(count, sizeof(Item))); // the inlined call
   }
};

Store store; // the global
thread_local Item t_item;
std::shared_ptr<Plugin> plugin;

} // namespace shop

extern "C" [[gnu::noinline]] void restock_all(int count)
{
   shop::store.restock(count); // the outer call
}

int main(int argc, char**)
{
   restock_all(argc);
   shop::t_item.bytes = shop::store.plain;
   shop::plugin = std::make_shared<shop::Counter<unsigned long>>();
   shop::store.map["a"];
   shop::store.hash[1];
   shop::store.list.emplace_back();
}
