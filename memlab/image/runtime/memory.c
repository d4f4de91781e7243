// SPDX-License-Identifier: GPL-2.0-or-later
// Our own memory, which never comes from the program's allocator.

#include <linux/errno.h>
#include <linux/futex.h>
#include <linux/mman.h>

#include "common/system/calls.h"
#include "image/runtime/runtime.h"

#ifdef __NR_mmap2
#undef __NR_mmap
#define __NR_mmap __NR_mmap2 // NOLINT(bugprone-reserved-identifier)
#endif

enum {
   SMALLEST_SHIFT = 5,
   LARGEST_SHIFT = 16, // anything bigger has a mapping of its own
   CHUNK_BYTES = 1 << 20,
   ALIGNMENT = 16,
};

typedef struct Header {
   SizeT capacity; // with the header
   struct Header* next_free;
} __attribute__((aligned(ALIGNMENT))) Header;

typedef struct {
   Addr start, end;
} Claim;

enum { UNLOCKED, LOCKED, CONTENDED };

static struct {
   Int lock;
   Header* free[LARGEST_SHIFT + 1];
   UChar *unused, *unused_end;
   Claim* claims; // the first is the list's own mapping
   SizeT n_claims, claims_capacity;
} own;

void runtime_lock(void)
{
   Int expected = UNLOCKED;
   if (__atomic_compare_exchange_n(&own.lock, &expected, LOCKED, False, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
      return;
   while (__atomic_exchange_n(&own.lock, CONTENDED, __ATOMIC_ACQUIRE) != UNLOCKED) {
      UWord second[] = {1, 0};
      if (SYSTEM_CALL(futex, &own.lock, FUTEX_WAIT_PRIVATE, CONTENDED, second) == -ETIMEDOUT &&
         runtime.on_long_wait)
         runtime.on_long_wait();
   }
}

void runtime_unlock(void)
{
   if (__atomic_exchange_n(&own.lock, UNLOCKED, __ATOMIC_RELEASE) == CONTENDED)
      SYSTEM_CALL(futex, &own.lock, FUTEX_WAKE_PRIVATE, 1);
}

Bool runtime_is_locked(void)
{
   return __atomic_load_n(&own.lock, __ATOMIC_ACQUIRE) != UNLOCKED;
}

// A new mapping would be locked and filled at once, but one that grows stays unlocked.
static long grow_unlocked(long page, SizeT bytes)
{
   SYSTEM_CALL(munlock, page, 1);
   long memory = SYSTEM_CALL(mremap, page, 1, bytes, MREMAP_MAYMOVE);
   if (system_call_failed(memory))
      SYSTEM_CALL(munmap, page, 1);
   return memory;
}

static void* map_pages(SizeT bytes)
{
   Bool would_be_locked = runtime.program_locks_memory;
   long memory = SYSTEM_CALL(mmap, 0, would_be_locked ? 1 : bytes, PROT_READ | PROT_WRITE,
      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
   if (would_be_locked && !system_call_failed(memory))
      memory = grow_unlocked(memory, bytes);
   return system_call_failed(memory) ? NULL : (void*)memory;
}

static void* or_fail(void* memory)
{
   ASSERT_OR_SAY(memory, "memlab is out of memory");
   return memory;
}

// The functions down to `carve` need the lock.

static Bool make_room_for_claim(void)
{
   if (own.n_claims < own.claims_capacity)
      return True;
   SizeT capacity = MAX_OF(own.claims_capacity * 2, 4096);
   Claim* claims = map_pages(capacity * sizeof(Claim));
   if (!claims)
      return False;
   if (own.claims) {
      memcpy(claims, own.claims, own.n_claims * sizeof(Claim));
      SYSTEM_CALL(munmap, own.claims, own.claims_capacity * sizeof(Claim));
   }
   claims[0] = (Claim){(Addr)claims, (Addr)(claims + capacity)};
   own.claims = claims;
   own.claims_capacity = capacity;
   own.n_claims = MAX_OF(own.n_claims, 1);
   return True;
}

static void* claim(void* memory, SizeT bytes)
{
   if (memory)
      own.claims[own.n_claims++] = (Claim){(Addr)memory, (Addr)memory + bytes};
   return memory;
}

static Claim* claim_at(const void* memory)
{
   SizeT i = own.n_claims - 1;
   while (own.claims[i].start != (Addr)memory)
      i--;
   return &own.claims[i];
}

static void* map_claimed(SizeT bytes)
{
   return make_room_for_claim() ? claim(map_pages(bytes), bytes) : NULL;
}

static void* carve(SizeT bytes)
{
   if ((SizeT)(own.unused_end - own.unused) < bytes) {
      UChar* chunk = map_claimed(CHUNK_BYTES);
      if (!chunk)
         return NULL;
      own.unused = chunk;
      own.unused_end = chunk + CHUNK_BYTES;
   }
   own.unused += bytes;
   return own.unused - bytes;
}

void runtime_claim(const void* memory, SizeT bytes)
{
   runtime_lock();
   if (make_room_for_claim())
      claim((void*)memory, bytes);
   runtime_unlock();
}

void runtime_disclaim(const void* memory)
{
   runtime_lock();
   Claim* place = claim_at(memory);
   *place = own.claims[--own.n_claims];
   runtime_unlock();
}

void runtime_visit_own_memory(RangeVisitor visit, void* context)
{
   for (SizeT i = own.n_claims; i-- > 0;)
      visit(own.claims[i].start, own.claims[i].end, context);
}

void* runtime_try_map(SizeT bytes)
{
   runtime_lock();
   void* memory = map_claimed(MAX_OF(bytes, 1));
   runtime_unlock();
   return memory;
}

void* host_map(SizeT bytes)
{
   return or_fail(runtime_try_map(bytes));
}

void host_unmap(void* memory, SizeT bytes)
{
   if (!memory)
      return;
   runtime_lock();
   Claim* place = claim_at(memory);
   *place = own.claims[--own.n_claims];
   SYSTEM_CALL(munmap, memory, MAX_OF(bytes, 1));
   runtime_unlock();
}

void* host_alloc_forever(SizeT bytes)
{
   if (bytes > 1 << LARGEST_SHIFT)
      return host_map(bytes);
   runtime_lock();
   void* memory = carve((MAX_OF(bytes, 1) + ALIGNMENT - 1) & -(SizeT)ALIGNMENT);
   runtime_unlock();
   return or_fail(memory);
}

static SizeT with_header(SizeT bytes)
{
   ASSERT_OR_SAY(bytes < ~(SizeT)0 / 2, "memlab is out of memory");
   return bytes + sizeof(Header);
}

// A big vector is written from its start with no gaps, and a search reads it in no order.
static void prefer_huge_pages(void* memory, SizeT bytes)
{
   if (bytes >= 16 << 20)
      SYSTEM_CALL(madvise, memory, bytes, MADV_HUGEPAGE);
}

void* host_alloc(SizeT bytes)
{
   SizeT capacity = with_header(bytes);
   Header* header;
   if (capacity > 1 << LARGEST_SHIFT) {
      header = host_map(capacity);
      prefer_huge_pages(header, capacity);
   } else {
      Int shift = MAX_OF(SMALLEST_SHIFT, 32 - __builtin_clz((UInt)capacity - 1));
      capacity = (SizeT)1 << shift;
      runtime_lock();
      header = own.free[shift];
      if (header)
         own.free[shift] = header->next_free;
      else
         header = carve(capacity);
      runtime_unlock();
      memset(or_fail(header), 0, with_header(bytes));
   }
   header->capacity = capacity;
   return header + 1;
}

void host_free(void* memory)
{
   if (!memory)
      return;
   Header* header = (Header*)memory - 1;
   if (header->capacity > 1 << LARGEST_SHIFT) {
      host_unmap(header, header->capacity);
      return;
   }
   Header** list = &own.free[__builtin_ctzl(header->capacity)];
   runtime_lock();
   header->next_free = *list;
   *list = header;
   runtime_unlock();
}

// The kernel moves the pages, so a big vector never exists twice.
static Header* remap(Header* header, SizeT capacity)
{
   runtime_lock();
   long moved = SYSTEM_CALL(mremap, header, header->capacity, capacity, MREMAP_MAYMOVE);
   if (!system_call_failed(moved))
      *claim_at(header) = (Claim){moved, moved + capacity};
   runtime_unlock();
   header = or_fail(system_call_failed(moved) ? NULL : (void*)moved);
   prefer_huge_pages(header, capacity);
   header->capacity = capacity;
   return header;
}

void* host_resize(void* memory, SizeT bytes)
{
   if (!memory)
      return host_alloc(bytes);
   Header* header = (Header*)memory - 1;
   if (with_header(bytes) <= header->capacity)
      return memory;
   if (header->capacity > 1 << LARGEST_SHIFT)
      return remap(header, with_header(bytes)) + 1;
   void* bigger = memcpy(host_alloc(bytes), memory, header->capacity - sizeof(Header));
   host_free(memory);
   return bigger;
}
