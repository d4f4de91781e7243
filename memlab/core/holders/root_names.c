// SPDX-License-Identifier: GPL-2.0-or-later
// What a root is called.

#include "core/holders/root_names.h"

#include "core/holders/labels.h"

static const HChar* thread_label(const View* view, UInt thread)
{
   Names* names = view->symbols->names;
   const HChar* name = view->ledger->thread_names.items[thread - 1].text;
   return name[0] ? label_format(names, "thread %u \"%s\"", thread, name)
                  : label_format(names, "thread %u", thread);
}

static const HChar* global_label(const View* view, const RootName* name)
{
   Names* names = view->symbols->names;
   const HChar* variable = short_name(names, label_demangle(view->symbols, name->symbol));
   const Place* place = name->variable ? &name->variable->place : NULL;
   if (place && place->file)
      return label_format(names, "global '%s' (%s:%u)", variable, place->file, place->line);
   return label_in_object(view->symbols, label_format(names, "global '%s'", variable), name->path);
}

const HChar* keeper_label(const View* view, const Keeper* keeper)
{
   Names* names = view->symbols->names;
   if (!keeper->what && !keeper->thread)
      return label_format(names, "threads that a fork left behind");
   if (!keeper->what)
      return label_format(names, "%s, which the fork left behind", thread_label(view, keeper->thread));
   return keeper->thread
      ? label_format(names, "the kernel, as %s of %s", keeper->what, thread_label(view, keeper->thread))
      : label_format(names, "the kernel, as %s", keeper->what);
}

const HChar* root_label(const View* view, const RootName* name)
{
   Names* names = view->symbols->names;
   const HChar* thread = name->thread ? thread_label(view, name->thread) : "";
   switch (name->kind) {
   case HOLDER_GLOBAL:
      return global_label(view, name);
   case HOLDER_DATA:
      return label_in_object(view->symbols, "unnamed static data", name->path);
   case HOLDER_TLS:
      return name->symbol ? label_format(names, "thread-local '%s' of %s",
                               short_name(names, label_demangle(view->symbols, name->symbol)), thread)
                          : label_format(names, "thread-local storage of %s", thread);
   case HOLDER_MAPPING:
      if (!name->address)
         return label_format(names, "anonymous mappings");
      return name->path ? label_format(names, "mapping of %s at 0x%lX", name->path, name->address)
                        : label_format(names, "anonymous mapping at 0x%lX", name->address);
   case HOLDER_STACK:
      return name->symbol ? label_format(names, "stack of %s in %s", thread, short_name(names, name->symbol))
                          : label_format(names, "stack of %s", thread);
   case HOLDER_REGISTERS:
      return label_format(names, "registers of %s", thread);
   case HOLDER_KERNEL:
   case HOLDER_FORKED:
      return keeper_label(view, &(Keeper){.what = name->symbol, .thread = name->thread});
   default:
      return label_format(names, view->lacks_memory ? "nothing that could be read" : "nothing (lost)");
   }
}
