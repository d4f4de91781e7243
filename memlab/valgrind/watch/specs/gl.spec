# SPDX-License-Identifier: GPL-2.0-or-later
# The buffers, textures and renderbuffers of OpenGL ES 2 and 3 under EGL: --track=gl
#
# A call gives memory to whichever object is bound, so this file follows the bindings.

heap gl: kind=handles, names=optional

lookup eglGetProcAddress: name=arg1

# Bindings belong to a context, and names to the contexts that share objects. Contexts are numbered, as a new
# one may get the address of an old one.
set eglCreateContext: if=result,
   n_contexts[0]=n_contexts[0] + 1, numbers[result]=n_contexts[0],
   groups[n_contexts[0]]=groups[numbers[arg3]] or n_contexts[0]
set eglMakeCurrent: success=1, current[thread]=numbers[arg4]
set eglReleaseThread: success=1, current[thread]=0
let context = current[thread]
let group = groups[context]

let target = u32(arg1)

# glDelete...(n, const GLuint* names)
let n_names = i32(arg1)
let each_name = read32(arg2 + 4 * i)

# A name is used again once it is deleted, and deleting it ends its bindings. So a name gets a new number when it
# is first bound. A binding has that number above the name, and holds only while the number is the name's.
let new_number = n_objects[0] << 32

# ---- Buffers

# The binding of ELEMENT_ARRAY_BUFFER is part of the vertex array.
set glBindVertexArray | glBindVertexArrayOES: vertex_arrays[context]=u32(arg1)
set glDeleteVertexArrays | glDeleteVertexArraysOES: count=n_names, if=each_name == vertex_arrays[context],
   vertex_arrays[context]=0
let owner = target == 0x8893 and vertex_arrays[context]

set glBindBuffer: chosen[thread]=u32(arg2)
set glBindBufferBase | glBindBufferRange: chosen[thread]=u32(arg3)
let name = chosen[thread]
set glBindBuffer | glBindBufferBase | glBindBufferRange: n_objects[0]=n_objects[0] + 1,
   buffer_numbers[group, name]=buffer_numbers[group, name] or new_number + name,
   buffers[context, target, owner]=buffer_numbers[group, name]
let bound_buffer = buffers[context, target, owner]
let buffer = buffer_numbers[group, u32(bound_buffer)] == bound_buffer and u32(bound_buffer)

# Storage from glBufferStorage is immutable: a later call fails.
alloc glBufferData | glBufferStorage | glBufferStorageEXT: if=arg2 >= 0 and not immutable_buffers[group, buffer],
   type=buffer, scope=group, ptr=buffer, size=arg2
set glBufferStorage | glBufferStorageEXT: if=arg2 > 0, immutable_buffers[group, buffer]=1

free glDeleteBuffers: type=buffer, scope=group, count=n_names, ptr=each_name
set glDeleteBuffers: count=n_names, buffer_numbers[group, each_name]=0, immutable_buffers[group, each_name]=0

# ---- Formats

