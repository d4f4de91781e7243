// SPDX-License-Identifier: GPL-2.0-or-later
// CUDA memory whose size or lifetime takes more than one argument to know. Each function leaves one figure.
#include "watch/check.h"
#include "watch/cuda_api.h"

#define MIB ((size_t)1 << 20)

static CUmemGenericAllocationHandle create(size_t size)
{
   CUmemGenericAllocationHandle handle;
   CHECK(cuMemCreate(&handle, size, NULL, 0) == 0);
   return handle;
}

static void map_and_release(CUdeviceptr at, size_t size)
{
   CUmemGenericAllocationHandle handle = create(size);
   cuMemMap(at, size, 0, handle, 0);
   cuMemRelease(handle);
}

static void still_mapped(void)
{
   map_and_release(64 * MIB, 2 * MIB);
}

static void unmapped_together(void)
{
   map_and_release(128 * MIB, 2 * MIB);
   map_and_release(130 * MIB, 4 * MIB);
   map_and_release(134 * MIB, 6 * MIB);
   cuMemUnmap(128 * MIB, 6 * MIB);
}

static void mapped_twice_and_unmapped(void)
{
   CUmemGenericAllocationHandle handle = create(2 * MIB);
   for (int round = 0; round < 2; round++) {
      cuMemMap(192 * MIB, 2 * MIB, 0, handle, 0);
      cuMemMap(194 * MIB, 2 * MIB, 0, handle, 0);
      cuMemUnmap(192 * MIB, 4 * MIB);
   }
   cuMemRelease(handle);
}

static void retained_by_address(void)
{
   CUmemGenericAllocationHandle handle;
   map_and_release(256 * MIB, 8 * MIB);
   CHECK(cuMemRetainAllocationHandle(&handle, (void*)(257 * MIB)) == 0);
   cuMemUnmap(256 * MIB, 8 * MIB);
}

static void compressed(void)
{
   cudaArray_t array;
   const struct cudaChannelFormatDesc format = {8, 8, 8, 8, cudaChannelFormatKindUnsignedBlockCompressed1};
   cudaMallocArray(&array, &format, 1024, 1024, 0);
}

static void video(void)
{
   cudaArray_t array;
   CUarray other;
   cudaMallocArray(&array, &(struct cudaChannelFormatDesc){8, 8, 8, 0, cudaChannelFormatKindNV12}, 64, 32, 0);
   cuArrayCreate_v2(&other, &(CUDA_ARRAY_DESCRIPTOR){64, 32, CU_AD_FORMAT_P010, 3});
}

static void sparse(void)
{
   cudaArray_t array;
   CUarray other;
   const struct cudaChannelFormatDesc format = {.x = 32};
   cudaMallocArray(&array, &format, 4096, 4096, cudaArraySparse);
   cudaMalloc3DArray(&array, &format, (struct cudaExtent){64, 64, 64}, cudaArraySparse);
   cuArray3DCreate_v2(
      &other, &(CUDA_ARRAY3D_DESCRIPTOR){64, 64, 64, CU_AD_FORMAT_HALF, 4, CUDA_ARRAY3D_DEFERRED_MAPPING});
}

static void mipmapped_layers(void)
{
   cudaMipmappedArray_t array;
   const struct cudaChannelFormatDesc format = {.x = 32};
   cudaMallocMipmappedArray(&array, &format, (struct cudaExtent){100, 100, 0}, 3, 0);
   cudaFreeMipmappedArray(array);
   cudaMallocMipmappedArray(&array, &format, (struct cudaExtent){8, 4, 20}, 99, cudaArrayLayered);
}

static void mipmapped_volume(void)
{
   CUmipmappedArray array;
   const CUDA_ARRAY3D_DESCRIPTOR shape = {8, 8, 4, CU_AD_FORMAT_BC7_UNORM, 4, 0};
   cuMipmappedArrayCreate(&array, &shape, 2);
   cuMipmappedArrayDestroy(array);
   cuMipmappedArrayCreate(&array, &shape, 3);
}

static void registered(void)
{
   static char buffers[2][4096];
   cudaHostRegister(buffers[0], sizeof buffers[0], 0);
   cudaHostRegister(buffers[1], 1000, 0);
   cudaHostUnregister(buffers[0]);
}

// The stand-in gives the same addresses after each reset.
static void leaked_before_each_reset(void)
{
   for (int i = 0; i < 3; i++) {
      void* memory;
      cudaDeviceReset();
      cudaMalloc(&memory, 1000);
      if (i == 2)
         cudaFree(memory);
   }
}

static void freed_after_shutdown(void)
{
   void* memory;
   cudaMalloc(&memory, 77);
   stand_in_shut_down();
   CHECK(cudaFree(memory) == 4);
}

int main(void)
{
   still_mapped();
   unmapped_together();
   mapped_twice_and_unmapped();
   retained_by_address();
   compressed();
   video();
   sparse();
   mipmapped_layers();
   mipmapped_volume();
   registered();
   leaked_before_each_reset();
   freed_after_shutdown();
   return 0;
}
