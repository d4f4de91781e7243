// SPDX-License-Identifier: GPL-2.0-or-later
// A little of everything that a report shows. -DREBUILT adds lines, a function and a larger cache.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

namespace shop
{

#ifdef REBUILT
#line 100
constexpr int cached_pages = 48;

[[gnu::noinline]] void greet()
{
   std::puts("rebuilt");
}
#else
constexpr int cached_pages = 32;

void greet()
{
}
#endif

struct Catalog {
   std::map<int, std::vector<char>> pages;
   int loaded = 0;

   [[gnu::noinline]] void load(int page)
   {
      pages[page].resize(65536); // the peak
      loaded++;
   }
};

char* volatile last_receipt;

[[gnu::noinline]] void print_receipt(const std::string& item)
{
   last_receipt = static_cast<char*>(std::malloc(1337)); // the leak
   std::snprintf(last_receipt, 1337, "paid for %s", item.c_str());
   last_receipt = nullptr;
}

[[gnu::noinline]] size_t price_of(int item)
{
   std::string label(100, static_cast<char>('a' + item % 26)); // the churn
   return std::strlen(label.c_str());
}

[[gnu::noinline]] size_t serve(int customers)
{
   size_t takings = 0;
   for (int customer = 0; customer < customers; customer++) {
      takings += price_of(customer);
      if (customer % 1000 == 0)
         print_receipt("tea");
   }
   return takings;
}

} // namespace shop

int main()
{
   shop::Catalog catalog;
   for (int page = 0; page < shop::cached_pages; page++)
      catalog.load(page);
   std::printf("%zu\n", shop::serve(5000));
   shop::greet();
}