table sized_bytes:
   0x8229=1, 0x8F94=1, 0x8231=1, 0x8232=1, 0x8D48=1,           # R8, R8_SNORM, R8I, R8UI, STENCIL_INDEX8
   0x803C=1, 0x8040=1, 0x8045=2,                               # ALPHA8, LUMINANCE8, LUMINANCE8_ALPHA8
   0x822B=2, 0x8F95=2, 0x8237=2, 0x8238=2,                     # RG8, RG8_SNORM, RG8I, RG8UI
   0x822A=2, 0x822D=2, 0x8233=2, 0x8234=2,                     # R16, R16F, R16I, R16UI
   0x8D62=2, 0x8056=2, 0x8057=2, 0x81A5=2,                     # RGB565, RGBA4, RGB5_A1, DEPTH_COMPONENT16
   0x8051=3, 0x8C41=3, 0x8F96=3, 0x8D8F=3, 0x8D7D=3,           # RGB8, SRGB8, RGB8_SNORM, RGB8I, RGB8UI
   0x81A6=3,                                                   # DEPTH_COMPONENT24
   0x8058=4, 0x8C43=4, 0x8F97=4, 0x8D8E=4, 0x8D7C=4,           # RGBA8, SRGB8_ALPHA8, RGBA8_SNORM, RGBA8I, RGBA8UI
   0x93A1=4, 0x8059=4, 0x906F=4, 0x8C3A=4, 0x8C3D=4,           # BGRA8, RGB10_A2, RGB10_A2UI, R11F_G11F_B10F, RGB9_E5
   0x822C=4, 0x822F=4, 0x8239=4, 0x823A=4,                     # RG16, RG16F, RG16I, RG16UI
   0x822E=4, 0x8235=4, 0x8236=4,                               # R32F, R32I, R32UI
   0x88F0=4, 0x8CAC=4, 0x81A7=4,                               # DEPTH24_STENCIL8, DEPTH_COMPONENT32F, DEPTH_COMPONENT32
   0x8054=6, 0x881B=6, 0x8D89=6, 0x8D77=6,                     # RGB16, RGB16F, RGB16I, RGB16UI
   0x805B=8, 0x881A=8, 0x8D88=8, 0x8D76=8,                     # RGBA16, RGBA16F, RGBA16I, RGBA16UI
   0x8230=8, 0x823B=8, 0x823C=8, 0x8CAD=8,                     # RG32F, RG32I, RG32UI, DEPTH32F_STENCIL8
   0x8D46=1, 0x8D47=1, 0x8043=1,                               # STENCIL_INDEX1 and 4, LUMINANCE4_ALPHA4
   0x8E2C=2, 0x8052=4,                                         # DEPTH_COMPONENT16_NONLINEAR, RGB10
   0x8FBD=1, 0x8FBE=2,                                         # SR8, SRG8
   0x8F98=2, 0x8F99=4, 0x8F9A=6, 0x8F9B=8,                     # R16_SNORM, RG16_SNORM, RGB16_SNORM, RGBA16_SNORM
   0x881C=2, 0x881E=2, 0x881F=4,                               # ALPHA16F, LUMINANCE16F, LUMINANCE_ALPHA16F
   0x8816=4, 0x8818=4, 0x8819=8,                               # ALPHA32F, LUMINANCE32F, LUMINANCE_ALPHA32F
   0x8815=12, 0x8D83=12, 0x8D71=12,                            # RGB32F, RGB32I, RGB32UI
   0x8814=16, 0x8D82=16, 0x8D70=16                             # RGBA32F, RGBA32I, RGBA32UI

# An unsized format takes its size from the type of the pixels.
table channels:
   0x1903=1, 0x1906=1, 0x1909=1, 0x1902=1,                     # RED, ALPHA, LUMINANCE, DEPTH_COMPONENT
   0x8227=2, 0x190A=2, 0x1907=3, 0x80E0=3, 0x8C40=3,           # RG, LUMINANCE_ALPHA, RGB, BGR, SRGB
   0x1908=4, 0x80E1=4, 0x8C42=4                                # RGBA, BGRA, SRGB_ALPHA
table channel_bytes:
   0x1400=1, 0x1401=1,                                         # BYTE, UNSIGNED_BYTE
   0x1402=2, 0x1403=2, 0x140B=2, 0x8D61=2,                     # SHORT, UNSIGNED_SHORT, HALF_FLOAT, HALF_FLOAT_OES
   0x1404=4, 0x1405=4, 0x1406=4                                # INT, UNSIGNED_INT, FLOAT
table packed_bytes:
   0x8363=2, 0x8033=2, 0x8034=2, 0x8368=4, 0x84FA=4,           # 5_6_5, 4_4_4_4, 5_5_5_1, 2_10_10_10_REV, 24_8
   0x8365=2, 0x8366=2, 0x8C3B=4, 0x8C3E=4,                     # 4_4_4_4, 1_5_5_5, 10F_11F_11F and 5_9_9_9 REV
   0x8DAD=8                                                    # FLOAT_32_UNSIGNED_INT_24_8_REV

