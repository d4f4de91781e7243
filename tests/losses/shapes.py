# SPDX-License-Identifier: GPL-2.0-or-later
"""The ways in which a generated case loses its block. planted.py fills them in.

In a shape, @ is the case's number, and a word in capitals after $ is chosen at random. The line with
`// LOST` loses the block. If that is a return, `// LAST` marks the statement that runs just before it.
"""

from typing import NamedTuple


class Shape(NamedTuple):
    name: str
    manners: str  # those that are right
    text: str
    is_cxx: bool = False


HOLDER = """
struct s@ { $FIELDS char *name; $FIELDS };
$LINKAGE struct s@ *open@(void) {
   struct s@ *s = (struct s@ *)calloc(1, sizeof *s);
   s->name = $ALLOC;
   use(s);
   return s;
}
"""

TUNED = [
    Shape("global", "overwritten", """
char *g@;
$LINKAGE void set@(char *text) {
   $NOISE
   g@ = text; // LOST
   use(&g@);
}
void case@(void) {
   g@ = $ALLOC;
   $PASS(g@);
   set@($OTHER);
}"""),
    Shape("member", "overwritten", HOLDER + """
$LINKAGE void rename@(struct s@ *s) {
   $PASS(s->name);
   s->name = $OTHER; // LOST
   $NOISE
}
void case@(void) {
   struct s@ *s = open@();
   keep(s);
   rename@(s);
}"""),
    Shape("two holders", "overwritten", HOLDER + """
char *g@;
void case@(void) {
   struct s@ *s = open@();
   keep(s);
   g@ = s->name;
   use(&g@);
   s->name = NULL;
   $NOISE
   use(s);
   g@ = $OTHER; // LOST
   use(&g@);
}"""),
    Shape("local reused", "overwritten", """
void case@(void) {
   char *p = $ALLOC;
   $PASS(p);
   $NOISE
   p = (char *)malloc(8); // LOST
   use(p);
   free(p);
}"""),
    Shape("struct copy", "overwritten", HOLDER + """
void case@(void) {
   struct s@ *s = open@();
   struct s@ *copy = (struct s@ *)calloc(1, sizeof *copy);
   keep(s);
   keep(copy);
   *copy = *s;
   use(copy);
   memset(s, 0, sizeof *s);
   use(s);
   *copy = *s; // LOST
   use(copy);
}"""),
    Shape("memmove", "overwritten", """
void case@(void) {
   char **items = (char **)calloc($COUNT + 2, sizeof *items);
   keep(items);
   items[1] = $ALLOC;
   use(items);
   memmove(items, items + 1, same($COUNT + 1) * sizeof *items);
   $NOISE
   memmove(items, items + 1, same($COUNT + 1) * sizeof *items); // LOST
   use(items);
}"""),
    Shape("container", "freed", HOLDER + """
$LINKAGE void close@(struct s@ *s) {
   $PASS(s->name);
   free(s); // LOST
   $NOISE
}
void case@(void) {
   struct s@ *s = open@();
   $NOISE
   close@(s);
}"""),
    Shape("grown table", "freed", """
void case@(void) {
   char **items = (char **)calloc(2, sizeof *items);
   items[1] = $ALLOC;
   use(items);
   items = (char **)realloc(items, same($COUNT + 900) * sizeof *items);
   use(items);
   free(items); // LOST
   $NOISE
}"""),
    Shape("shrunk table", "shrunk", """
void case@(void) {
   char **items = (char **)calloc($COUNT + 2, sizeof *items);
   items[$COUNT + 1] = $ALLOC;
   use(items);
   items = (char **)realloc(items, sizeof *items); // LOST
   keep(items);
}"""),
    Shape("error path", "out-of-scope", """
$LINKAGE int load@(int n) {
   char *p = $ALLOC;
   if (same(n) == 5) {
      free(p);
      return -2;
   }
   $PASS(p);
   if (same(n) == 1) {
      $COMPLAIN
      return -1; // LOST
   }
   $NOISE
   free(p);
   return 0;
}
void case@(void) {
   same(load@(same(0)) + load@(same(1)));
}"""),
    Shape("void error path", "out-of-scope", """
$LINKAGE void load@(int n) {
   char *p = $ALLOC;
   $PASS(p);
   if (same(n) == 1) {
      same(9); // LAST
      return; // LOST
   }
   $NOISE
   use(p);
   free(p);
}
void case@(void) {
   load@(same(0));
   load@(same(1));
}"""),
    Shape("forgotten", "out-of-scope", """
$LINKAGE int load@(void) {
   char *p = $ALLOC;
   $PASS(p);
   $NOISE
   same(4); // LAST
   return 7; // LOST
}
void case@(void) {
   same(load@());
}"""),
    Shape("taken", "out-of-scope", HOLDER + """
$LINKAGE char *take@(struct s@ *s) {
   char *name = s->name;
   s->name = NULL;
   return name;
}
int work@(struct s@ *s) {
   char *p = take@(s);
   $PASS(p);
   if (same(1))
      return -1; // LOST
   free(p);
   return 0;
}
void case@(void) {
   struct s@ *s = open@();
   keep(s);
   same(work@(s));
}"""),
    Shape("out parameter", "out-of-scope", """
$LINKAGE int get@(char **out) {
   *out = $ALLOC;
   return same(0);
}
int work@(void) {
   char *p;
   if (get@(&p) != 0)
      return -3;
   $PASS(p);
   if (same(1))
      return -1; // LOST
   free(p);
   return 0;
}
void case@(void) {
   same(work@());
}"""),
    Shape("ring", "out-of-scope", """
struct n@ { struct n@ *next; };
$LINKAGE struct n@ *ring@(void) {
   struct n@ *first = (struct n@ *)$ALLOC;
   struct n@ *second = (struct n@ *)malloc(16);
   first->next = second;
   second->next = first;
   use(first);
   return first;
}
int work@(void) {
   struct n@ *ring = ring@();
   $PASS(ring);
   if (same(1))
      return -1; // LOST
   keep(ring);
   return 0;
}
void case@(void) {
   same(work@());
}"""),
    Shape("longjmp", "longjmp", """
jmp_buf back@;
OPAQUE void fail@(void) { longjmp(back@, 1); }
void work@(void) {
   char *p = $ALLOC;
   $PASS(p);
   if (same(1))
      fail@(); // LOST
   free(p);
}
void case@(void) {
   if (!setjmp(back@))
      work@();
}"""),
    Shape("ignored", "never-stored", """
$LINKAGE char *make@(void) {
   char *p = $ALLOC;
   $PASS(p);
   return p;
}
void case@(void) {
   $NOISE
   make@(); // LOST
   $NOISE
}"""),
    Shape("argument", "never-stored", """
void case@(void) {
   $NOISE
   $PASS($ALLOC); // LOST
   $NOISE
}"""),
    Shape("thread exit", "thread-ended", """
void *work@(void *argument) {
   char *p = $ALLOC;
   $PASS(p);
   if (same(1))
      pthread_exit(NULL); // LOST
   free(p);
   return argument;
}
void case@(void) {
   run_thread(work@);
}"""),
    Shape("thread variable", "thread-ended", """
__thread char *t@;
void *work@(void *argument) {
   t@ = $ALLOC; // LOST
   $PASS(t@);
   return argument;
}
void case@(void) {
   run_thread(work@);
}"""),
    Shape("mapping", "unmapped", """
void case@(void) {
   char **table = (char **)mmap(NULL, 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   table[$COUNT * 100] = $ALLOC;
   use(table);
   munmap(table, 65536); // LOST
   $NOISE
   same(0);
}"""),
    Shape("library", "unloaded", """
void case@(void) {
   void *library = dlopen(plugin, RTLD_NOW);
   *(char **)dlsym(library, "kept") = $ALLOC;
   dlclose(library); // LOST
   same(0);
}"""),
    Shape("exception", "exception", """
OPAQUE void check@(int n) { if (n) throw n; }
void work@() {
   $GUARD
   char *p = $ALLOC;
   $PASS(p);
   check@(same(1)); // LOST
   free(p);
}
void case@() {
   try { work@(); } catch (int) { same(0); }
}""", True),
    Shape("destructors", "out-of-scope", """
int work@(int n) {
   $GUARD
   char *p = $ALLOC;
   $PASS(p);
   if (same(n))
      return -1; // LOST
   free(p);
   return 0;
}
void case@() {
   same(work@(0) + work@(1));
}""", True),
    Shape("vector", "freed", """
void case@() {
   auto *items = new std::vector<char *>;
   items->push_back($ALLOC);
   for (int i = 0; i < $COUNT; i++)
      items->push_back(nullptr);
   use(items);
   delete items; // LOST
   same(0);
}""", True),
    Shape("map", "freed", """
std::map<int, char *> g@;
void case@() {
   g@[1] = $ALLOC;
   g@[2] = nullptr;
   use(&g@);
   g@.erase(1); // LOST
   same(0);
}""", True),
    Shape("released", "never-stored overwritten", """
void case@() {
   std::unique_ptr<char[]> owner(new char[$SIZE]);
   use(&owner);
   owner.release(); // LOST
   use(&owner);
}""", True),
]  # fmt: skip
