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
let context = current[thread]
let group = groups[context]

let target = u32(arg1)

# glDelete...(n, const GLuint* names)
let n_names = i32(arg1)
let each_name = read32(arg2 + 4 * i)

# ---- Buffers

# The binding of ELEMENT_ARRAY_BUFFER is part of the vertex array.
set glBindVertexArray | glBindVertexArrayOES: vertex_arrays[context]=u32(arg1)
let owner = target == 0x8893 and vertex_arrays[context]
set glBindBuffer: buffers[context, target, owner]=u32(arg2)
set glBindBufferBase | glBindBufferRange: buffers[context, target, owner]=u32(arg3)

alloc glBufferData | glBufferStorage | glBufferStorageEXT: if=arg2 >= 0,
   type=buffer, scope=group, ptr=buffers[context, target, owner], size=arg2
free glDeleteBuffers: type=buffer, scope=group, count=n_names, ptr=each_name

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
   0x8FBD=1, 0x8FBE=2,                                         # SR8, SRG8
   0x8F98=2, 0x8F99=4, 0x8F9A=6, 0x8F9B=8,                     # R16_SNORM, RG16_SNORM, RGB16_SNORM, RGBA16_SNORM
   0x881C=2, 0x881E=2, 0x881F=4,                               # ALPHA16F, LUMINANCE16F, LUMINANCE_ALPHA16F
   0x8816=4, 0x8818=4, 0x8819=8,                               # ALPHA32F, LUMINANCE32F, LUMINANCE_ALPHA32F
   0x8815=12, 0x8D83=12, 0x8D71=12,                            # RGB32F, RGB32I, RGB32UI
   0x8814=16, 0x8D82=16, 0x8D70=16                             # RGBA32F, RGBA32I, RGBA32UI

# An unsized format takes its size from the type of the pixels.
table channels:
   0x1903=1, 0x1906=1, 0x1909=1, 0x1902=1,                     # RED, ALPHA, LUMINANCE, DEPTH_COMPONENT
   0x8227=2, 0x190A=2, 0x1907=3, 0x8C40=3,                     # RG, LUMINANCE_ALPHA, RGB, SRGB
   0x1908=4, 0x80E1=4, 0x8C42=4                                # RGBA, BGRA, SRGB_ALPHA
table channel_bytes:
   0x1400=1, 0x1401=1,                                         # BYTE, UNSIGNED_BYTE
   0x1402=2, 0x1403=2, 0x140B=2, 0x8D61=2,                     # SHORT, UNSIGNED_SHORT, HALF_FLOAT, HALF_FLOAT_OES
   0x1404=4, 0x1405=4, 0x1406=4                                # INT, UNSIGNED_INT, FLOAT
table packed_bytes:
   0x8363=2, 0x8033=2, 0x8034=2, 0x8368=4, 0x84FA=4            # 5_6_5, 4_4_4_4, 5_5_5_1, 2_10_10_10_REV, 24_8

# A compressed format has tiles of 4 by 4 texels. ASTC's have 16 bytes and vary in extent.
table tile_bytes:
   0x8D64=8, 0x9270=8, 0x9271=8, 0x9274=8, 0x9275=8, 0x9276=8, 0x9277=8,   # ETC1, R11_EAC, RGB8 and ALPHA1 ETC2
   0x9272=16, 0x9273=16, 0x9278=16, 0x9279=16,                             # RG11_EAC, RGBA8_ETC2_EAC
   0x83F0=8, 0x83F1=8, 0x83F2=16, 0x83F3=16,                               # S3TC
   0x8C4C=8, 0x8C4D=8, 0x8C4E=16, 0x8C4F=16,                               # S3TC in sRGB
   0x8DBB=8, 0x8DBC=8, 0x8DBD=16, 0x8DBE=16,                               # RGTC
   0x8E8C=16, 0x8E8D=16, 0x8E8E=16, 0x8E8F=16                              # BPTC
table astc_width: 0=4, 1=5, 2=5, 3=6, 4=6, 5=8, 6=8, 7=8, 8=10, 9=10, 10=10, 11=10, 12=12, 13=12
table astc_height: 0=4, 1=4, 2=5, 3=5, 4=6, 5=5, 6=6, 7=8, 8=5, 9=6, 10=8, 11=10, 12=10, 13=12

# ---- Renderbuffers

set glBindRenderbuffer: renderbuffers[context]=u32(arg2)
alloc glRenderbufferStorage: type=renderbuffer, scope=group, ptr=renderbuffers[context],
   size=sized_bytes[u32(arg2)] * u32(arg3) * u32(arg4)
alloc glRenderbufferStorageMultisample | glRenderbufferStorageMultisampleEXT:
   type=renderbuffer, scope=group, ptr=renderbuffers[context],
   size=max(u32(arg2), 1) * sized_bytes[u32(arg3)] * u32(arg4) * u32(arg5)
