# SPDX-License-Identifier: GPL-2.0-or-later
# The memory contexts of PostgreSQL's server, for debugging it or an extension: --track=postgres

heap postgres: names=optional

# The compiler inlines these functions into each other, so each one that the server exports has a rule.
let current = global(CurrentMemoryContext)
alloc palloc | palloc0 | palloc_extended: pool=current, size=arg1
alloc palloc_mul | palloc0_mul | palloc_mul_extended: pool=current, size=arg1 * arg2
alloc pstrdup | pnstrdup | pchomp: pool=current, size=strlen(result) + 1
alloc MemoryContextAlloc | MemoryContextAllocZero | MemoryContextAllocZeroAligned |
   MemoryContextAllocExtended | MemoryContextAllocHuge: pool=arg1, size=arg2
alloc MemoryContextStrdup: pool=arg1, size=strlen(result) + 1

# A chunk stays in its context.
realloc repalloc | repalloc_extended | repalloc_huge: old=arg1, size=arg2
realloc repalloc_mul | repalloc_mul_extended: old=arg1, size=arg2 * arg3
free pfree: ptr=arg1

create AllocSetContextCreateInternal | GenerationContextCreate | SlabContextCreate | BumpContextCreate:
   pool=result, parent=arg1
move MemoryContextSetParent: pool=arg1, parent=arg2
reset MemoryContextReset: pool=arg1
reset MemoryContextResetOnly: pool=arg1, only=blocks
reset MemoryContextDeleteChildren: pool=arg1, only=pools
destroy MemoryContextDelete: pool=arg1
