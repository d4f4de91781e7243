# SPDX-License-Identifier: GPL-2.0-or-later
# Vulkan's device memory, on a 64-bit CPU: --track=vulkan

heap vulkan: kind=handles, names=optional, reissued=leaked

lookup vkGetInstanceProcAddr | vkGetDeviceProcAddr: name=arg2

# A handle is unique only within its device.
let device = arg1

# vkAllocateMemory(device, const VkMemoryAllocateInfo* info, callbacks, VkDeviceMemory* memory)
let allocation_size = read64(arg2 + 16)
alloc vkAllocateMemory: success=0, scope=device, ptr=*arg4, size=allocation_size

# vkFreeMemory(device, memory, callbacks)
free vkFreeMemory: scope=device, ptr=arg2