# A compressed format has tiles of 4 by 4 texels. ASTC's have 16 bytes and vary in extent.
table tile_bytes:
   0x8D64=8, 0x9270=8, 0x9271=8, 0x9274=8, 0x9275=8, 0x9276=8, 0x9277=8,   # ETC1, R11_EAC, RGB8 and ALPHA1 ETC2
   0x9272=16, 0x9273=16, 0x9278=16, 0x9279=16,                             # RG11_EAC, RGBA8_ETC2_EAC
   0x83F0=8, 0x83F1=8, 0x83F2=16, 0x83F3=16,                               # S3TC
   0x8C4C=8, 0x8C4D=8, 0x8C4E=16, 0x8C4F=16,                               # S3TC in sRGB
   0x8DBB=8, 0x8DBC=8, 0x8DBD=16, 0x8DBE=16,                               # RGTC
   0x8C92=8, 0x8C93=16, 0x87EE=16, 0x87F9=8, 0x87FA=16,                    # ATC, 3DC
   0x8C00=8, 0x8C02=8, 0x8A55=8, 0x8A57=8, 0x9138=8, 0x93F1=8,             # PVRTC with 4 bits a texel
   0x8C01=4, 0x8C03=4, 0x8A54=4, 0x8A56=4, 0x9137=4, 0x93F0=4,             # and with 2
   0x8E8C=16, 0x8E8D=16, 0x8E8E=16, 0x8E8F=16                              # BPTC
table astc_width: 0=4, 1=5, 2=5, 3=6, 4=6, 5=8, 6=8, 7=8, 8=10, 9=10, 10=10, 11=10, 12=12, 13=12
table astc_height: 0=4, 1=4, 2=5, 3=5, 4=6, 5=5, 6=6, 7=8, 8=5, 9=6, 10=8, 11=10, 12=10, 13=12

# ---- Renderbuffers

set glBindRenderbuffer: n_objects[0]=n_objects[0] + 1,
   renderbuffer_numbers[group, u32(arg2)]=renderbuffer_numbers[group, u32(arg2)] or new_number + u32(arg2),
   renderbuffers[context]=renderbuffer_numbers[group, u32(arg2)]
let bound_renderbuffer = renderbuffers[context]
let renderbuffer = renderbuffer_numbers[group, u32(bound_renderbuffer)] == bound_renderbuffer and u32(bound_renderbuffer)

alloc glRenderbufferStorage: if=i32(arg3 | arg4) >= 0, type=renderbuffer, scope=group, ptr=renderbuffer,
   size=sized_bytes[u32(arg2)] * u32(arg3) * u32(arg4)
alloc glRenderbufferStorageMultisample | glRenderbufferStorageMultisampleEXT |
   glRenderbufferStorageMultisampleANGLE | glRenderbufferStorageMultisampleAPPLE |
   glRenderbufferStorageMultisampleIMG | glRenderbufferStorageMultisampleNV:
   if=i32(arg2 | arg4 | arg5) >= 0, type=renderbuffer, scope=group, ptr=renderbuffer,
   size=max(u32(arg2), 1) * sized_bytes[u32(arg3)] * u32(arg4) * u32(arg5)

# The storage of an EGL image is not the object's own, and takes the place of that.
alloc glEGLImageTargetRenderbufferStorageOES: type=renderbuffer, scope=group, ptr=renderbuffer, size=0

free glDeleteRenderbuffers: type=renderbuffer, scope=group, count=n_names, ptr=each_name
set glDeleteRenderbuffers: count=n_names, renderbuffer_numbers[group, each_name]=0

# ---- Textures. Each level, and each face of a cube map, is a part of its own.

set glActiveTexture: units[context]=u32(arg1) - 0x84C0
set glBindTexture: n_objects[0]=n_objects[0] + 1,
   texture_numbers[group, u32(arg2)]=texture_numbers[group, u32(arg2)] or new_number + u32(arg2),
   textures[context, units[context], target]=texture_numbers[group, u32(arg2)]
let is_face = target >= 0x8515 and target <= 0x851A
let bound_texture = textures[context, units[context], is_face and 0x8513 or target]
let live_texture = texture_numbers[group, u32(bound_texture)] == bound_texture and u32(bound_texture)

