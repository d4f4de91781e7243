// SPDX-License-Identifier: GPL-2.0-or-later
// Uses the real GObject library, and leaves some references unreleased.
// lint-flags: -isystem /usr/include/glib-2.0 -isystem /usr/lib/x86_64-linux-gnu/glib-2.0/include

#include <glib-object.h>

typedef struct {
   GInitiallyUnowned parent;
   GObject* child;
   char text[200];
} Document;

static GObject* cached;
static GObject* kept;
static GObjectClass* parent_class;

static void document_init(GTypeInstance* instance, G_GNUC_UNUSED gpointer class)
{
   ((Document*)instance)->child = g_object_new(G_TYPE_OBJECT, NULL);
}

static void document_dispose(GObject* object)
{
   g_object_unref(g_object_ref(object));
   g_clear_object(&((Document*)object)->child);
   parent_class->dispose(object);
}

static void document_class_init(gpointer class, G_GNUC_UNUSED gpointer data)
{
   parent_class = g_type_class_peek_parent(class);
   G_OBJECT_CLASS(class)->dispose = document_dispose;
}

static void cache_add(GObject* object)
{
   cached = g_object_ref(object); // cached
}

static void cache_clear(void)
{
   g_clear_object(&cached);
}

static void print(GObject* object, int fails)
{
   g_object_ref(object); // held for printing
   if (fails)
      return;
   g_object_unref(object);
}

static void open_and_close(GType type, int fails)
{
   GObject* document = g_object_ref_sink(g_object_new(type, NULL)); // opened
   cache_add(document);
   print(document, 0);
   print(document, fails); // may fail
   cache_clear();
   g_object_unref(document);
}

static void forget(void)
{
   GObject* object = g_object_new(G_TYPE_OBJECT, NULL); // forgotten
   cache_add(object);
   cache_clear();
}

int main(void)
{
   GType type = g_type_register_static_simple(G_TYPE_INITIALLY_UNOWNED, "Document",
      sizeof(GInitiallyUnownedClass), document_class_init, sizeof(Document), document_init, 0);
   kept = g_object_new(type, NULL);
   for (int i = 0; i < 40; i++)
      open_and_close(type, i % 10 == 3);
   forget();
   return 0;
}
