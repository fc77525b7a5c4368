// Go's randomness, threads and garbage collector, set so that a timing holds one operation's own work.
package main

/*
#cgo noescape pqlab_randombytes
#cgo nocallback pqlab_randombytes
#include <stddef.h>
#include <stdint.h>

// Go links its C by itself first, and the driver is not there then.
__attribute__((weak)) void pqlab_randombytes(uint8_t* output, size_t length);
*/
import "C"

import (
	"crypto/pqlab"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"unsafe"
)

const (
	garbageBytes  = 4 << 20   // A small Go program collects after this much, too.
	mostHeapBytes = 512 << 20 // Past this the collector starts by itself, for work that takes no rests.
	pageBytes     = 4096
)

var (
	isMuted     bool
	allocated   = []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	lastCollect uint64
	touched     []byte
)

// The driver's tape, which all of Go's cryptography draws from.
type tape struct{}

func (tape) Read(output []byte) (int, error) {
	if !isMuted && len(output) > 0 {
		C.pqlab_randombytes((*C.uint8_t)(unsafe.SliceData(output)), C.size_t(len(output)))
	}
	return len(output), nil
}

// Go fills the seed of an expanded key with random bytes that nothing reads. They must not use up the tape.
func withoutRandomness[Key any](parse func([]byte) (Key, error), encoded []byte) (Key, error) {
	isMuted = true
	defer func() { isMuted = false }()
	return parse(encoded)
}

func init() {
	pqlab.SetRandomness(tape{})
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(mostHeapBytes)
	// A program that has run for a while has its heap's pages already, and so takes no faults for them.
	touched = make([]byte, 2*garbageBytes)
	for i := 0; i < len(touched); i += pageBytes {
		touched[i] = 1
	}
	touched = nil
	pqlab_go_rest()
}

// Between two timed runs. Garbage is collected here, and so on no other thread during a run.
//
//export pqlab_go_rest
func pqlab_go_rest() {
	metrics.Read(allocated)
	if now := allocated[0].Value.Uint64(); now-lastCollect >= garbageBytes {
		runtime.GC()
		lastCollect = now
	}
}

// What a call from C costs when it does nothing.
//
//export pqlab_go_cross
func pqlab_go_cross() {}
