// SPDX-License-Identifier: GPL-2.0-or-later
// Lists the executables and libraries that a program has had.

#include "core/stacks/binaries.h"

#include "core/support/patterns.h"

Bool binary_name_is_of_runtime(const HChar* name)
{
   // Before version 2.34, glibc's files had names such as libc-2.31.so.
   return pattern_matches(
      "{ld-*,libc,libm,libdl,libpthread,libgcc_s,libstdc++,libc++,libc++abi}{,-2.??}.so*", name);
}

const Binary* binaries_enter(BinaryIndex* index, Symbols* symbols, Connection* analyser, Binary binary)
{
   binary.number = symbols->binaries.count;
   UWord* file = pair_map_slot(&index->file_by_path_and_build, (UWord)binary.path, (UWord)binary.build_id);
   if (!*file) {
      *file = binary.number + 1;
      connection_introduce(analyser, "%s\t%u\t%s\t%s", binary.is_runtime ? "runtime" : "object",
         binary.number, binary.build_id, binary.path);
   }
   binary.file = *file - 1;
   Binary** known = (Binary**)pair_map_slot(&index->by_file_and_bias, binary.file, binary.bias);
   if (!*known) {
      *known = host_alloc_forever(sizeof(Binary));
      **known = binary;
      vector_push(&symbols->binaries, *known);
   }
   return *known;
}
