// SPDX-License-Identifier: GPL-2.0-or-later
// Empties the recorder's events into the file of --event-log.

#include "native/lifetime/event_file.h"

void event_file_start(void)
{
}
void event_file_in_forked_child(void)
{
}
ULong event_file_poll(void)
{
   return ~0ULL;
}
void event_file_drain(void)
{
}
void event_file_end(Ending ending)
{
}
void event_file_visit_descriptors(DescriptorVisitor visit, void* context)
{
}
