// SPDX-License-Identifier: GPL-2.0-or-later
// The types of CUDA that its allocating functions use, as NVIDIA documents them.
//
// With -DWITH_NVIDIA_HEADERS they come from the toolkit, and the compiler then checks each signature too.

#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef WITH_NVIDIA_HEADERS
#include <cuda.h>
#include <cuda_runtime_api.h>
#else
typedef int cudaError_t, CUresult, CUdriverProcAddressQueryResult;
typedef unsigned long long CUdeviceptr, CUmemGenericAllocationHandle;
typedef uint64_t cuuint64_t;
typedef struct Opaque *cudaStream_t, *cudaMemPool_t, *cudaArray_t, *CUstream, *CUmemoryPool, *CUarray;
typedef struct Opaque *cudaMipmappedArray_t, *CUmipmappedArray;
typedef struct Opaque CUmemAllocationProp;

struct cudaExtent {
   size_t width, height, depth;
};

struct cudaPitchedPtr {
   void* ptr;
   size_t pitch, xsize, ysize;
};

struct cudaChannelFormatDesc {
   int x, y, z, w, f;
};

enum cudaDriverEntryPointQueryResult { cudaDriverEntryPointSuccess };

enum { cudaChannelFormatKindNV12 = 4, cudaChannelFormatKindUnsignedBlockCompressed1 = 17 };
enum { cudaArrayLayered = 0x01, cudaArraySparse = 0x40, CUDA_ARRAY3D_DEFERRED_MAPPING = 0x80 };
enum { CU_AD_FORMAT_HALF = 0x10, CU_AD_FORMAT_UNORM_INT16X2 = 0xC4 };
enum { CU_AD_FORMAT_BC7_UNORM = 0x9D, CU_AD_FORMAT_P010 = 0x9F };

typedef struct {
   size_t Width, Height;
   int Format;
   unsigned NumChannels;
} CUDA_ARRAY_DESCRIPTOR;

typedef struct {
   size_t Width, Height, Depth;
   int Format;
   unsigned NumChannels, Flags;
} CUDA_ARRAY3D_DESCRIPTOR;
#endif

cudaError_t cudaMalloc(void** pointer, size_t size);
cudaError_t cudaMallocManaged(void** pointer, size_t size, unsigned flags);
cudaError_t cudaMallocAsync(void** pointer, size_t size, cudaStream_t stream);
cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream);
cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height);
cudaError_t cudaMalloc3D(struct cudaPitchedPtr* pointer, struct cudaExtent extent);
cudaError_t cudaMallocArray(cudaArray_t* array, const struct cudaChannelFormatDesc* format, size_t width,
   size_t height, unsigned flags);
cudaError_t cudaMalloc3DArray(
   cudaArray_t* array, const struct cudaChannelFormatDesc* format, struct cudaExtent extent, unsigned flags);
cudaError_t cudaMallocHost(void** pointer, size_t size);
cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned flags);
cudaError_t cudaFree(void* pointer);
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream);
cudaError_t cudaFreeArray(cudaArray_t array);
cudaError_t cudaFreeHost(void* pointer);
cudaError_t cudaGetDriverEntryPoint(
   const char* name, void** function, unsigned long long flags, enum cudaDriverEntryPointQueryResult* status);
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
   unsigned long long flags, enum cudaDriverEntryPointQueryResult* status);

CUresult cuMemAlloc_v2(CUdeviceptr* pointer, size_t size);
CUresult cuMemAllocManaged(CUdeviceptr* pointer, size_t size, unsigned flags);
CUresult cuMemAllocAsync(CUdeviceptr* pointer, size_t size, CUstream stream);
CUresult cuMemAllocFromPoolAsync(CUdeviceptr* pointer, size_t size, CUmemoryPool pool, CUstream stream);
CUresult cuMemAllocPitch_v2(
   CUdeviceptr* pointer, size_t* pitch, size_t width, size_t height, unsigned element);
CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size, const CUmemAllocationProp* kind,
   unsigned long long flags);
CUresult cuArrayCreate_v2(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* description);
CUresult cuArray3DCreate_v2(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* description);
CUresult cuMemAllocHost_v2(void** pointer, size_t size);
CUresult cuMemHostAlloc(void** pointer, size_t size, unsigned flags);
CUresult cuMemFree_v2(CUdeviceptr pointer);
CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream);
CUresult cuMemRelease(CUmemGenericAllocationHandle handle);
CUresult cuArrayDestroy(CUarray array);
CUresult cuMemFreeHost(void* pointer);
CUresult cuGetProcAddress_v2(
   const char* name, void** function, int version, cuuint64_t flags, CUdriverProcAddressQueryResult* status);

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t* array, const struct cudaChannelFormatDesc* format,
   struct cudaExtent extent, unsigned levels, unsigned flags);
cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t array);
cudaError_t cudaHostRegister(void* pointer, size_t size, unsigned flags);
cudaError_t cudaHostUnregister(void* pointer);
cudaError_t cudaDeviceReset(void);
CUresult cuMipmappedArrayCreate(
   CUmipmappedArray* array, const CUDA_ARRAY3D_DESCRIPTOR* description, unsigned levels);
CUresult cuMipmappedArrayDestroy(CUmipmappedArray array);
CUresult cuMemMap(
   CUdeviceptr at, size_t size, size_t offset, CUmemGenericAllocationHandle handle, unsigned long long flags);
CUresult cuMemUnmap(CUdeviceptr at, size_t size);
CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address);

// As CUDA does before the last destructors run.
void stand_in_shut_down(void);
