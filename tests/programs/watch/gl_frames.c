// SPDX-License-Identifier: GPL-2.0-or-later
// An OpenGL ES pipeline that leaks each frame's texture, and then one object of each other kind.
#include "watch/check.h"
#include "watch/gl_random_calls.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl32.h>
// After the header that defines its types.
#include <GLES2/gl2ext.h>

#define EXTENSION(type, name) ((PFN##type##PROC)eglGetProcAddress(name))

static EGLDisplay display;

static EGLContext enter_new_context(EGLContext shared)
{
   const EGLint attributes[] = {EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE};
   EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, shared, attributes);
   CHECK(context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context));
   return context;
}

static GLuint bind_new_texture(GLenum target)
{
   GLuint texture;
   glGenTextures(1, &texture);
   glBindTexture(target, texture);
   return texture;
}

static GLuint bind_new_buffer(GLenum target)
{
   GLuint buffer;
   glGenBuffers(1, &buffer);
   glBindBuffer(target, buffer);
   return buffer;
}

static GLuint bind_new_renderbuffer(void)
{
   GLuint renderbuffer;
   glGenRenderbuffers(1, &renderbuffer);
   glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
   return renderbuffer;
}

static GLuint make_buffer(GLsizeiptr size)
{
   GLuint buffer = bind_new_buffer(GL_ARRAY_BUFFER);
   glBufferData(GL_ARRAY_BUFFER, size, NULL, GL_STREAM_DRAW);
   return buffer;
}

static void process_frame(void)
{
   glActiveTexture(GL_TEXTURE0);
   bind_new_texture(GL_TEXTURE_2D);
   glActiveTexture(GL_TEXTURE1);
   GLuint scratch = bind_new_texture(GL_TEXTURE_2D);
   glTexStorage2D(GL_TEXTURE_2D, 3, GL_RGBA8, 64, 64);
   glActiveTexture(GL_TEXTURE0);
   glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, 0); // the leaked frame
   glDeleteTextures(1, &scratch);
   GLuint buffers[] = {make_buffer(100), make_buffer(200)};
   glDeleteBuffers(2, buffers);
}

static void leak_other_kinds(void)
{
   make_buffer(10);
   EXTENSION(GLBUFFERDATA, "glBufferData")(GL_ARRAY_BUFFER, 3001, NULL, GL_STATIC_DRAW);

   bind_new_renderbuffer();
   glRenderbufferStorageMultisample(GL_RENDERBUFFER, 4, GL_DEPTH24_STENCIL8, 50, 10);

   bind_new_texture(GL_TEXTURE_2D);
   glTexImage2D(GL_TEXTURE_2D, 0, GL_RGB, 16, 4, 0, GL_RGB, GL_UNSIGNED_SHORT_5_6_5, NULL);
   glGenerateMipmap(GL_TEXTURE_2D);
   bind_new_texture(GL_TEXTURE_CUBE_MAP);
   glTexStorage2D(GL_TEXTURE_CUBE_MAP, 2, GL_RGBA16F, 8, 8);
   bind_new_texture(GL_TEXTURE_3D);
   glTexStorage3D(GL_TEXTURE_3D, 2, GL_R8, 10, 10, 10);
   bind_new_texture(GL_TEXTURE_2D_ARRAY);
   glTexImage3D(GL_TEXTURE_2D_ARRAY, 0, GL_RG32F, 10, 10, 3, 0, GL_RG, GL_FLOAT, NULL);
   bind_new_texture(GL_TEXTURE_2D);
   glTexStorage2D(GL_TEXTURE_2D, 1, GL_COMPRESSED_RGB8_ETC2, 18, 18);
   CHECK(glGetError() == GL_NO_ERROR);
}

// Each gets new storage through a binding that was made some calls earlier.
static void leak_bound_buffers(void)
{
   GLuint arrays[2];
   glGenVertexArrays(2, arrays);
   glBindVertexArray(arrays[0]);
   bind_new_buffer(GL_ELEMENT_ARRAY_BUFFER);
   EXTENSION(GLBINDVERTEXARRAYOES, "glBindVertexArrayOES")(arrays[1]);
   bind_new_buffer(GL_ELEMENT_ARRAY_BUFFER);
   glBufferData(GL_ELEMENT_ARRAY_BUFFER, 6001, NULL, GL_STATIC_DRAW);
   glBindVertexArray(arrays[0]);
   glBufferData(GL_ELEMENT_ARRAY_BUFFER, 6002, NULL, GL_STATIC_DRAW);

   glBindBufferBase(GL_UNIFORM_BUFFER, 1, make_buffer(16));
   EXTENSION(GLBUFFERSTORAGEEXT, "glBufferStorageEXT")(GL_UNIFORM_BUFFER, 6003, NULL, 0);
   glBindBufferRange(GL_UNIFORM_BUFFER, 2, make_buffer(16), 0, 16);
   EXTENSION(GLBUFFERSTORAGEEXT, "glBufferStorage")(GL_UNIFORM_BUFFER, 6004, NULL, 0);
   CHECK(glGetError() == GL_NO_ERROR);
}

