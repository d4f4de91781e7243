// SPDX-License-Identifier: GPL-2.0-or-later
// The functions that the recorder's sites can name. A callee's own address stands in for that of its code.

#include "native/recording/callees.h"

#define DEFINE_CALLEE(identifier, name, family) \
   Callee callee_##identifier = {name, family, {(Addr)&callee_##identifier}};
FOR_EACH_CALLEE(DEFINE_CALLEE)

// Only mappings of FAMILY_CUSTOM can be lost. A program needs no pointer to an address that it chose itself.
Callee callee_mmap = {"mmap", FAMILY_CUSTOM};
Callee callee_fixed_mmap = {"mmap (fixed)", FAMILY_ANY};
Callee callee_file_mmap = {"mmap (file)", FAMILY_ANY};
Callee callee_brk = {"brk", FAMILY_ANY};

#define LIST_CALLEE(identifier, name, family) &callee_##identifier,
const Callee* const all_callees[] = {
   &callee_mmap, &callee_fixed_mmap, &callee_file_mmap, &callee_brk, FOR_EACH_CALLEE(LIST_CALLEE)};
const UInt n_callees = COUNT_OF(all_callees);

#ifdef __LP64__
#define SIZE_NAME "unsigned long"
#else
#define SIZE_NAME "unsigned int"
#endif

#define NAME_OPERATORS(make, text)                                               \
   callee_##make.name = text "(" SIZE_NAME ")";                                  \
   callee_##make##_nothrow.name = text "(" SIZE_NAME ", std::nothrow_t const&)"; \
   callee_##make##_aligned.name = text "(" SIZE_NAME ", std::align_val_t)";      \
   callee_##make##_aligned_nothrow.name = text "(" SIZE_NAME ", std::align_val_t, std::nothrow_t const&)"

void callees_demangle(void)
{
   NAME_OPERATORS(new, "operator new");
   NAME_OPERATORS(new_array, "operator new[]");
}

UInt callee_number(const Callee* callee)
{
   UInt number = 0;
   while (all_callees[number] != callee)
      number++;
   return number;
}
