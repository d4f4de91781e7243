// SPDX-License-Identifier: GPL-2.0-or-later
// What the one who halts shares with the threads. A round is one attempt to halt them all.

#pragma once

#include "native/halting/tasks.h"

enum { MAX_SEATS = sizeof(Addr) == 8 ? 1 << 15 : 1 << 12, MAX_BYSTANDERS = 1 << 10 };

// What a thread tells of itself. The context is on its stack.
typedef struct {
   const ucontext_t* context;
   Addr thread_pointer, signal_stack;
   UInt number;
} Presence;

typedef enum { SEAT_NEW, SEAT_ASKED, SEAT_FILLING, SEAT_TAKEN, SEAT_VACATED } SeatState;

// One for each thread that the round has found.
typedef struct {
   Task task;
   UInt
      state; // a SeatState, below the number of the round. So a thread that is late cannot take a later seat
   ThreadName name;
   Sighting sighting;
   Presence presence;
} Seat;

#define SEAT_STATE(round_number, state) ((UInt)(round_number) << 3 | (state))

typedef enum { BYSTANDER_NONE, BYSTANDER_FILLING, BYSTANDER_FREE, BYSTANDER_HELD } BystanderState;

// A thread that stands aside.
typedef struct {
   UInt state; // BystanderState
   Int tid;
   Presence presence;
} Bystander;

// This is static, because a signal may arrive long after its round has ended.
typedef struct {
   Int number; // odd while a round is open. Halted threads wait for it to change
   Int halter; // its tid
   Int pid;
   Int n_missing; // the seats that were asked for and are not taken. The halter waits for 0
   UInt n_forbidding;
   Bool first_thread_is_halted;
   UInt n_seats, n_bystanders;
   Seat seats[MAX_SEATS];
   Bystander bystanders[MAX_BYSTANDERS];
} Round;

extern Round the_round;

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST)
#define ADD(variable, value) __atomic_add_fetch(&(variable), value, __ATOMIC_SEQ_CST)

static inline Bool change_state(UInt* state, UInt from, UInt to)
{
   return __atomic_compare_exchange_n(state, &from, to, False, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

// Does nothing if that round has ended already.
void round_end(Int number);
