# SPDX-License-Identifier: GPL-2.0-or-later
# OpenCL's buffers, images, pipes, and shared and unified memory, on a 64-bit CPU: --track=opencl

heap opencl: kind=handles, names=optional

# An extension's functions are reached only through these.
lookup clGetExtensionFunctionAddressForPlatform: name=arg2
lookup clGetExtensionFunctionAddress: name=arg1

retain clRetainMemObject: ptr=arg1
release clReleaseMemObject: ptr=arg1

alloc clCreateBuffer: size=arg3
alloc clCreateBufferWithProperties | clCreateBufferWithPropertiesINTEL: size=arg4
alloc clCreatePipe: size=u32(arg3) * u32(arg4)

# A sub-buffer has no memory of its own, and keeps its parent's alive.
alloc clCreateSubBuffer: size=0, holds=arg1

# Nor have these, which keep memory of another API alive.
alloc clCreateFromGLBuffer | clCreateFromGLTexture | clCreateFromGLTexture2D | clCreateFromGLTexture3D |
   clCreateFromGLRenderbuffer | clCreateFromEGLImageKHR | clCreateFromVA_APIMediaSurfaceINTEL |
   clImportMemoryARM: size=0

# A cl_image_format has two 32-bit fields: the order of the channels, and their type.
table channels:
   0x10B0=1, 0x10B1=1, 0x10B8=1, 0x10B9=1, 0x10BD=1,           # R, A, INTENSITY, LUMINANCE, DEPTH
   0x10B2=2, 0x10B3=2, 0x10BA=2,                               # RG, RA, Rx
   0x10B4=3, 0x10BB=3, 0x10BF=3,                               # RGB, RGx, sRGB
   0x10B5=4, 0x10B6=4, 0x10B7=4, 0x10BC=4,                     # RGBA, BGRA, ARGB, RGBx
   0x10C0=4, 0x10C1=4, 0x10C2=4, 0x10C3=4                      # sRGBx, sRGBA, sBGRA, ABGR
table channel_bytes:
   0x10D0=1, 0x10D2=1, 0x10D7=1, 0x10DA=1,                     # SNORM, UNORM, SIGNED and UNSIGNED INT8
   0x10D1=2, 0x10D3=2, 0x10D8=2, 0x10DB=2, 0x10DD=2,           # the same of INT16, HALF_FLOAT
   0x10D9=4, 0x10DC=4, 0x10DE=4, 0x10DF=4                      # SIGNED and UNSIGNED_INT32, FLOAT, UNORM_INT24
table packed_bytes:
   0x10D4=2, 0x10D5=2, 0x10D6=4, 0x10E0=4                      # SHORT_565, SHORT_555, INT_101010, INT_101010_2

table video_bits:
   0x4076=16, 0x4077=16, 0x4078=16, 0x4079=16,                 # YUYV, UYVY, YVYU, VYUY
   0x410E=12, 0x40D0=12, 0x40D1=12                             # NV12, NV21, YV12

# Which of a cl_image_desc's extents count, by the image's type.
table has_height: 0x10F1=1, 0x10F2=1, 0x10F3=1                 # 2D, 3D, 2D_ARRAY
table has_depth: 0x10F2=1                                      # 3D
table has_layers: 0x10F3=1, 0x10F5=1                           # 2D_ARRAY, 1D_ARRAY

# The functions have these at different places.
set clCreateImage | clCreateImage2D | clCreateImage3D: formats[thread]=arg3, descriptions[thread]=arg4
set clCreateImageWithProperties: formats[thread]=arg4, descriptions[thread]=arg5
let format = formats[thread]
let description = descriptions[thread]

let order = read32(format)
let channel_type = read32(format + 4)
let pixel_bits = video_bits[order] or 8 * (packed_bytes[channel_type] or channels[order] * channel_bytes[channel_type])

# Each level of a mipmap is a part of its own, and `i` runs through them.
let image_type = read32(description)
let n_levels = max(read32(description + 56), 1)
let pixels = (max(description[1] >> i, 1) * max(has_height[image_type] and description[2] >> i, 1)
   * max(has_depth[image_type] and description[3] >> i, 1) * (has_layers[image_type] and description[4] or 1))

# An image may be a view of a buffer or of another image.
let viewed = description[8]
alloc clCreateImage | clCreateImageWithProperties: count=result and (viewed and 1 or n_levels), part=i,
   size=not viewed and pixels * pixel_bits / 8, holds=viewed
alloc clCreateImage2D: size=arg4 * arg5 * pixel_bits / 8
alloc clCreateImage3D: size=arg4 * arg5 * arg6 * pixel_bits / 8

# A queued free that names a callback leaves the freeing to it.
alloc clSVMAlloc | clSVMAllocARM: type=svm, size=arg3
free clSVMFree | clSVMFreeARM: type=svm, ptr=arg2
free clEnqueueSVMFree | clEnqueueSVMFreeARM: success=0, if=not arg4, type=svm, count=arg3 and u32(arg2), ptr=arg3[i]

# Intel's unified shared memory, which SYCL uses.
alloc clHostMemAllocINTEL: type=svm, size=arg3
alloc clDeviceMemAllocINTEL | clSharedMemAllocINTEL: type=svm, size=arg4
free clMemFreeINTEL | clMemBlockingFreeINTEL: success=0, type=svm, ptr=arg2
