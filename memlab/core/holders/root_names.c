// SPDX-License-Identifier: GPL-2.0-or-later
// What a root is called.

#include "core/holders/root_names.h"

#include "capture/threads.h"
#include "core/holders/labels.h"
#include "holders/declarations.h"

static const HChar* thread_label(UInt thread)
{
   const HChar* name = thread_names.items[thread - 1].text;
   return name[0] ? label_format("thread %u \"%s\"", thread, name) : label_format("thread %u", thread);
}

static const HChar* global_label(const RootName* name)
{
   const HChar* variable = label_shorten(label_demangle(name->symbol));
   const Declaration* declaration = declarations_get(name->address, name->symbol);
   if (declaration && declaration->file)
      return label_format(
         "global '%s' (%s:%u)", variable, label_file_name(declaration->file), declaration->line);
   return label_in_object(label_format("global '%s'", variable), name->path);
}

const HChar* keeper_label(const Keeper* keeper)
{
   if (!keeper->what)
      return label_format("%s, which the fork left behind", thread_label(keeper->thread));
   return keeper->thread ? label_format("the kernel, as %s of %s", keeper->what, thread_label(keeper->thread))
                         : label_format("the kernel, as %s", keeper->what);
}

const HChar* root_label(const RootName* name)
{
   const HChar* thread = name->thread ? thread_label(name->thread) : "";
   switch (name->kind) {
   case HOLDER_GLOBAL:
      return global_label(name);
   case HOLDER_DATA:
      return label_in_object("unnamed static data", name->path);
   case HOLDER_TLS:
      return name->symbol
         ? label_format("thread-local '%s' of %s", label_shorten(label_demangle(name->symbol)), thread)
         : label_format("thread-local storage of %s", thread);
   case HOLDER_MAPPING:
      return name->path ? label_format("mapping of %s at 0x%lX", name->path, name->address)
                        : label_format("anonymous mapping at 0x%lX", name->address);
   case HOLDER_STACK:
      return name->symbol ? label_format("stack of %s in %s", thread, label_shorten(name->symbol))
                          : label_format("stack of %s", thread);
   case HOLDER_REGISTERS:
      return label_format("registers of %s", thread);
   case HOLDER_KERNEL:
   case HOLDER_FORKED:
      return keeper_label(&(Keeper){.what = name->symbol, .thread = name->thread});
   default:
      return label_format("nothing (lost)");
   }
}
