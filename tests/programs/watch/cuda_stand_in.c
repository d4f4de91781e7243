// SPDX-License-Identifier: GPL-2.0-or-later
// A stand-in for CUDA's libraries. It hands out addresses that the host cannot read, as a device's are.
#include "watch/cuda_api.h"

#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { OUT_OF_MEMORY = 2, SHUTTING_DOWN = 4, NOT_FOUND = 500, PITCH = 512 };
#define AFTER_RESET 0x8000000000000ULL

static uint64_t next = 0x7000000000000ULL;
static CUmemGenericAllocationHandle last_mapped;
static int free_status;

static int give(void* handle, size_t size)
{
   next += 1 << 24;
   memcpy(handle, &next, sizeof next);
   return size > 1 << 24 ? OUT_OF_MEMORY : 0;
}

static size_t padded(size_t width)
{
   return (width + PITCH - 1) / PITCH * PITCH;
}

static CUresult unnamed_alloc(CUdeviceptr* pointer, size_t size)
{
   return give(pointer, size);
}

static CUresult unnamed_host_alloc(void** pointer, size_t size)
{
   return give(pointer, size);
}

static CUresult unnamed_free(CUdeviceptr pointer)
{
   return 0;
}

static int look_up(const char* name, void** function, const char* known, void* address)
{
   *function = strcmp(name, known) == 0 ? address : NULL;
   return *function ? 0 : NOT_FOUND;
}

cudaError_t cudaGetDriverEntryPoint(
   const char* name, void** function, unsigned long long flags, enum cudaDriverEntryPointQueryResult* status)
{
   return look_up(name, function, "cuMemAllocHost", (void*)unnamed_host_alloc);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
   unsigned long long flags, enum cudaDriverEntryPointQueryResult* status)
{
   return look_up(name, function, "cuMemFree", (void*)unnamed_free);
}

cudaError_t cudaMalloc(void** pointer, size_t size)
{
   return (cudaError_t)cuMemAlloc_v2((CUdeviceptr*)pointer, size);
}

cudaError_t cudaMallocManaged(void** pointer, size_t size, unsigned flags)
{
   return give(pointer, size);
}

cudaError_t cudaMallocAsync(void** pointer, size_t size, cudaStream_t stream)
{
   return give(pointer, size);
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream)
{
   return give(pointer, size);
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height)
{
   *pitch = padded(width);
   return give(pointer, *pitch * height);
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr* pointer, struct cudaExtent extent)
{
   *pointer =
      (struct cudaPitchedPtr){.pitch = padded(extent.width), .xsize = extent.width, .ysize = extent.height};
   return give(&pointer->ptr, 1);
}

cudaError_t cudaMallocArray(cudaArray_t* array, const struct cudaChannelFormatDesc* format, size_t width,
   size_t height, unsigned flags)
{
   return give(array, 1);
}

cudaError_t cudaMalloc3DArray(
   cudaArray_t* array, const struct cudaChannelFormatDesc* format, struct cudaExtent extent, unsigned flags)
{
   return give(array, 1);
}

cudaError_t cudaMallocHost(void** pointer, size_t size)
{
   return give(pointer, size);
}

cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned flags)
{
   return give(pointer, size);
}

cudaError_t cudaFree(void* pointer)
{
   return (cudaError_t)cuMemFree_v2((CUdeviceptr)pointer);
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream)
{
   return 0;
}

cudaError_t cudaFreeArray(cudaArray_t array)
{
   return 0;
}

cudaError_t cudaFreeHost(void* pointer)
{
   return 0;
}

CUresult cuMemAlloc_v2(CUdeviceptr* pointer, size_t size)
{
   return give(pointer, size);
}

CUresult cuMemAllocManaged(CUdeviceptr* pointer, size_t size, unsigned flags)
{
   return give(pointer, size);
}

CUresult cuMemAllocAsync(CUdeviceptr* pointer, size_t size, CUstream stream)
{
   return give(pointer, size);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* pointer, size_t size, CUmemoryPool pool, CUstream stream)
{
   return give(pointer, size);
}

CUresult cuMemAllocPitch_v2(
   CUdeviceptr* pointer, size_t* pitch, size_t width, size_t height, unsigned element)
{
   *pitch = padded(width);
   return give(pointer, *pitch * height);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size, const CUmemAllocationProp* kind,
   unsigned long long flags)
{
   return give(handle, size);
}

CUresult cuArrayCreate_v2(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* description)
{
   return give(array, 1);
}

CUresult cuArray3DCreate_v2(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* description)
{
   return give(array, 1);
}

CUresult cuMemAllocHost_v2(void** pointer, size_t size)
{
   return give(pointer, size);
}

CUresult cuMemHostAlloc(void** pointer, size_t size, unsigned flags)
{
   return give(pointer, size);
}

CUresult cuMemFree_v2(CUdeviceptr pointer)
{
   return free_status;
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream)
{
   return 0;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
   return 0;
}

CUresult cuArrayDestroy(CUarray array)
{
   return 0;
}

CUresult cuMemFreeHost(void* pointer)
{
   return 0;
}

CUresult cuGetProcAddress_v2(
   const char* name, void** function, int version, cuuint64_t flags, CUdriverProcAddressQueryResult* status)
{
   return look_up(name, function, "cuMemAlloc", (void*)unnamed_alloc);
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t* array, const struct cudaChannelFormatDesc* format,
   struct cudaExtent extent, unsigned levels, unsigned flags)
{
   return give(array, 1);
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t array)
{
   return 0;
}

cudaError_t cudaHostRegister(void* pointer, size_t size, unsigned flags)
{
   return 0;
}

cudaError_t cudaHostUnregister(void* pointer)
{
   return 0;
}

cudaError_t cudaDeviceReset(void)
{
   next = AFTER_RESET;
   return 0;
}

CUresult cuMipmappedArrayCreate(
   CUmipmappedArray* array, const CUDA_ARRAY3D_DESCRIPTOR* description, unsigned levels)
{
   return give(array, 1);
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray array)
{
   return 0;
}

CUresult cuMemMap(
   CUdeviceptr at, size_t size, size_t offset, CUmemGenericAllocationHandle handle, unsigned long long flags)
{
   last_mapped = handle;
   return 0;
}

CUresult cuMemUnmap(CUdeviceptr at, size_t size)
{
   return 0;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address)
{
   *handle = last_mapped;
   return 0;
}

void stand_in_shut_down(void)
{
   free_status = SHUTTING_DOWN;
}
