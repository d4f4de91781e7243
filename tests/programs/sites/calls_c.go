// SPDX-License-Identifier: GPL-2.0-or-later
// Loses C memory from the main goroutine and from another one.
package main

// #include <stdlib.h>
import "C"

import "strings"

type server struct{ name string }

//go:noinline
func (s *server) loseName() {
	_ = C.CString(s.name)
}

//go:noinline
func loseBuffer(size C.size_t) {
	C.calloc(1, size)
}

// Its frames make the goroutine's stack grow and move.
//
//go:noinline
func descend(levels int) byte {
	var room [2000]byte
	room[levels] = 1
	if levels == 0 {
		loseBuffer(1003)
		return 0
	}
	return descend(levels-1) + room[levels/2]
}

func main() {
	(&server{strings.Repeat("x", 1000)}).loseName()
	done := make(chan bool)
	go func() {
		loseBuffer(1002)
		descend(20)
		done <- true
	}()
	<-done
}
