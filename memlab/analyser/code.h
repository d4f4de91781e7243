// SPDX-License-Identifier: GPL-2.0-or-later
// The functions and the local variables at an address in the code.

#pragma once

#include "analyser/index.h"

typedef struct {
   const char* function;
   Place place;
   const char* short_name; // of an inlined one
} Frame;

typedef LIST(Frame) Frames;

// Innermost first; all but the last are inlined.
Frames code_frames(Object* object, uint64_t address);

// The letters are those of the protocol.
typedef enum {
   BASE_CALLER = 'c', // the caller's stack pointer, which DWARF calls the CFA
   BASE_STACK = 's',
   BASE_FRAME = 'f', // the frame pointer
   BASE_REGISTER = 'r',
} Base;

// A variable, or one piece of it.
typedef struct {
   Entry variable;
   Base base;
   int64_t offset; // from the base, or the DWARF number of the register
   uint64_t size;
   uint64_t start; // of the piece within the variable
} Local;

typedef LIST(Local) Locals;

// Those in scope, from the outermost function and block inwards.
Locals code_locals(Object* object, uint64_t address);

typedef struct {
   Entry variable;
   Entry inlined;  // the inlined function that it belongs to, if any
   unsigned depth; // how many inlined calls lead to it
} Scoped;

// What the source has at an address, whether or not the compiler kept it anywhere.
typedef struct {
   Entry function; // the outermost one
   LIST(Scoped) variables;
} Scope;

Scope code_scope(Object* object, uint64_t address);

// A register of the caller that the function has not left alone.
typedef struct {
   unsigned number;
   int64_t offset; // of its copy, from the caller's stack pointer
} SavedRegister;

typedef LIST(SavedRegister) SavedRegisters;

// False if the object has no unwind table for the address.
bool code_saved_registers(Object* object, uint64_t address, SavedRegisters* saved);
