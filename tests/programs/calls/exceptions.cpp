// SPDX-License-Identifier: GPL-2.0-or-later
// Exceptions that pass through destructors, are thrown again, and come from virtual functions.

#include "calls.h"

#include <stdexcept>

struct Guard {
   FUNCTION ~Guard()
   {
      work(10);
   }
};

struct Shape {
   virtual ~Shape() = default;
   virtual void draw(int depth) = 0;
};

struct Broken : Shape {
   FUNCTION void draw(int depth) override
   {
      Guard guard;
      if (depth == 0)
         throw std::runtime_error("broken");
      draw(depth - 1);
   }
};

FUNCTION static void rethrow(Shape& shape)
{
   try {
      shape.draw(3);
   } catch (...) {
      work(20);
      throw;
   }
}

FUNCTION static void after_catch()
{
   work(100000);
}

FUNCTION static void exceptions()
{
   Broken shape;
   for (int i = 0; i < 5; i++) {
      try {
         rethrow(shape);
      } catch (const std::exception&) {
         sink = i;
      }
      after_catch();
   }
}

MAIN(CASE(exceptions))
