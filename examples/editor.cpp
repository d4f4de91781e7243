// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps memory in four ways: one owner, two owners, a cycle of shared_ptr, and an interior pointer.

#include <map>
#include <memory>
#include <vector>

struct Edit {
   virtual ~Edit() = default;
};

struct Paste : Edit {
   std::vector<char> text = std::vector<char>(2000);
};

struct Font {
   char glyphs[50000];
};

struct Window;

struct Toolbar {
   std::shared_ptr<Window> window; // should be a weak_ptr
};

struct Window {
   std::shared_ptr<Toolbar> toolbar;
};

// Never destroyed, as in a program that is still running.
auto* undo_history = new std::map<int, std::unique_ptr<Edit>>;
Font* menu_font;
Font* text_font;
char* cursor;

static void paste(int step)
{
   (*undo_history)[step] = std::make_unique<Paste>();
}

static void open_dialog()
{
   auto window = std::make_shared<Window>();
   window->toolbar = std::make_shared<Toolbar>();
   window->toolbar->window = window;
}

static void find_word()
{
   char* line = new char[300]();
   cursor = line + 40;
}

int main()
{
   menu_font = text_font = new Font();
   for (int step = 0; step < 1000; step++)
      paste(step);
   for (int dialog = 0; dialog < 10; dialog++)
      open_dialog();
   find_word();
}
