// SPDX-License-Identifier: GPL-2.0-or-later
// Functions of mimalloc 3.4 that older releases lack.
#ifndef NEWER_MIMALLOC_H
#define NEWER_MIMALLOC_H

#include <stddef.h>

void* mi_umalloc(size_t size, size_t* granted);
void* mi_umalloc_small(size_t size, size_t* granted);
void* mi_umalloc_aligned(size_t size, size_t alignment, size_t* granted);
void* mi_uzalloc_aligned(size_t size, size_t alignment, size_t* granted);
void* mi_ucalloc(size_t count, size_t size, size_t* granted);
void* mi_urealloc(void* block, size_t size, size_t* before, size_t* granted);
void mi_ufree(void* block, size_t* before);
void mi_free_small(void* block);
void* mi_theap_get_default(void);
void* mi_theap_realloc(void* heap, void* block, size_t size);

#endif
