// SPDX-License-Identifier: GPL-2.0-or-later
// Follows io_submit, io_getevents and io_destroy.

#include "kernel/aio.h"

#include "core/support/word_map.h"

#include "pub_tool_vkiscnums.h"

// The kernel refuses more requests than its rings have room for, which is this many by default.
enum { MAX_REQUESTS = 1 << 16 };

// A program may use one control block for several requests at once.
typedef struct Request {
   struct Request* next; // with the same control block
   Addr context;
   UWord data, buffer;
} Request;

static WordMap requests; // by the address of the control block
static VECTOR(Addr) contexts;

static Bool read_control_block(Addr list, Word index, Addr* address, struct vki_iocb* block)
{
   return system_copy_if_readable(list + index * sizeof(Addr), address, sizeof(Addr)) &&
      system_copy_if_readable(*address, block, sizeof *block);
}

static void add(Addr context, Addr address, const struct vki_iocb* block)
{
   Request* request = VG_(malloc)("memlab.aio", sizeof(Request));
   UWord* first = word_map_slot(&requests, address);
   *request = (Request){(Request*)*first, context, (UWord)block->aio_data, (UWord)block->aio_buf};
   *first = (UWord)request;
}

// With no data, it removes all of the block's requests in the context.
static void remove_requests(Addr context, Addr address, const UWord* data)
{
   if (!address || !word_map_get(&requests, address))
      return;
   for (Request** link = (Request**)word_map_slot(&requests, address); *link;) {
      Request* request = *link;
      if (request->context != context || (data && request->data != *data)) {
         link = &request->next;
         continue;
      }
      *link = request->next;
      VG_(free)(request);
      if (data)
         break;
   }
   if (!word_map_get(&requests, address))
      word_map_remove(&requests, address);
}

static void destroy(Addr context)
{
   VECTOR(Addr) blocks = {0};
   for (SizeT i = 0; i < requests.capacity; i++)
      vector_push(&blocks, requests.entries[i].key);
   vector_for_each (address, &blocks)
      remove_requests(context, *address, NULL);
   vector_free(&blocks);
   for (SizeT i = contexts.count; i-- > 0;)
      if (contexts.items[i] == context)
         contexts.items[i] = contexts.items[--contexts.count];
}

void aio_before_syscall(UInt number, const UWord* arguments)
{
   Addr address;
   struct vki_iocb block;
   if (number != __NR_io_submit)
      return;
   for (Word i = 0;
        i < MIN_OF((Word)arguments[1], MAX_REQUESTS) && read_control_block(arguments[2], i, &address, &block);
        i++)
      add(arguments[0], address, &block);
}

static void take_back_refused(const UWord* arguments, Word n_accepted)
{
   Addr address;
   struct vki_iocb block;
   for (Word i = n_accepted;
        i < MIN_OF((Word)arguments[1], MAX_REQUESTS) && read_control_block(arguments[2], i, &address, &block);
        i++)
      remove_requests(arguments[0], address, &(UWord){(UWord)block.aio_data});
}

static Bool collects_events(UInt number)
{
#ifdef __NR_io_pgetevents // Valgrind refuses it where its headers lack it
   if (number == __NR_io_pgetevents)
      return True;
#endif
   return number == __NR_io_getevents;
}

void aio_after_syscall(UInt number, const UWord* arguments, SysRes result)
{
   struct vki_io_event event;
   Addr context;
   if (number == __NR_io_submit)
      take_back_refused(arguments, sr_isError(result) ? 0 : (Word)sr_Res(result));
   if (sr_isError(result))
      return;
   if (collects_events(number)) {
      for (UWord i = 0; i < sr_Res(result) &&
           system_copy_if_readable(arguments[3] + i * sizeof event, &event, sizeof event);
           i++)
         remove_requests(arguments[0], (Addr)event.obj, &(UWord){(UWord)event.data});
   } else if (number == __NR_io_setup && system_copy_if_readable(arguments[1], &context, sizeof context)) {
      vector_push(&contexts, context);
   } else if (number == __NR_io_destroy) {
      destroy(arguments[0]);
   }
}

void aio_forget_all(void)
{
   while (contexts.count > 0)
      destroy(contexts.items[0]);
}

void aio_for_each_held(HeldVisitor visit)
{
   static const Keeper keeper = {HEURISTIC_KERNEL, "aio requests"};
   for (SizeT i = 0; i < requests.capacity; i++) {
      const WordMapEntry* entry = &requests.entries[i];
      for (const Request* request = entry->key ? (const Request*)entry->value : NULL; request;
           request = request->next) {
         visit(&keeper, entry->key);
         visit(&keeper, request->data);
         visit(&keeper, request->buffer);
      }
   }
}

// A context is the address of a ring in the program's memory, where events stay after they were collected.
void aio_collect_spent(RangeMap* spent)
{
   struct vki_aio_ring ring;
   vector_for_each (context, &contexts)
      if (system_copy_if_readable(*context, &ring, sizeof ring))
         range_map_add(spent, *context, *context + sizeof ring + ring.nr * sizeof(struct vki_io_event));
}
