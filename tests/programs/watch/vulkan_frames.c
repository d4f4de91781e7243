// SPDX-License-Identifier: GPL-2.0-or-later
// A Vulkan pipeline that leaks each frame, through the loader's functions and through the driver's own.
#include "watch/check.h"

#include <vulkan/vulkan.h>

static VkDevice device;

static void process_frame(PFN_vkAllocateMemory allocate, PFN_vkFreeMemory release)
{
   VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, FRAME_BYTES, 0};
   VkDeviceMemory frame;
   VkDeviceMemory scratch;
   CHECK(allocate(device, &info, NULL, &frame) == VK_SUCCESS); // the leaked frame
   info.allocationSize /= 2;
   CHECK(allocate(device, &info, NULL, &scratch) == VK_SUCCESS);
   release(device, scratch, NULL);
   release(device, VK_NULL_HANDLE, NULL);
}

int main(void)
{
   VkInstance instance;
   VkPhysicalDevice physical;
   uint32_t count = 1;
   float priority = 1;
   VkInstanceCreateInfo instance_info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
   VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, 0, 1, &priority};
   VkDeviceCreateInfo device_info = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue};
   CHECK(vkCreateInstance(&instance_info, NULL, &instance) == VK_SUCCESS);
   CHECK(vkEnumeratePhysicalDevices(instance, &count, &physical) >= 0 && count == 1);
   CHECK(vkCreateDevice(physical, &device_info, NULL, &device) == VK_SUCCESS);

   // The driver's functions have run by the time that the program asks for them.
   PFN_vkAllocateMemory allocate = vkAllocateMemory;
   PFN_vkFreeMemory release = vkFreeMemory;
   for (int i = 0; i < N_FRAMES; i++) {
      if (i == 3) {
         allocate = (PFN_vkAllocateMemory)vkGetDeviceProcAddr(device, "vkAllocateMemory");
         release = (PFN_vkFreeMemory)vkGetDeviceProcAddr(device, "vkFreeMemory");
         CHECK(allocate != vkAllocateMemory);
      }
      if (i == 6) {
         allocate = (PFN_vkAllocateMemory)vkGetInstanceProcAddr(instance, "vkAllocateMemory");
         release = (PFN_vkFreeMemory)vkGetInstanceProcAddr(instance, "vkFreeMemory");
      }
      process_frame(i == N_FRAMES - 1 ? vkAllocateMemory : allocate, release);
   }
   vkDestroyDevice(device, NULL);
   vkDestroyInstance(instance, NULL);
   return 0;
}
