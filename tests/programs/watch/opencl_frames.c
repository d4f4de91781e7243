// SPDX-License-Identifier: GPL-2.0-or-later
// An OpenCL pipeline that retains each frame once too often, and then one object of each other kind.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include "watch/check.h"

#include <CL/cl_ext.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

static cl_context context;
static const cl_image_format floats = {CL_RGBA, CL_FLOAT};

// PoCL has no pipes. The header checks this stand-in's signature.
__attribute__((noinline)) cl_mem clCreatePipe(cl_context owner, cl_mem_flags flags, cl_uint packet_size,
   cl_uint n_packets, const cl_pipe_properties* properties, cl_int* status)
{
   static char pipe;
   return (cl_mem)&pipe;
}

// Nor has it Intel's extension, whose functions are known only by what a look-up gives.
static void* on_device(cl_context owner, cl_device_id device, const cl_mem_properties_intel* properties,
   size_t size, cl_uint alignment, cl_int* status)
{
   static char blocks[2];
   return &blocks[size % 2];
}

static cl_int give_back(cl_context owner, void* block)
{
   return CL_SUCCESS;
}

__attribute__((noinline)) void* clGetExtensionFunctionAddress(const char* name)
{
   clDeviceMemAllocINTEL_fn allocate = on_device;
   clMemFreeINTEL_fn release = give_back;
   return strcmp(name, "clDeviceMemAllocINTEL") == 0 ? (void*)allocate : (void*)release;
}

static void leak_unified_memory(void)
{
   clDeviceMemAllocINTEL_fn allocate = clGetExtensionFunctionAddress("clDeviceMemAllocINTEL");
   clMemFreeINTEL_fn release = clGetExtensionFunctionAddress("clMemFreeINTEL");
   CHECK(allocate(context, NULL, NULL, 3001, 0, NULL));
   printf("3001\n");
   release(context, allocate(context, NULL, NULL, 3002, 0, NULL));
}

static void process_frame(cl_command_queue queue)
{
   cl_mem frame = clCreateBuffer(context, CL_MEM_READ_WRITE, FRAME_BYTES, NULL, NULL); // the leaked frame
   cl_mem scratch = clCreateBuffer(context, CL_MEM_READ_WRITE, FRAME_BYTES / 2, NULL, NULL);
   CHECK(frame && scratch);
   CHECK(clEnqueueCopyBuffer(queue, scratch, frame, 0, 0, 64, 0, NULL, NULL) == CL_SUCCESS);
   clFinish(queue);
   clRetainMemObject(frame);
   clRetainMemObject(scratch);
   clReleaseMemObject(scratch);
   clReleaseMemObject(scratch);
   clReleaseMemObject(frame);
}

static size_t size_of(cl_mem object)
{
   size_t size;
   CHECK(clGetMemObjectInfo(object, CL_MEM_SIZE, sizeof size, &size, NULL) == CL_SUCCESS);
   return size;
}

// The driver's own figure, for the test to compare.
static void print_size(cl_mem object)
{
   printf("%zu\n", size_of(object));
}

static cl_mem make_image(const cl_image_format* format, cl_mem_object_type type, cl_mem viewed)
{
   cl_image_desc description = {.image_type = type,
      .image_width = 20,
      .image_height = 30,
      .image_depth = 5,
      .image_array_size = 7,
      .buffer = viewed};
   return clCreateImage(context, CL_MEM_READ_WRITE, format, &description, NULL, NULL);
}

static void leak_other_kinds(void)
{
   print_size(make_image(&floats, CL_MEM_OBJECT_IMAGE1D, NULL));
   print_size(make_image(&floats, CL_MEM_OBJECT_IMAGE2D, NULL));
   print_size(make_image(&floats, CL_MEM_OBJECT_IMAGE3D, NULL));
   print_size(make_image(&(cl_image_format){CL_BGRA, CL_UNORM_INT8}, CL_MEM_OBJECT_IMAGE2D_ARRAY, NULL));
   print_size(clCreateImage2D(context, CL_MEM_READ_WRITE, &floats, 11, 13, 0, NULL, NULL));
   print_size(clCreateImage3D(context, CL_MEM_READ_WRITE, &floats, 11, 13, 3, 0, 0, NULL, NULL));
   print_size(make_image(&floats, CL_MEM_OBJECT_IMAGE1D_ARRAY, NULL));
   print_size(clCreateBufferWithProperties(context, NULL, CL_MEM_READ_WRITE, 6000, NULL, NULL));
   cl_image_desc line = {.image_type = CL_MEM_OBJECT_IMAGE1D, .image_width = 23};
   print_size(clCreateImageWithProperties(context, NULL, CL_MEM_READ_WRITE, &floats, &line, NULL, NULL));
   CHECK(clCreatePipe(context, CL_MEM_READ_WRITE, 12, 101, NULL, NULL));
   printf("%d\n", 12 * 101);

   // The sub-buffer keeps its parent.
   cl_mem parent = clCreateBuffer(context, CL_MEM_READ_WRITE, 7000, NULL, NULL);
   cl_buffer_region region = {0, 1024};
   CHECK(clCreateSubBuffer(parent, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL));
   print_size(parent);
   clReleaseMemObject(parent);
}

static void leak_every_format(void)
{
   cl_image_format formats[256];
   cl_uint count;
   size_t total = 0;
   CHECK(clGetSupportedImageFormats(
            context, CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE1D, 256, formats, &count) == CL_SUCCESS);
   for (cl_uint i = 0; i < count && i < 256; i++)
      total += size_of(make_image(&formats[i], CL_MEM_OBJECT_IMAGE1D, NULL));
   printf("%zu\n", total);
}

static void CL_CALLBACK free_shared(cl_command_queue queue, cl_uint count, void** pointers, void* unused)
{
   for (cl_uint i = 0; i < count; i++)
      clSVMFree(context, pointers[i]);
}

static void release_other_kinds(cl_command_queue queue)
{
   cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 8000, NULL, NULL);
   cl_mem view = make_image(&floats, CL_MEM_OBJECT_IMAGE1D_BUFFER, buffer);
   CHECK(view);
   clReleaseMemObject(buffer);
   clReleaseMemObject(view);
   CHECK(!clCreateBuffer(context, CL_MEM_READ_WRITE, 0, NULL, NULL));
   void* shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 9000, 0);
   CHECK(shared);
   clSVMFree(context, shared);
   void* queued[3];
   for (int i = 0; i < 3; i++)
      queued[i] = clSVMAlloc(context, CL_MEM_READ_WRITE, 9001, 0);
   CHECK(clEnqueueSVMFree(queue, 2, queued, NULL, NULL, 0, NULL, NULL) == CL_SUCCESS);
   CHECK(clEnqueueSVMFree(queue, 1, queued + 2, free_shared, NULL, 0, NULL, NULL) == CL_SUCCESS);
   clFinish(queue);
}

int main(void)
{
   cl_platform_id platform;
   cl_device_id device;
   CHECK(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
   CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS);
   context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
   cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
   for (int i = 0; i < N_FRAMES; i++)
      process_frame(queue);
   leak_other_kinds();
   leak_every_format();
   leak_unified_memory();
   release_other_kinds(queue);
   clReleaseCommandQueue(queue);
   clReleaseContext(context);
   return 0;
}
