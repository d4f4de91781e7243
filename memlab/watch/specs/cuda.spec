# SPDX-License-Identifier: GPL-2.0-or-later
# The allocations of CUDA's runtime and driver APIs, on a 64-bit CPU: --track=cuda
#
# This file follows NVIDIA's documented signatures and is tested on a stand-in library. It has not run on a GPU.
# Both APIs give 0 for success. The runtime calls the driver, and such an inner call is not counted again.

heap cuda: kind=handles, names=optional

lookup cuGetProcAddress | cuGetProcAddress_v2 | cudaGetDriverEntryPoint | cudaGetDriverEntryPoint_ptsz |
   cudaGetDriverEntryPointByVersion | cudaGetDriverEntryPointByVersion_ptsz: success=0, name=arg1, ptr=*arg2

# (void** pointer, size_t size, ...)
alloc cudaMalloc | cudaMallocManaged | cudaMallocAsync | cudaMallocAsync_ptsz |
   cudaMallocFromPoolAsync | cudaMallocFromPoolAsync_ptsz |
   cuMemAlloc | cuMemAlloc_v2 | cuMemAllocManaged | cuMemAllocAsync | cuMemAllocAsync_ptsz |
   cuMemAllocFromPoolAsync | cuMemAllocFromPoolAsync_ptsz: success=0, ptr=*arg1, size=arg2

# (void** pointer, size_t* pitch, size_t width, size_t height, ...)
alloc cudaMallocPitch | cuMemAllocPitch | cuMemAllocPitch_v2: success=0, ptr=*arg1, size=*arg2 * arg4

# A cudaExtent is passed by value, which amd64 does on the stack: where arguments from the seventh on would be.
let extent_width = arg7
let extent_height = arg8
let extent_depth = arg9

# (cudaPitchedPtr* {ptr, pitch, xsize, ysize}, cudaExtent)
alloc cudaMalloc3D: success=0, ptr=arg1[0], size=arg1[1] * extent_height * extent_depth

free cudaFree | cudaFreeAsync | cudaFreeAsync_ptsz |
   cuMemFree | cuMemFree_v2 | cuMemFreeAsync | cuMemFreeAsync_ptsz: success=0, ptr=arg1

# (cudaArray_t* array, const cudaChannelFormatDesc* {x, y, z, w in bits}, ...). An unused extent is 0.
let element_bytes = (read32(arg2) + read32(arg2 + 4) + read32(arg2 + 8) + read32(arg2 + 12)) / 8
alloc cudaMallocArray: success=0, type=array, ptr=*arg1, size=arg3 * max(arg4, 1) * element_bytes
alloc cudaMalloc3DArray: success=0, type=array, ptr=*arg1,
   size=extent_width * max(extent_height, 1) * max(extent_depth, 1) * element_bytes

# (CUarray* array, const CUDA_ARRAY_DESCRIPTOR* {width, height, format, channels}). The 3D one has a depth too.
table format_bytes: 0x01=1, 0x02=2, 0x03=4, 0x08=1, 0x09=2, 0x0A=4, 0x10=2, 0x20=4,
   0xC0=1, 0xC1=1, 0xC2=1, 0xC3=2, 0xC4=2, 0xC5=2, 0xC6=1, 0xC7=1, 0xC8=1, 0xC9=2, 0xCA=2, 0xCB=2   # normalised
alloc cuArrayCreate | cuArrayCreate_v2: success=0, type=array, ptr=*arg1,
   size=arg2[0] * max(arg2[1], 1) * format_bytes[read32(arg2 + 16)] * read32(arg2 + 20)
alloc cuArray3DCreate | cuArray3DCreate_v2: success=0, type=array, ptr=*arg1,
   size=arg2[0] * max(arg2[1], 1) * max(arg2[2], 1) * format_bytes[read32(arg2 + 24)] * read32(arg2 + 28)
free cudaFreeArray | cuArrayDestroy: success=0, type=array, ptr=arg1

# Physical memory of the virtual memory management API.
alloc cuMemCreate: success=0, type=physical, ptr=*arg1, size=arg2
free cuMemRelease: success=0, type=physical, ptr=arg1

# Page-locked memory of the host.
heap cuda-host: kind=handles, names=optional

lookup cuGetProcAddress | cuGetProcAddress_v2 | cudaGetDriverEntryPoint | cudaGetDriverEntryPoint_ptsz |
   cudaGetDriverEntryPointByVersion | cudaGetDriverEntryPointByVersion_ptsz: success=0, name=arg1, ptr=*arg2

alloc cudaMallocHost | cudaHostAlloc | cuMemAllocHost | cuMemAllocHost_v2 | cuMemHostAlloc:
   success=0, ptr=*arg1, size=arg2
free cudaFreeHost | cuMemFreeHost: success=0, ptr=arg1