# Storage from glTexStorage is immutable, so later calls fail. They get the texture 0, which counts for nothing.
let mutable_texture = not immutable_textures[group, live_texture] and live_texture
set glTexImage2D | glTexImage3D | glTexImage3DOES | glCopyTexImage2D | glGenerateMipmap | glTexParameteri |
   glCompressedTexImage2D | glCompressedTexImage3D | glCompressedTexImage3DOES |
   glTexStorage2D | glTexStorage2DEXT | glTexStorageAttribs2DEXT |
   glTexStorage3D | glTexStorage3DEXT | glTexStorageAttribs3DEXT |
   glTexStorage2DMultisample | glTexStorage3DMultisample | glTexStorage3DMultisampleOES |
   glEGLImageTargetTexture2DOES | glEGLImageTargetTexStorageEXT:
   chosen[thread]=mutable_texture
let texture = chosen[thread]

free glDeleteTextures: type=texture, scope=group, count=n_names, ptr=each_name
set glDeleteTextures: count=n_names, texture_numbers[group, each_name]=0, immutable_textures[group, each_name]=0,
   base_levels[group, each_name]=0, level_limits[group, each_name]=0, texel_bytes[group, each_name]=0,
   known_levels[group, each_name]=0, widths[group, each_name]=0, heights[group, each_name]=0,
   depths[group, each_name]=0

# One image.
let level = i32(arg2)
let image = 6 * level + (is_face and target - 0x8515)
let format = u32(arg3)
let bytes_2d = sized_bytes[format] or packed_bytes[u32(arg8)] or channels[format] * channel_bytes[u32(arg8)]
let bytes_3d = sized_bytes[format] or packed_bytes[u32(arg9)] or channels[format] * channel_bytes[u32(arg9)]
let copied_bytes = sized_bytes[format] or channels[format]
let is_valid_2d = i32(arg2 | arg4 | arg5) >= 0
let is_valid_3d = i32(arg2 | arg4 | arg5 | arg6) >= 0
let is_valid_copy = i32(arg2 | arg6 | arg7) >= 0

alloc glTexImage2D: if=is_valid_2d, type=texture, scope=group, ptr=texture, part=image,
   size=u32(arg4) * u32(arg5) * bytes_2d
alloc glTexImage3D | glTexImage3DOES: if=is_valid_3d, type=texture, scope=group, ptr=texture, part=image,
   size=u32(arg4) * u32(arg5) * u32(arg6) * bytes_3d
alloc glCopyTexImage2D: if=is_valid_copy, type=texture, scope=group, ptr=texture, part=image,
   size=u32(arg6) * u32(arg7) * copied_bytes
alloc glCompressedTexImage2D: if=is_valid_2d, type=texture, scope=group, ptr=texture, part=image, size=u32(arg7)
alloc glCompressedTexImage3D | glCompressedTexImage3DOES: if=is_valid_3d,
   type=texture, scope=group, ptr=texture, part=image, size=u32(arg8)

# The lowest level that has an image is kept for glGenerateMipmap. `known_levels` has its number plus 1.
let has_image = known_levels[group, texture]
let is_lowest = texture and (not has_image or level < has_image)
set glTexImage2D: if=is_lowest and is_valid_2d, known_levels[group, texture]=level + 1,
   widths[group, texture]=u32(arg4), heights[group, texture]=u32(arg5), depths[group, texture]=1,
   texel_bytes[group, texture]=bytes_2d
set glTexImage3D | glTexImage3DOES: if=is_lowest and is_valid_3d, known_levels[group, texture]=level + 1,
   widths[group, texture]=u32(arg4), heights[group, texture]=u32(arg5), depths[group, texture]=u32(arg6),
   texel_bytes[group, texture]=bytes_3d
set glCopyTexImage2D: if=is_lowest and is_valid_copy, known_levels[group, texture]=level + 1,
   widths[group, texture]=u32(arg6), heights[group, texture]=u32(arg7), depths[group, texture]=1,
   texel_bytes[group, texture]=copied_bytes
set glCompressedTexImage2D | glCompressedTexImage3D | glCompressedTexImage3DOES: if=is_lowest and is_valid_2d,
   known_levels[group, texture]=level + 1, texel_bytes[group, texture]=0

