// SPDX-License-Identifier: GPL-2.0-or-later
// Makes seeded random GL calls, some of which fail, and then asks the driver how much storage it has.

#pragma once

#include <EGL/egl.h>
#include <GLES3/gl32.h>
#include <stdlib.h>

// The calls go through a few names at a time, all above those that the rest of the program has.
enum { FIRST_NAME = 1000, N_NAMES = 24, N_ROUNDS = 20 };
enum { N_LEVELS = 7, TEXEL_BYTES = 4 };

// A texture's name decides its target and its extents, so that its levels fit together.
static inline GLenum target_of(GLuint name)
{
   static const GLenum targets[] = {GL_TEXTURE_2D, GL_TEXTURE_CUBE_MAP, GL_TEXTURE_3D, GL_TEXTURE_2D_ARRAY};
   return targets[name % 4];
}

static inline GLsizei halved(GLuint extent, int level)
{
   return extent >> level ? (GLsizei)(extent >> level) : 1;
}

static inline void give_image(GLenum target, GLuint name, int level)
{
   GLsizei side = halved(16 + name % N_NAMES, level);
   // Mesa makes no mipmaps from a volume whose only image is of depth 1, so none is that shallow.
   GLsizei depth = halved(9, target == GL_TEXTURE_3D ? level : 0);
   if (target == GL_TEXTURE_2D)
      glTexImage2D(target, level, GL_RGBA8, side, halved(9, level), 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
   else if (target != GL_TEXTURE_CUBE_MAP)
      glTexImage3D(target, level, GL_RGBA8, side, side, depth, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
   for (GLenum face = 0; target == GL_TEXTURE_CUBE_MAP && face < 6; face++)
      glTexImage2D(GL_TEXTURE_CUBE_MAP_POSITIVE_X + face, level, GL_RGBA8, side, side, 0, GL_RGBA,
         GL_UNSIGNED_BYTE, NULL);
}

static inline void change_bound_texture(GLenum target, int choice)
{
   static const GLenum bindings[] = {
      GL_TEXTURE_BINDING_2D, GL_TEXTURE_BINDING_CUBE_MAP, GL_TEXTURE_BINDING_3D, GL_TEXTURE_BINDING_2D_ARRAY};
   GLint name = 0;
   for (GLuint i = 0; i < 4; i++)
      if (target_of(i) == target)
         glGetIntegerv(bindings[i], &name);
   int level = (int)(random() % 3);
   if (choice == 0) {
      give_image(target, name, level);
      glTexParameteri(target, GL_TEXTURE_BASE_LEVEL, level);
   } else if (choice == 1) {
      glGenerateMipmap(target);
   } else if (choice == 2) {
      glTexParameteri(target, GL_TEXTURE_MAX_LEVEL, level + 2);
   } else if (target == GL_TEXTURE_2D || target == GL_TEXTURE_CUBE_MAP) {
      glTexStorage2D(target, (GLsizei)(random() % 9), GL_RGBA8, 10, 10);
   } else {
      glTexStorage3D(target, (GLsizei)(random() % 9), GL_RGBA8, 10, 6, 20);
   }
}

static inline void make_random_call(GLuint first_name)
{
   GLuint name = first_name + random() % N_NAMES;
   GLenum buffer_target = name % 2 ? GL_ARRAY_BUFFER : GL_COPY_READ_BUFFER;
   GLsizei size = (GLsizei)(random() % 60) - 5;
   int choice = (int)(random() % 20);
   if (choice < 7)
      change_bound_texture(target_of(name), choice % 4);
   else if (choice == 7)
      glActiveTexture(GL_TEXTURE0 + name % 2);
   else if (choice < 11)
      glBindTexture(target_of(name), name);
   else if (choice == 11)
      glDeleteTextures(1, &name);
   else if (choice == 12)
      glBindBuffer(random() % 2 ? GL_ARRAY_BUFFER : GL_COPY_READ_BUFFER, name);
   else if (choice == 13)
      glDeleteBuffers(1, &name);
   else if (choice < 16)
      glBufferData(buffer_target, size, NULL, GL_STATIC_DRAW);
   else if (choice == 16)
      ((void (*)(GLenum, GLsizeiptr, void*, GLbitfield))eglGetProcAddress("glBufferStorageEXT"))(
         buffer_target, size > 0 ? size : -1, NULL, 0);
   else if (choice == 17)
      glBindRenderbuffer(GL_RENDERBUFFER, first_name + name % 4);
   else if (choice == 18)
      glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, size, 3);
   else
      glDeleteRenderbuffers(1, &name);
}

static inline long texture_bytes(GLuint name)
{
   glBindTexture(target_of(name), name);
   int is_cube = target_of(name) == GL_TEXTURE_CUBE_MAP;
   long bytes = 0;
   // Mesa still tells of older images beyond immutable storage, which the specification says are gone.
   GLint n_fixed;
   glGetTexParameteriv(target_of(name), GL_TEXTURE_IMMUTABLE_LEVELS, &n_fixed);
   for (int level = 0; level < (n_fixed ? n_fixed : N_LEVELS); level++) {
      static const GLenum extents[] = {GL_TEXTURE_WIDTH, GL_TEXTURE_HEIGHT, GL_TEXTURE_DEPTH};
      long texels = is_cube ? 6 : 1;
      for (int i = 0; i < 3; i++) {
         GLint extent;
         glGetTexLevelParameteriv(
            is_cube ? GL_TEXTURE_CUBE_MAP_POSITIVE_X : target_of(name), level, extents[i], &extent);
         texels *= extent;
      }
      bytes += texels * TEXEL_BYTES;
   }
   return bytes;
}

// Gives the bytes that the driver says are left.
__attribute__((noinline)) static long make_random_calls(void)
{
   for (GLuint i = 0; i < 8; i++) {
      glActiveTexture(GL_TEXTURE0 + i / 4);
      glBindTexture(target_of(i), 0);
   }
   glBindBuffer(GL_ARRAY_BUFFER, 0);
   glBindRenderbuffer(GL_RENDERBUFFER, 0);
   for (GLuint round = 0; round < N_ROUNDS; round++)
      for (int i = 0; i < 600; i++)
         make_random_call(FIRST_NAME + round * N_NAMES);

   long bytes = 0;
   for (GLuint name = FIRST_NAME; name < FIRST_NAME + N_ROUNDS * N_NAMES; name++) {
      GLint size;
      GLint width;
      GLint height;
      glBindBuffer(GL_ARRAY_BUFFER, name);
      glGetBufferParameteriv(GL_ARRAY_BUFFER, GL_BUFFER_SIZE, &size);
      glBindRenderbuffer(GL_RENDERBUFFER, name);
      glGetRenderbufferParameteriv(GL_RENDERBUFFER, GL_RENDERBUFFER_WIDTH, &width);
      glGetRenderbufferParameteriv(GL_RENDERBUFFER, GL_RENDERBUFFER_HEIGHT, &height);
      bytes += size + (long)width * height * TEXEL_BYTES + texture_bytes(name);
   }
   return bytes;
}
