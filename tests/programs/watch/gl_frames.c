// SPDX-License-Identifier: GPL-2.0-or-later
// An OpenGL ES pipeline that leaks each frame's texture, and then one object of each other kind.
#include "watch/check.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>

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

static GLuint make_buffer(GLsizeiptr size)
{
   GLuint buffer;
   glGenBuffers(1, &buffer);
   glBindBuffer(GL_ARRAY_BUFFER, buffer);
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
   ((PFNGLBUFFERDATAPROC)eglGetProcAddress("glBufferData"))(GL_ARRAY_BUFFER, 3001, NULL, GL_STATIC_DRAW);

   GLuint renderbuffer;
   glGenRenderbuffers(1, &renderbuffer);
   glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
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
   use_other_contexts(context);
   eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
   eglTerminate(display);
   return 0;
}
