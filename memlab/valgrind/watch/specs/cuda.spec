# SPDX-License-Identifier: GPL-2.0-or-later
# The allocations of CUDA's runtime and driver APIs, on a 64-bit CPU: --track=cuda
#
# This file follows NVIDIA's documented signatures and is tested on a stand-in library. It has not run on a GPU.
# Both APIs give 0 for success. The runtime calls the driver, and such an inner call is not counted again.

# A context's memory goes with it, and its addresses are then given out again. Such memory was never released.
heap cuda: kind=handles, names=optional, reissued=leaked

# A free in a destructor may come after CUDA has shut down. It then gives 4, and the program is not at fault.
let is_freed = u32(result) == 0 or u32(result) == 4

lookup cuGetProcAddress | cuGetProcAddress_v2 | cudaGetDriverEntryPoint | cudaGetDriverEntryPoint_ptsz |
   cudaGetDriverEntryPointByVersion | cudaGetDriverEntryPointByVersion_ptsz: success=0, name=arg1, ptr=*arg2

# (void** pointer, size_t size, ...)
alloc cudaMalloc | cudaMallocManaged | cudaMallocAsync | cudaMallocAsync_ptsz |
   cudaMallocFromPoolAsync | cudaMallocFromPoolAsync_ptsz |
   cuMemAlloc | cuMemAlloc_v2 | cuMemAllocManaged | cuMemAllocAsync | cuMemAllocAsync_ptsz |
   cuMemAllocFromPoolAsync | cuMemAllocFromPoolAsync_ptsz: success=0, ptr=*arg1, size=arg2

# (void** pointer, size_t* pitch, size_t width, size_t height, ...)
alloc cudaMallocPitch | cuMemAllocPitch | cuMemAllocPitch_v2: success=0, ptr=*arg1, size=*arg2 * arg4

# A cudaExtent is passed by value. amd64 puts it on the stack, where arguments from the seventh on would be.
# arm64 passes its address, which takes up an argument.
let pitched_rows = arm64 and arg2[1] * arg2[2] or arg8 * arg9

# (cudaPitchedPtr* {ptr, pitch, xsize, ysize}, cudaExtent)
alloc cudaMalloc3D: success=0, ptr=arg1[0], size=arg1[1] * pitched_rows

# Another process has the memory of these, but they must be freed too.
alloc cudaMemPoolImportPointer | cuMemPoolImportPointer: success=0, ptr=*arg1, size=0

free cudaFree | cudaFreeAsync | cudaFreeAsync_ptsz |
   cuMemFree | cuMemFree_v2 | cuMemFreeAsync | cuMemFreeAsync_ptsz: if=is_freed, ptr=arg1

# ---- Arrays. Each function first notes its array's shape, and one rule then works out the size.

# The runtime's cudaChannelFormatDesc has the bits of x, y, z and w, and a kind. These kinds do not go by the bits.
table kind_bits: 4=12,                                         # NV12
   17=4, 18=4, 19=8, 20=8, 21=8, 22=8, 23=4, 24=4,             # BC1 to BC4
   25=8, 26=8, 27=8, 28=8, 29=8, 30=8                          # BC5 to BC7
let kind = read32(arg2 + 16)
set cudaMallocArray | cudaMalloc3DArray | cudaMallocMipmappedArray: success=0,
   bits[thread]=kind_bits[kind] or read32(arg2) + read32(arg2 + 4) + read32(arg2 + 8) + read32(arg2 + 12),
   has_tiles[thread]=kind >= 17 and kind <= 30, levels[thread]=1

let after_extent = u32(arm64 and arg4 or not arm64 and arg3)
let second_after_extent = u32(arm64 and arg5 or not arm64 and arg4)
set cudaMallocArray: widths[thread]=arg3, heights[thread]=arg4, depths[thread]=0, flags[thread]=u32(arg5)
set cudaMalloc3DArray | cudaMallocMipmappedArray: if=not arm64,
   widths[thread]=arg7, heights[thread]=arg8, depths[thread]=arg9
set cudaMalloc3DArray | cudaMallocMipmappedArray: success=0, if=arm64,
   widths[thread]=arg3[0], heights[thread]=arg3[1], depths[thread]=arg3[2]
set cudaMalloc3DArray: flags[thread]=after_extent
set cudaMallocMipmappedArray: levels[thread]=after_extent, flags[thread]=second_after_extent