static void leak_render_targets(void)
{
   GLuint scratch = bind_new_renderbuffer();
   EXTENSION(GLRENDERBUFFERSTORAGEMULTISAMPLEEXT, "glRenderbufferStorageMultisampleEXT")
   (GL_RENDERBUFFER, 0, GL_RGBA8, 9, 9);
   GLuint source = bind_new_renderbuffer();
   glRenderbufferStorage(GL_RENDERBUFFER, GL_RGB565, 33, 21);
   glDeleteRenderbuffers(1, &scratch);

   GLuint framebuffer;
   glGenFramebuffers(1, &framebuffer);
   glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
   glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, source);
   bind_new_texture(GL_TEXTURE_2D);
   glCopyTexImage2D(GL_TEXTURE_2D, 0, GL_RGB, 1, 2, 7, 3, 0);
   glGenerateMipmap(GL_TEXTURE_2D);

   bind_new_texture(GL_TEXTURE_2D_MULTISAMPLE);
   glTexStorage2DMultisample(GL_TEXTURE_2D_MULTISAMPLE, 4, GL_RG8, 13, 11, GL_TRUE);
   bind_new_texture(GL_TEXTURE_2D_MULTISAMPLE_ARRAY);
   glTexStorage3DMultisample(GL_TEXTURE_2D_MULTISAMPLE_ARRAY, 4, GL_R8, 13, 11, 3, GL_TRUE);
   bind_new_texture(GL_TEXTURE_2D_MULTISAMPLE_ARRAY);
   EXTENSION(GLTEXSTORAGE3DMULTISAMPLEOES, "glTexStorage3DMultisampleOES")
   (GL_TEXTURE_2D_MULTISAMPLE_ARRAY, 4, GL_R8, 13, 11, 5, GL_TRUE);
   CHECK(glGetError() == GL_NO_ERROR);
}

static void leak_other_textures(void)
{
   bind_new_texture(GL_TEXTURE_CUBE_MAP);
   for (GLenum face = GL_TEXTURE_CUBE_MAP_POSITIVE_X; face <= GL_TEXTURE_CUBE_MAP_NEGATIVE_Z; face++)
      glTexImage2D(face, 0, GL_RGBA, 6, 6, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
   glGenerateMipmap(GL_TEXTURE_CUBE_MAP);
   bind_new_texture(GL_TEXTURE_3D);
   EXTENSION(GLTEXIMAGE3DOES, "glTexImage3DOES")
   (GL_TEXTURE_3D, 0, GL_RGBA, 2, 3, 8, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
   glGenerateMipmap(GL_TEXTURE_3D);

   bind_new_texture(GL_TEXTURE_2D);
   glCompressedTexImage2D(GL_TEXTURE_2D, 0, GL_COMPRESSED_RGB8_ETC2, 28, 4, 0, 7 * 8, NULL);
   bind_new_texture(GL_TEXTURE_2D_ARRAY);
   glCompressedTexImage3D(GL_TEXTURE_2D_ARRAY, 0, GL_COMPRESSED_RGB8_ETC2, 28, 4, 2, 0, 2 * 7 * 8, NULL);
   bind_new_texture(GL_TEXTURE_2D_ARRAY);
   EXTENSION(GLCOMPRESSEDTEXIMAGE3DOES, "glCompressedTexImage3DOES")
   (GL_TEXTURE_2D_ARRAY, 0, GL_COMPRESSED_RGB8_ETC2, 28, 4, 3, 0, 3 * 7 * 8, NULL);

   bind_new_texture(GL_TEXTURE_2D);
   glTexStorage2D(GL_TEXTURE_2D, 1, GL_COMPRESSED_RGBA_ASTC_10x6, 41, 41);
   bind_new_texture(GL_TEXTURE_2D);
   glTexStorage2D(GL_TEXTURE_2D, 1, GL_COMPRESSED_SRGB_ALPHA_S3TC_DXT5_EXT, 44, 12);
   bind_new_texture(GL_TEXTURE_2D);
   EXTENSION(GLTEXSTORAGE2DEXT, "glTexStorage2DEXT")(GL_TEXTURE_2D, 1, GL_RGBA16_SNORM_EXT, 17, 19);
   bind_new_texture(GL_TEXTURE_2D_ARRAY);
   EXTENSION(GLTEXSTORAGE3DEXT, "glTexStorage3DEXT")(GL_TEXTURE_2D_ARRAY, 2, GL_SR8_EXT, 14, 14, 3);
   CHECK(glGetError() == GL_NO_ERROR);
}

// A context that shares objects can delete another's. One that does not has its own with the same names.
static void use_other_contexts(EGLContext first)
{
   GLuint shared = make_buffer(4001);
   GLuint private = make_buffer(5001);
   enter_new_context(first);
   glDeleteBuffers(1, &shared);
   enter_new_context(EGL_NO_CONTEXT);
   glDeleteBuffers(1, &private);
}

int main(void)
{
   display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
   CHECK(eglInitialize(display, NULL, NULL) && eglBindAPI(EGL_OPENGL_ES_API));
   EGLContext context = enter_new_context(EGL_NO_CONTEXT);
   for (int i = 0; i < N_FRAMES; i++)
      process_frame();
   leak_other_kinds();
   leak_bound_buffers();
   leak_render_targets();
   leak_other_textures();
   printf("%ld\n", make_random_calls());
   use_other_contexts(context);
   eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
   eglTerminate(display);
   return 0;
}
