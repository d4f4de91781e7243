// SPDX-License-Identifier: GPL-2.0-or-later
// An MPI job in which rank R leaks (R + 1) * 100,000 bytes.
// lint-flags: -isystem /usr/include/x86_64-linux-gnu/mpi -isystem /usr/include/aarch64-linux-gnu/mpi
#include <mpi.h>
#include <stdlib.h>

static void* volatile sink;

static void leak_halo(size_t rank)
{
   sink = malloc((rank + 1) * 100000);
   sink = NULL;
}

int main(int argc, char** argv)
{
   int rank = 0;
   MPI_Init(&argc, &argv);
   MPI_Comm_rank(MPI_COMM_WORLD, &rank);
   leak_halo((size_t)rank);
   MPI_Barrier(MPI_COMM_WORLD);
   MPI_Finalize();
   return 0;
}
