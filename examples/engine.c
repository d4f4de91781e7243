// SPDX-License-Identifier: GPL-2.0-or-later
// Loses memory that malloc knows nothing of: particles from a pool, and textures on a pretend device.

#include <stddef.h>

enum { FRAME_COUNT = 100, PARTICLE_BYTES = 48, SLOT_BYTES = 64, SLOT_COUNT = 256 };

typedef union Slot {
   union Slot* next_free;
   char bytes[SLOT_BYTES];
} Slot;

typedef struct {
   Slot* first_free;
   size_t used;
   Slot slots[SLOT_COUNT];
} Pool;

static Pool particles;

static void* pool_alloc(Pool* pool, size_t size)
{
   Slot* slot = pool->first_free;
   if (size > SLOT_BYTES || (!slot && pool->used == SLOT_COUNT))
      return NULL;
   if (!slot)
      return &pool->slots[pool->used++];
   pool->first_free = slot->next_free;
   return slot;
}

static void pool_free(Pool* pool, void* block)
{
   Slot* slot = block;
   slot->next_free = pool->first_free;
   pool->first_free = slot;
}

// Gives 0 for success, and the texture's number through `texture`.
static int texture_create(unsigned* texture, unsigned width, unsigned height)
{
   static unsigned last_texture;
   *texture = ++last_texture;
   return width && height ? 0 : -1;
}

static void texture_destroy(unsigned texture)
{
   (void)texture;
}

static void draw_frame(int frame)
{
   unsigned texture;
   if (texture_create(&texture, 1024, 1024) != 0)
      return;
   void* spark = pool_alloc(&particles, PARTICLE_BYTES);
   if (!spark || frame % 10 == 0)
      return; // the leak: a dropped frame gives back neither
   pool_free(&particles, spark);
   texture_destroy(texture);
}

int main(void)
{
   for (int frame = 0; frame < FRAME_COUNT; frame++)
      draw_frame(frame);
   return 0;
}
