// SPDX-License-Identifier: GPL-2.0-or-later
// Holds a different number of bytes in each way that holders must name, or must not.

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unordered_map>
#include <vector>

#include "memlab.h"

struct Session {
   long id;
   std::vector<char> history_; // declares history_
};

struct Store {
   std::unordered_map<int, Session> by_user_;
   std::unordered_map<int, Session> by_token_; // declares by_token_
   std::map<int, std::list<Session>::iterator> index_;
   std::list<Session> recent_;
};

struct Plugin {
   virtual ~Plugin() = default;
};

struct Logger : Plugin {
   void* lines = malloc(31000);
};

struct Node {
   Node *next, *previous;
   void* buffer;
};

struct Tree {
   Tree *left, *right;
};

struct Header {
   long kind;
   void* name;
};

// Twice the size of its header, and yet no array of two.
struct Extended {
   Header header;
   void* extra;
   long spare;
};

struct Message {
   long count;
   void* parts[];
};

struct App {
   Session* current; // points into by_token_
   std::unique_ptr<Store> store_;
   void* context;
   union {
      Header* header;
      Node* node;
   } either;
   Header* base;
   Header* table;
   Message* message;
   Tree* tree;
} app;

Node* sessions;
std::map<int, std::string> prices, orders;

struct Plain {
   void* first;
};
struct Longer : Plain {
   void* second;
};
struct Hider : Plain {
   void* first;
};
struct alignas(16) Wide {
   void *one, *two;
};
struct Middle : virtual Wide {
   void *left, *centre, *right;
};
struct Outer : virtual Middle {
   void *own, *other;
};

// Each of these could mislead.
struct Traps {
   std::vector<Header*> spare, in_use;
   std::optional<Header> pending;
   std::vector<Header> live;
   std::shared_ptr<Plain> plain;
   Hider hider;
   Outer outer;
} traps;

struct Child;
struct Parent {
   std::vector<std::shared_ptr<Child>> children_;
};
struct Child {
   std::shared_ptr<Parent> parent_;
};

static volatile sig_atomic_t n_signals;

[[gnu::noinline]] static void fill(std::unordered_map<int, Session>& map, int count)
{
   for (int i = 0; i < count; i++) {
      Session& session = map[i];
      session.history_.resize(1000); // allocates histories
   }
}

[[gnu::noinline]] static void fill(std::map<int, std::string>& map, int count)
{
   for (int i = 0; i < count; i++) {
      std::string& text = map[i];
      text.assign(99, 'x');
   }
}

static Tree* grow(int depth)
{
   return depth ? new Tree{grow(depth - 1), grow(depth - 1)} : nullptr;
}

[[gnu::noinline]] static void lose_a_family()
{
   auto parent = std::make_shared<Parent>();
   parent->children_.push_back(std::make_shared<Child>());
   parent->children_[0]->parent_ = parent;
}

[[gnu::noinline]] static void set_traps()
{
   traps.spare.push_back(new Header);
   traps.spare[0]->name = malloc(41000);
   traps.in_use.push_back(traps.spare.back());
   traps.spare.pop_back();
   traps.pending = Header{0, malloc(42000)};
   traps.live.push_back(*traps.pending);
   traps.pending.reset();
   auto longer = std::make_shared<Longer>();
   longer->second = malloc(43000);
   traps.plain = longer;
   traps.hider.Plain::first = malloc(44000);
   traps.outer.centre = malloc(45000);
}

[[gnu::noinline]] static void build(int n_tokens)
{
   app.store_ = std::make_unique<Store>();
   fill(app.store_->by_user_, 20);
   fill(app.store_->by_token_, n_tokens);
   app.current = &app.store_->by_token_[7];
   for (int i = 0; i < 30; i++)
      app.store_->index_[i] =
         app.store_->recent_.insert(app.store_->recent_.end(), {i, std::vector<char>(1000)});
   app.context = new Logger;
   app.either.node = new Node{nullptr, nullptr, nullptr};
   app.either.node->buffer = malloc(32000);
   app.base = &(new Extended{})->header;
   app.base->name = malloc(33000);
   reinterpret_cast<Extended*>(app.base)->extra = malloc(34000);
   app.table = new Header[100];
   app.message = static_cast<Message*>(calloc(1, sizeof(Message) + 100 * sizeof(void*)));
   for (int i = 0; i < 100; i++) {
      app.table[i].name = malloc(350);
      app.message->parts[i] = malloc(360);
      sessions = new Node{sessions, nullptr, nullptr};
      sessions->buffer = malloc(370);
      if (sessions->next)
         sessions->next->previous = sessions;
   }
   app.tree = grow(8);
   fill(prices, 110);
   fill(orders, 120);
}

// After this, a new process or program is fatal.
static bool confine(const char* folder)
{
   sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_execve, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
   sock_fprog filter = {sizeof rules / sizeof rules[0], rules};
   return chroot(folder) == 0 && chdir("/") == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

// The number of tokens, and optionally a folder to be confined to.
int main(int, char** argv)
{
   signal(SIGCHLD, [](int) { n_signals = n_signals + 1; });
   prctl(PR_SET_CHILD_SUBREAPER, 1);
   if (argv[2] && !confine(argv[2]))
      return 1;
   lose_a_family();
   set_traps();
   build(atoi(argv[1]));
   std::vector<std::string> queue(38, std::string(999, 'x'));
   Header* request = new Header{0, malloc(39000)};
   __asm__ volatile("" : "+r"(request));
   MEMLAB_CHECKPOINT(nullptr);
   printf("%d signals, wait gives %d\n", n_signals, waitpid(-1, nullptr, WNOHANG));
   fflush(stdout);
   __asm__ volatile("" : : "r"(request), "r"(&queue) : "memory");
   _exit(0);
}
