# SPDX-License-Identifier: GPL-2.0-or-later
"""More shapes, which are only scored. Do not tune the tracker on them: they show how well it carries over."""

from losses.shapes import HOLDER, Shape

HELD_OUT = [
    Shape("unlinked", "out-of-scope overwritten", """
struct n@ { struct n@ *next; int key; };
struct n@ *head@;
$LINKAGE void push@(struct n@ *node, int key) {
   node->key = key;
   node->next = head@;
   head@ = node;
}
$LINKAGE void remove@(int key) {
   for (struct n@ **link = &head@; *link; link = &(*link)->next) {
      if ((*link)->key == key) {
         *link = (*link)->next; // LOST
         break;
      }
   }
   same(0);
}
void case@(void) {
   push@((struct n@ *)malloc(16), 1);
   push@((struct n@ *)$ALLOC, 2);
   push@((struct n@ *)malloc(16), 3);
   use(&head@);
   remove@(same(2));
}"""),
    Shape("goto", "out-of-scope", """
int work@(int n) {
   int status = 0;
   char *first = (char *)malloc(8);
   use(first); // or the compiler would leave it out
   char *second = $ALLOC;
   $PASS(second);
   if (same(n)) {
      status = -1;
      goto out;
   }
   free(second);
out:
   free(first); // LAST
   return status; // LOST
}
void case@(void) {
   same(work@(same(0)) + work@(same(1)));
}"""),
    Shape("switch", "out-of-scope", """
$LINKAGE int work@(int kind) {
   char *p = $ALLOC;
   $PASS(p);
   switch (same(kind)) {
   case 1:
      free(p);
      return 10;
   case 2:
      same(2); // LAST
      return 20; // LOST
   default:
      keep(p);
      return 30;
   }
}
void case@(void) {
   for (int kind = 1; kind < same(4); kind++)
      same(work@(kind));
}"""),
    Shape("struct local", "out-of-scope", """
struct b@ { size_t length; $FIELDS char *data; };
$LINKAGE void fill@(struct b@ *buffer) {
   buffer->data = $ALLOC;
   buffer->length = 1;
}
int work@(void) {
   struct b@ buffer;
   fill@(&buffer);
   use(&buffer);
   if (same(1))
      return -1; // LOST
   free(buffer.data);
   return 0;
}
void case@(void) {
   same(work@());
}"""),
    Shape("filled twice", "overwritten", """
OPAQUE void fill@(char **out, char *text) {
   *out = text; // LOST
}
void case@(void) {
   char *p;
   fill@(&p, $ALLOC);
   $PASS(p);
   fill@(&p, other());
   use(p);
}"""),
    Shape("nested free", "freed", HOLDER + """
struct o@ { $FIELDS struct s@ *inner; };
$LINKAGE void destroy@(struct o@ *outer) {
   $NOISE
   free(outer->inner); // LOST
   free(outer);
}
void case@(void) {
   struct o@ *outer = (struct o@ *)calloc(1, sizeof *outer);
   outer->inner = open@();
   use(outer);
   destroy@(outer);
}"""),
    Shape("ring buffer", "overwritten", """
char *slots@[4];
$LINKAGE void put@(int n, char *text) {
   slots@[n % 4] = text; // LOST
}
void case@(void) {
   put@(same(0), $ALLOC);
   for (int n = 1; n < same(6); n++)
      put@(n, other());
   use(slots@);
}"""),
    Shape("tested only", "never-stored", """
OPAQUE char *find@(void) {
   char *p = $ALLOC;
   use(p);
   return p;
}
void case@(void) {
   if (find@() != NULL) // LOST
      same(1);
   $NOISE
   same(2);
}"""),
    Shape("failed realloc", "overwritten", """
int work@(void) {
   char *p = $ALLOC;
   $PASS(p);
   p = (char *)realloc(p, (size_t)same(-1) / 2); // LOST
   if (!p)
      return -1;
   keep(p);
   return 0;
}
void case@(void) {
   same(work@());
}"""),
    Shape("sorted", "overwritten", """
int compare@(const void *a, const void *b) {
   return (*(char *const *)a != NULL) - (*(char *const *)b != NULL);
}
void case@(void) {
   char **items = (char **)calloc($COUNT + 1, sizeof *items);
   keep(items);
   items[0] = $ALLOC;
   qsort(items, $COUNT + 1, sizeof *items, compare@);
   items[$COUNT] = NULL; // LOST
   use(items);
}"""),
    Shape("destructor", "freed", """
struct T@ {
   char *text;
   T@() : text($ALLOC) {}
   virtual ~T@() { same(1); } // LOST
};
void case@() {
   T@ *object = new T@;
   use(object);
   delete object; // LOST
   same(0);
}""", True),
    Shape("assigned", "overwritten", """
class T@ {
   char *text_ = nullptr;
public:
   void reset(char *text) {
      text_ = text; // LOST
   }
};
void case@() {
   auto *object = new T@;
   keep(object);
   object->reset($ALLOC);
   use(object);
   object->reset($OTHER);
   use(object);
}""", True),
    Shape("cleared list", "freed", """
std::list<char *> g@;
void case@() {
   g@.push_back($ALLOC);
   use(&g@);
   g@.clear(); // LOST
   same(0);
}""", True),
    Shape("thrown here", "exception", """
OPAQUE void work@(int n) {
   char *p = $ALLOC;
   $PASS(p);
   if (same(n))
      throw n; // LOST
   free(p);
}
void case@() {
   try { work@(1); } catch (...) { same(0); }
}""", True),
]  # fmt: skip
