// SPDX-License-Identifier: GPL-2.0-or-later
// A CUDA pipeline that leaks each frame. Then it makes one object of each other kind, and frees them if
// asked.
#include "watch/check.h"
#include "watch/cuda_api.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static int frees;

static void process_frame(void)
{
   void* frame;
   void* scratch;
   CHECK(cudaMalloc(&frame, FRAME_BYTES) == 0); // the leaked frame
   CHECK(cudaMalloc(&scratch, FRAME_BYTES / 2) == 0);
   cudaFree(scratch);
   CHECK(cudaMalloc(&scratch, 1UL << 40) != 0);
}

static void use_runtime(void)
{
   void* memory[4];
   void* host[2];
   size_t pitch;
   struct cudaPitchedPtr volume;
   cudaArray_t arrays[2];
   const struct cudaChannelFormatDesc format = {.x = 32, .y = 16};
   cudaMallocManaged(&memory[0], 101, 1);
   cudaMallocAsync(&memory[1], 102, NULL);
   cudaMallocFromPoolAsync(&memory[2], 103, NULL, NULL);
   cudaMallocPitch(&memory[3], &pitch, 100, 3);
   cudaMalloc3D(&volume, (struct cudaExtent){600, 3, 5});
   cudaMallocArray(&arrays[0], &format, 50, 0, 0);
   cudaMalloc3DArray(&arrays[1], &format, (struct cudaExtent){10, 11, 2}, 0);
   cudaMallocHost(&host[0], 301);
   cudaHostAlloc(&host[1], 302, 0);
   for (int i = 0; frees && i < 2; i++) {
      cudaFree(memory[i]);
      cudaFreeAsync(memory[2 + i], NULL);
      cudaFreeArray(arrays[i]);
      cudaFreeHost(host[i]);
   }
   if (frees)
      cudaFree(volume.ptr);
}

static void use_driver(void)
{
   CUdeviceptr memory[6];
   void* host[2];
   size_t pitch;
   CUarray arrays[2];
   CUmemGenericAllocationHandle physical;
   CUresult (*allocate)(CUdeviceptr*, size_t);
   cuMemAlloc_v2(&memory[0], 201);
   cuMemAllocManaged(&memory[1], 202, 1);
   cuMemAllocAsync(&memory[2], 203, NULL);
   cuMemAllocFromPoolAsync(&memory[3], 204, NULL, NULL);
   cuMemAllocPitch_v2(&memory[4], &pitch, 100, 7, 4);
   CHECK(cuGetProcAddress_v2("cuMemAlloc", (void**)&allocate, 12000, 0, NULL) == 0);
   allocate(&memory[5], 205);
   cuMemCreate(&physical, 206, NULL, 0);
   cuArrayCreate_v2(&arrays[0],
      &(CUDA_ARRAY_DESCRIPTOR){
         .Width = 10, .Height = 9, .Format = CU_AD_FORMAT_UNORM_INT16X2, .NumChannels = 2});
   cuArray3DCreate_v2(&arrays[1],
      &(CUDA_ARRAY3D_DESCRIPTOR){
         .Width = 7, .Height = 5, .Depth = 3, .Format = CU_AD_FORMAT_HALF, .NumChannels = 4});
   cuMemAllocHost_v2(&host[0], 303);
   cuMemHostAlloc(&host[1], 304, 0);
   for (int i = 0; frees && i < 2; i++) {
      cuMemFree_v2(memory[i]);
      cuMemFreeAsync(memory[2 + i], NULL);
      cuMemFree_v2(memory[4 + i]);
      cuArrayDestroy(arrays[i]);
      cuMemFreeHost(host[i]);
   }
   if (frees)
      cuMemRelease(physical);
}

static void use_entry_points(void)
{
   CUresult (*allocate_host)(void**, size_t);
   CUresult (*release)(CUdeviceptr);
   void* host;
   CUdeviceptr memory;
   CHECK(cudaGetDriverEntryPoint("cuMemAllocHost", (void**)&allocate_host, 0, NULL) == 0);
   CHECK(cudaGetDriverEntryPointByVersion("cuMemFree", (void**)&release, 12000, 0, NULL) == 0);
   allocate_host(&host, 305);
   cuMemAlloc_v2(&memory, 207);
   release(memory);
   if (frees)
      cuMemFreeHost(host);
}

int main(int argc, char** argv)
{
   frees = argc > 1;
   for (int i = 0; i < N_FRAMES; i++)
      process_frame();
   use_runtime();
   use_driver();
   use_entry_points();
   return 0;
}
