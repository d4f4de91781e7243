// SPDX-License-Identifier: GPL-2.0-or-later
// Spells a route as one would type it into a debugger.

#include "core/holders/paths.h"

#include "core/holders/labels.h"
#include "core/support/text.h"

enum { LONGEST_PATH = 400 };

static const HChar* in_brackets_if_needed(Names* names, const HChar* path)
{
   return path[0] == '*' ? label_format(names, "(%s)", path) : path;
}

// A pointer to an array is indexed as it is, and a pointer to a container is dereferenced first.
static const HChar* join(Names* names, const HChar* path, const Route* from, const Route* route)
{
   const HChar* step = route->step;
   if (from->join == JOIN_CLASS)
      return step[0] == '.' ? label_format(names, "%s::%s", path, step + 1)
                            : label_format(names, "%s%s", path, step);
   if (from->join != JOIN_POINTER || route->is_from_array)
      return step[0] ? label_format(names, "%s%s", in_brackets_if_needed(names, path), step) : path;
   if (step[0] == '.')
      return label_format(names, "%s->%s", in_brackets_if_needed(names, path), step + 1);
   if (!path[0])
      return step;
   return step[0] ? label_format(names, "(*%s)%s", path, step) : label_format(names, "*%s", path);
}

// As in "list->next*" or "tree->{left,right}*", where the star means "any number of times".
static const HChar* with_links(Names* names, const HChar* path, const Route* route)
{
   if (route->n_links == 0)
      return path;
   // In the order of the alphabet, so that the path is the same whichever link was met first.
   const HChar* sorted[MAX_ROUTE_LINKS];
   UInt count = MIN_OF(route->n_links, MAX_ROUTE_LINKS);
   for (UInt i = 0; i < count; i++) {
      UInt position = 0;
      for (UInt other = 0; other < count; other++)
         position += strcmp(route->links[other], route->links[i]) < 0;
      sorted[position] = route->links[i];
   }
   const HChar* links = sorted[0];
   for (UInt i = 1; i < count; i++)
      links = label_format(names, "%s,%s", links, sorted[i]);
   if (count > 1 || links[strcspn(links, "[.-*")])
      links = label_format(names, "{%s%s}", links, route->n_links > count ? ",..." : "");
   return label_format(
      names, "%s%s%s*", in_brackets_if_needed(names, path), route->join == JOIN_OBJECT ? "" : "->", links);
}

// NOLINTNEXTLINE(misc-no-recursion): routes are not deep
static const HChar* spell(const Routes* routes, RouteId start, const Route* route)
{
   const Route* from = &routes->all.items[route->parent];
   if (!route->step || !route->has_blocks)
      return route->step;
   const HChar* path = route->parent == start ? ""
      : from->join == JOIN_CLASS              ? from->shape->name
                                              : spell(routes, start, from);
   if (path && !start && from->join != JOIN_CLASS)
      path = with_links(routes->names, path, from);
   return path && strlen(path) + strlen(route->step) < LONGEST_PATH ? join(routes->names, path, from, route)
                                                                    : NULL;
}

const HChar* path_of(const Routes* routes, const Route* route)
{
   const HChar* path = spell(routes, 0, route);
   path = path ? with_links(routes->names, path, route) : NULL;
   return path && strlen(path) < LONGEST_PATH ? path : NULL;
}

const HChar* path_between(const Routes* routes, RouteId earlier, const Route* route)
{
   Names* names = routes->names;
   const HChar* path = spell(routes, earlier, route);
   if (!path)
      return label_format(names, "...");
   return label_format(names, "%s",
      path + (text_starts_with(path, "->") || text_starts_with(path, "::") ? 2 : path[0] == '.'));
}