# TEXTURE_BASE_LEVEL and TEXTURE_MAX_LEVEL. `level_limits` has the latter plus 1.
set glTexParameteri: if=u32(arg2) == 0x813C, base_levels[group, texture]=u32(arg3)
set glTexParameteri: if=u32(arg2) == 0x813D, level_limits[group, texture]=u32(arg3) + 1

# Many images at once: `i` runs through the faces of each level. Only a TEXTURE_3D gets shallower.
let faces = target == 0x8513 and 6 or 1
let nth_level = i / faces
let nth_image = 6 * nth_level + i % faces
let is_volume = target == 0x806F

let halvings = nth_level + 1 - has_image
let width = widths[group, texture] >> halvings
let height = heights[group, texture] >> halvings
let depth = depths[group, texture] >> (is_volume and halvings)
let can_generate = texel_bytes[group, texture] and base_levels[group, texture] + 1 >= has_image
alloc glGenerateMipmap: count=can_generate and min(level_limits[group, texture] or 16, 16) * faces,
   if=nth_level > base_levels[group, texture] and (width or height or is_volume and depth),
   type=texture, scope=group, ptr=texture, part=nth_image,
   size=max(width, 1) * max(height, 1) * max(depth, 1) * texel_bytes[group, texture]

let astc = (format >> 4 == 0x93B or format >> 4 == 0x93D) and astc_width[format & 15]
let tile_width = astc or tile_bytes[format] and 4 or 1
let tile_height = astc and astc_height[format & 15] or tile_width
let layer_bytes = ((max(u32(arg4) >> nth_level, 1) + tile_width - 1) / tile_width
   * ((max(u32(arg5) >> nth_level, 1) + tile_height - 1) / tile_height)
   * (astc and 16 or tile_bytes[format] or sized_bytes[format] or channels[format]))

# The call fails if it asks for more levels than the largest extent has halvings.
let largest_extent = max(max(i32(arg4), i32(arg5)), is_volume and i32(arg6))
let n_images = min(i32(arg4), i32(arg5)) > 0 and largest_extent >> (i32(arg2) - 1) and i32(arg2) * faces

# New storage for the whole texture takes the place of all its images.
free glTexStorage2D | glTexStorage2DEXT | glTexStorageAttribs2DEXT |
   glTexStorage3D | glTexStorage3DEXT | glTexStorageAttribs3DEXT: if=has_image and n_images,
   type=texture, scope=group, ptr=mutable_texture
free glEGLImageTargetTexture2DOES | glEGLImageTargetTexStorageEXT: if=has_image,
   type=texture, scope=group, ptr=mutable_texture

alloc glTexStorage2D | glTexStorage2DEXT | glTexStorageAttribs2DEXT: count=n_images,
   type=texture, scope=group, ptr=texture, part=nth_image, size=layer_bytes
alloc glTexStorage3D | glTexStorage3DEXT | glTexStorageAttribs3DEXT: count=n_images,
   type=texture, scope=group, ptr=texture, part=nth_image,
   size=layer_bytes * max(u32(arg6) >> (is_volume and nth_level), 1)
set glTexStorage2D | glTexStorage2DEXT | glTexStorageAttribs2DEXT |
   glTexStorage3D | glTexStorage3DEXT | glTexStorageAttribs3DEXT: if=n_images, immutable_textures[group, texture]=1

let sampled_bytes = u32(arg2) * sized_bytes[format] * u32(arg4) * u32(arg5)
alloc glTexStorage2DMultisample: if=is_valid_2d, type=texture, scope=group, ptr=texture, size=sampled_bytes
alloc glTexStorage3DMultisample | glTexStorage3DMultisampleOES: if=is_valid_3d,
   type=texture, scope=group, ptr=texture, size=sampled_bytes * u32(arg6)
set glTexStorage2DMultisample | glTexStorage3DMultisample | glTexStorage3DMultisampleOES:
   if=is_valid_2d, immutable_textures[group, texture]=1

alloc glEGLImageTargetTexture2DOES | glEGLImageTargetTexStorageEXT: type=texture, scope=group, ptr=texture, size=0
set glEGLImageTargetTexture2DOES: known_levels[group, texture]=1, texel_bytes[group, texture]=0
set glEGLImageTargetTexStorageEXT: immutable_textures[group, texture]=1
