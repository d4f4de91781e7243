// SPDX-License-Identifier: GPL-2.0-or-later
// Holds objects of several classes in a container, and loses others to cycles of shared_ptr.

#include <map>
#include <memory>
#include <string>

namespace net
{

struct Handler {
   virtual ~Handler() = default;
};

struct Upload : Handler {
   std::string body = std::string(1000, 'x');
};

struct Ping : Handler {
   long sent[20] = {};
};

std::map<int, std::unique_ptr<Handler>>* handlers; // declares handlers

} // namespace net

// A type of the newer ABI puts a tag in both symbols.
std::string* motto; // declares motto

__attribute__((noinline)) std::string* make_motto()
{
   return new std::string;
}

struct Child;

struct Parent {
   std::string name = "short";
   std::shared_ptr<Child> child;
};

struct Child {
   long age = 0;
   std::shared_ptr<Parent> parent;
};

static void adopt()
{
   auto parent = std::make_shared<Parent>();
   parent->child = std::make_shared<Child>();
   parent->child->parent = parent;
}

static void add_handler(int id)
{
   if (id % 2)
      (*net::handlers)[id] = std::make_unique<net::Upload>();
   else
      (*net::handlers)[id] = std::make_unique<net::Ping>();
}

int main()
{
   net::handlers = new std::map<int, std::unique_ptr<net::Handler>>;
   motto = make_motto();
   for (int i = 0; i < 10; i++)
      adopt();
   for (int id = 0; id < 2000; id++)
      add_handler(id);
}
