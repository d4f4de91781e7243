# The textures of engine.c, for --track-spec.
heap textures: kind=handles
let bytes = u32(arg2) * u32(arg3) * 4
alloc texture_create: success=0, ptr=read32(arg1), size=bytes
free texture_destroy: ptr=u32(arg1)