free glDeleteRenderbuffers: type=renderbuffer, scope=group, count=n_names, ptr=each_name

# ---- Textures. Each level, and each face of a cube map, is a part of its own.

set glActiveTexture: units[context]=u32(arg1) - 0x84C0
set glBindTexture: textures[context, units[context], target]=u32(arg2)
let is_face = target >= 0x8515 and target <= 0x851A
let texture = textures[context, units[context], is_face and 0x8513 or target]
free glDeleteTextures: type=texture, scope=group, count=n_names, ptr=each_name

# One image. Its extents are kept for glGenerateMipmap.
let level = i32(arg2)
let image = 6 * level + (is_face and target - 0x8515)
let format = u32(arg3)
let bytes_2d = sized_bytes[format] or packed_bytes[u32(arg8)] or channels[format] * channel_bytes[u32(arg8)]
let bytes_3d = sized_bytes[format] or packed_bytes[u32(arg9)] or channels[format] * channel_bytes[u32(arg9)]
let copied_bytes = sized_bytes[format] or channels[format]

alloc glTexImage2D: type=texture, scope=group, ptr=texture, part=image, size=u32(arg4) * u32(arg5) * bytes_2d
alloc glTexImage3D | glTexImage3DOES: type=texture, scope=group, ptr=texture, part=image,
   size=u32(arg4) * u32(arg5) * u32(arg6) * bytes_3d
alloc glCopyTexImage2D: type=texture, scope=group, ptr=texture, part=image,
   size=u32(arg6) * u32(arg7) * copied_bytes
alloc glCompressedTexImage2D: type=texture, scope=group, ptr=texture, part=image, size=u32(arg7)
alloc glCompressedTexImage3D | glCompressedTexImage3DOES:
   type=texture, scope=group, ptr=texture, part=image, size=u32(arg8)

set glTexImage2D: if=level == 0, widths[group, texture]=u32(arg4), heights[group, texture]=u32(arg5),
   depths[group, texture]=1, texel_bytes[group, texture]=bytes_2d
set glTexImage3D | glTexImage3DOES: if=level == 0, widths[group, texture]=u32(arg4),
   heights[group, texture]=u32(arg5), depths[group, texture]=u32(arg6), texel_bytes[group, texture]=bytes_3d
set glCopyTexImage2D: if=level == 0, widths[group, texture]=u32(arg6), heights[group, texture]=u32(arg7),
   depths[group, texture]=1, texel_bytes[group, texture]=copied_bytes

# Many images at once: `i` runs through the faces of each level. Only a TEXTURE_3D gets shallower.
let faces = target == 0x8513 and 6 or 1
let nth_level = i / faces
let nth_image = 6 * nth_level + i % faces
let depth_shift = target == 0x806F and nth_level

let width = widths[group, texture] >> nth_level
let height = heights[group, texture] >> nth_level
let depth = depths[group, texture] >> depth_shift
alloc glGenerateMipmap: count=16 * faces,
   if=nth_level > 0 and texel_bytes[group, texture] and (width or height or depth_shift and depth),
   type=texture, scope=group, ptr=texture, part=nth_image,
   size=max(width, 1) * max(height, 1) * max(depth, 1) * texel_bytes[group, texture]

let astc = (format >> 4 == 0x93B or format >> 4 == 0x93D) and astc_width[format & 15]
let tile_width = astc or tile_bytes[format] and 4 or 1
let tile_height = astc and astc_height[format & 15] or tile_width
let layer_bytes = ((max(u32(arg4) >> nth_level, 1) + tile_width - 1) / tile_width
   * ((max(u32(arg5) >> nth_level, 1) + tile_height - 1) / tile_height)
   * (astc and 16 or tile_bytes[format] or sized_bytes[format]))
let n_images = min(i32(arg2), 16) * faces
alloc glTexStorage2D | glTexStorage2DEXT: count=n_images,
   type=texture, scope=group, ptr=texture, part=nth_image, size=layer_bytes
alloc glTexStorage3D | glTexStorage3DEXT: count=n_images,
   type=texture, scope=group, ptr=texture, part=nth_image, size=layer_bytes * max(u32(arg6) >> depth_shift, 1)

let sampled_bytes = u32(arg2) * sized_bytes[format] * u32(arg4) * u32(arg5)
alloc glTexStorage2DMultisample: type=texture, scope=group, ptr=texture, size=sampled_bytes
alloc glTexStorage3DMultisample | glTexStorage3DMultisampleOES: type=texture, scope=group, ptr=texture,
   size=sampled_bytes * u32(arg6)

# Such storage has all its levels already. It may also have the name of a texture that was deleted.
set glTexStorage2D | glTexStorage2DEXT | glTexStorage3D | glTexStorage3DEXT: texel_bytes[group, texture]=0