# The driver's CUDA_ARRAY_DESCRIPTOR is {width, height, format, channels}. The 3D one has a depth and flags too.
table channel_bits: 0x01=8, 0x02=16, 0x03=32, 0x08=8, 0x09=16, 0x0A=32, 0x10=16, 0x20=32
table format_bits:
   0xC0=8, 0xC1=16, 0xC2=32, 0xC3=16, 0xC4=32, 0xC5=64,        # UNORM_INT8X1 to 16X4
   0xC6=8, 0xC7=16, 0xC8=32, 0xC9=16, 0xCA=32, 0xCB=64,        # SNORM_INT8X1 to 16X4
   0x50=32,                                                    # UNORM_INT_101010_2
   0x91=4, 0x92=4, 0x93=8, 0x94=8, 0x95=8, 0x96=8, 0x97=4, 0x98=4,   # BC1 to BC4
   0x99=8, 0x9A=8, 0x9B=8, 0x9C=8, 0x9D=8, 0x9E=8,             # BC5 to BC7
   0xB0=12, 0x9F=24, 0xA1=24,                                  # NV12, P010, P016
   0xA2=16, 0xA3=32, 0xA4=32, 0xA5=16, 0xA6=32, 0xA7=32,       # NV16, P210, P216, YUY2, Y210, Y216
   0xA8=32, 0xA9=32, 0xB1=64,                                  # AYUV, Y410, Y416
   0xB2=24, 0xB3=48, 0xB4=24, 0xB5=48                          # 4:4:4, planar and semi-planar
set cuArrayCreate | cuArrayCreate_v2: success=0, depths[thread]=0, flags[thread]=0, formats[thread]=arg2 + 16
set cuArray3DCreate | cuArray3DCreate_v2 | cuMipmappedArrayCreate: success=0,
   depths[thread]=arg2[2], flags[thread]=read32(arg2 + 32), formats[thread]=arg2 + 24
let format = read32(formats[thread])
set cuArrayCreate | cuArrayCreate_v2 | cuArray3DCreate | cuArray3DCreate_v2 | cuMipmappedArrayCreate: success=0,
   widths[thread]=arg2[0], heights[thread]=arg2[1], levels[thread]=1,
   bits[thread]=format_bits[format] or channel_bits[format] * read32(formats[thread] + 4),
   has_tiles[thread]=format >= 0x91 and format <= 0x9E
set cuMipmappedArrayCreate: levels[thread]=u32(arg3)

# `i` runs through the levels, which end when every extent is 1. An unused extent is 0.
let has_layers = flags[thread] & 0x05                          # LAYERED, CUBEMAP
let has_no_memory = flags[thread] & 0xC0                       # SPARSE, DEFERRED_MAPPING
let width = widths[thread] >> i
let height = heights[thread] >> i
let depth = depths[thread] >> (not has_layers and i)
let tile = has_tiles[thread] and 4 or 1
let texels = ((max(width, 1) + tile - 1) / tile * ((max(height, 1) + tile - 1) / tile) * tile * tile
   * max(depth, 1))
alloc cudaMallocArray | cudaMalloc3DArray | cudaMallocMipmappedArray |
   cuArrayCreate | cuArrayCreate_v2 | cuArray3DCreate | cuArray3DCreate_v2 | cuMipmappedArrayCreate:
   success=0, count=min(max(levels[thread], 1), 32), if=i == 0 or width or height or not has_layers and depth,
   type=array, ptr=*arg1, part=i, size=not has_no_memory and texels * bits[thread] / 8
free cudaFreeArray | cudaFreeMipmappedArray | cuArrayDestroy | cuMipmappedArrayDestroy:
   if=is_freed, type=array, ptr=arg1

# ---- Virtual memory management. Physical memory goes once it is released and no longer mapped.

alloc cuMemCreate: success=0, type=physical, ptr=*arg1, size=arg2
release cuMemRelease: if=is_freed, type=physical, ptr=arg1
retain cuMemRetainAllocationHandle | cuMemImportFromShareableHandle:
   type=physical, ptr=u32(result) == 0 and *arg1

retain cuMemMap: success=0, type=physical, ptr=arg4
set cuMemMap: success=0, mapped[arg1]=arg4

# One call may unmap several mappings. Each starts at a multiple of the granularity, which is 2 MiB on most GPUs.
let step = 0x10000
let n_steps = (arg2 + step - 1) / step
release cuMemUnmap: if=is_freed, type=physical, count=n_steps, ptr=mapped[arg1 + i * step]
set cuMemUnmap: success=0, count=n_steps, mapped[arg1 + i * step]=0

# ---- Page-locked memory of the host

heap cuda-host: kind=handles, names=optional, reissued=leaked

lookup cuGetProcAddress | cuGetProcAddress_v2 | cudaGetDriverEntryPoint | cudaGetDriverEntryPoint_ptsz |
   cudaGetDriverEntryPointByVersion | cudaGetDriverEntryPointByVersion_ptsz: success=0, name=arg1, ptr=*arg2

alloc cudaMallocHost | cudaHostAlloc | cuMemAllocHost | cuMemAllocHost_v2 | cuMemHostAlloc:
   success=0, ptr=*arg1, size=arg2
free cudaFreeHost | cuMemFreeHost: if=is_freed, ptr=arg1

alloc cudaHostRegister | cuMemHostRegister | cuMemHostRegister_v2: success=0, type=registered, ptr=arg1, size=arg2
free cudaHostUnregister | cuMemHostUnregister: if=is_freed, type=registered, ptr=arg1
