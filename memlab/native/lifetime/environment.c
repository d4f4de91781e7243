// SPDX-License-Identifier: GPL-2.0-or-later
// What the programs that this one starts find of us in their environment.

#include "native/lifetime/environment.h"

#include <unistd.h>

#include "common/checkpoints/wrappers.h"
#include "common/files/file_list.h"
#include "common/files/handover.h"
#include "common/files/operations.h"
#include "image/runtime/command_line.h"
#include "native/snapshots/identity.h"

#define PRELOAD "LD_PRELOAD="
#define OPTIONS OPTIONS_VARIABLE "="
#define SEPARATORS ": "

Inheritance inheritance = {.parcel = NO_DESCRIPTOR};

const Option inheritance_options[] = {
   {"--links-of", OPTION_TEXT, &inheritance.ancestor, .internal = True},
   {"--links-fd", OPTION_NUMBER, &inheritance.parcel, .high = 1 << 30, .internal = True},
   {0},
};

typedef VECTOR(HChar) Text;

static Bool is_of_wrapper;
static HChar* entry_for_children; // NULL unless they are recorded

static void append(Text* text, const HChar* more)
{
   for (; *more; more++)
      vector_push(text, *more);
}

static void append_word(Text* text, const HChar* word)
{
   append(text, " '");
   for (; *word; word++)
      append(text, *word == '\'' ? "'\\''" : (HChar[]){*word, '\0'});
   append(text, "'");
}

// The next program may start in another folder.
static void append_option(Text* text, const HChar* option)
{
   static const HChar* const with_paths[] = {"--suppressions=", "--extra-debuginfo-path="};
   HChar whole[2 * PATH_CAPACITY];
   for (UInt i = 0; i < COUNT_OF(with_paths); i++) {
      if (text_starts_with(option, with_paths[i]) && option[strlen(with_paths[i])] != '/' &&
         handover_directory()) {
         text_format(whole, sizeof whole, "%s%s/%s", with_paths[i], handover_directory(),
            option + strlen(with_paths[i]));
         option = whole;
      }
   }
   append_word(text, option);
}

static HChar* make_entry(Handover passed, const HChar* links)
{
   Text text = {0};
   append(&text, OPTIONS);
   vector_for_each (option, &options.given)
      append_option(&text, *option);
   if (file_list_reports_leaks)
      append_word(&text, "--leaks-in-report=yes");
   passed.deputy = passed.file_list = NO_DESCRIPTOR;
   passed.is_after_exec = True;
   HChar* option = handover_option(&passed);
   append_word(&text, option);
   host_free(option);
   append(&text, links);
   vector_push(&text, '\0');
   return text.items;
}

static HChar* make_entry_for_children(void)
{
   HChar links[sizeof " --links-of=" + PROCESS_ID_SIZE];
   text_format(links, sizeof links, " --links-of=%s", process.id);
   return make_entry((Handover){.is_child = True}, links);
}

HChar* environment_entry_for_exec(Int parcel)
{
   HChar links[32] = "";
   if (parcel >= 0)
      text_format(links, sizeof links, " --links-fd=%d", parcel);
   return make_entry(handover, links);
}

static Bool names_our_library(const HChar* word, SizeT length)
{
   const HChar* name = path_name(identity.library);
   SizeT start = length;
   while (start > 0 && word[start - 1] != '/')
      start--;
   return (length - start == strlen(name) && memcmp(word + start, name, strlen(name)) == 0) ||
      text_starts_with(word + start, "libmemlab.so");
}

// Stores the entry with our library first, or without it. Gives whether it has any library.
static Bool rewrite_preload(HChar* entry, SizeT capacity, const HChar* libraries, Bool has_ours)
{
   SizeT length = text_format(entry, capacity, PRELOAD "%s", has_ours ? identity.library : "");
   for (SizeT n; *libraries; libraries += n + (libraries[n] != '\0')) {
      n = strcspn(libraries, SEPARATORS);
      if (n > 0 && !names_our_library(libraries, n))
         length += text_format(entry + length, capacity - length, "%s%.*s",
            length > strlen(PRELOAD) ? ":" : "", (Int)n, libraries);
   }
   return length > strlen(PRELOAD);
}

static SizeT preload_capacity(const HChar* libraries)
{
   return sizeof PRELOAD + strlen(identity.library) + strlen(libraries) + 1;
}

// Gives what is to stand in the entry's place, or NULL.
static HChar* adjusted(HChar* entry)
{
   if (text_starts_with(entry, OPTIONS))
      return entry_for_children;
   if (!text_starts_with(entry, PRELOAD))
      return entry;
   const HChar* libraries = entry + strlen(PRELOAD);
   HChar* rewritten = host_alloc(preload_capacity(libraries));
   return rewrite_preload(rewritten, preload_capacity(libraries), libraries, entry_for_children != NULL)
      ? rewritten
      : NULL;
}

void environment_start(void)
{
   Bool is_decided = False;
   vector_for_each (option, &options.given)
      is_decided |= text_starts_with(*option, "--trace-children=");
   is_of_wrapper = !is_decided && only_starts_commands(identity.executable);
   if (native_options.trace_children || is_of_wrapper)
      entry_for_children = make_entry_for_children();
   if (!environ)
      return;
   // In place, because some programs have taken the array's address already.
   HChar** to = environ;
   for (HChar** from = environ; *from; from++) {
      HChar* entry = adjusted(*from);
      *from = NULL;
      if (entry)
         *to++ = entry;
   }
}

// `system` and `popen` go past our stand-ins, so the environment itself must be right.
void environment_in_forked_child(void)
{
   const HChar* parents = entry_for_children;
   if (!parents)
      return;
   entry_for_children = make_entry_for_children();
   for (HChar** entry = environ; entry && *entry; entry++)
      if (*entry == parents)
         *entry = entry_for_children;
}

Bool environment_is_passed_on(void)
{
   return entry_for_children != NULL;
}

Bool environment_is_of_wrapper(void)
{
   return is_of_wrapper;
}

int environment_pass_on(char* const* given, const HChar* entry, Starter start, const void* context)
{
   SizeT count = 0;
   const HChar* libraries = "";
   for (; given && given[count]; count++) {
      if (text_starts_with(given[count], PRELOAD))
         libraries = given[count] + strlen(PRELOAD);
      // The program has chosen options of its own for this child.
      if (text_starts_with(given[count], OPTIONS) && !strstr(given[count], HANDOVER_OPTION))
         entry = given[count];
   }
   HChar preload[preload_capacity(libraries)];
   rewrite_preload(preload, sizeof preload, libraries, True);
   const HChar* entries[count + 3];
   SizeT n = 0;
   for (SizeT i = 0; i < count; i++)
      if (!text_starts_with(given[i], PRELOAD) && !text_starts_with(given[i], OPTIONS))
         entries[n++] = given[i];
   entries[n++] = preload;
   entries[n++] = entry ? entry : entry_for_children;
   entries[n] = NULL;
   return start((char* const*)entries, context);
}
