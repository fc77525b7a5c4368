// The functions that adapter.cc calls. An operation crosses from C to Go once, whatever it does.
package main

// #include "call.h"
import "C"

import (
	"crypto/cipher"
	"errors"
	"runtime"
	"unsafe"
)

// A scheme makes keys, and turns their bytes into values that have one of the interfaces below.
type scheme struct {
	generate     func() (public, secret []byte, err error)
	importPublic func(encoded []byte) (any, error)
	importSecret func(encoded []byte) (any, error)
	expand       func(seed []byte) ([]byte, error) // if generate gives a seed
}

type (
	encapsulator func() (secret, ciphertext []byte, err error)
	decapsulator func(ciphertext []byte) (secret []byte, err error)
	signer       func(message, context []byte, isMu bool) (signature []byte, err error)
	verifier     func(message, context, signature []byte) bool
)

var (
	schemes    = map[string]scheme{} // Each file adds its own.
	errRefused = errors.New("refused")
)

// C may not keep a pointer into Go's heap, so it gets an index into this table, counted from 1.
var held []any

func hold(value any) C.uintptr_t {
	held = append(held, value)
	return C.uintptr_t(len(held))
}

func view(bytes C.struct_pqlab_go_bytes) []byte {
	return unsafe.Slice((*byte)(bytes.data), bytes.length)
}

//export pqlab_go_version
func pqlab_go_version() *C.char {
	return C.CString(runtime.Version())
}

//export pqlab_go_scheme
func pqlab_go_scheme(name *C.char) C.uintptr_t {
	found, isKnown := schemes[C.GoString(name)]
	if !isKnown {
		return 0
	}
	return hold(&found)
}

//export pqlab_go_prepare
func pqlab_go_prepare(call *C.struct_pqlab_go_call) C.uintptr_t {
	key, err := importKey(call)
	if err != nil {
		return 0
	}
	return hold(key)
}

//export pqlab_go_release
func pqlab_go_release(index C.uintptr_t) {
	held[index-1] = nil
}

//export pqlab_go_run
func pqlab_go_run(call *C.struct_pqlab_go_call) C.int {
	first, second, err := run(call)
	if err != nil || !give(&call.first, first) || !give(&call.second, second) {
		return 0
	}
	return 1
}

func give(room *C.struct_pqlab_go_bytes, output []byte) bool {
	if len(output) > int(room.length) {
		return false
	}
	if unsafe.SliceData(output) != (*byte)(room.data) { // A cipher has written there already.
		copy(view(*room), output)
	}
	room.length = C.size_t(len(output))
	return true
}

func importKey(call *C.struct_pqlab_go_call) (any, error) {
	own := held[call.scheme-1].(*scheme)
	if call.operation == C.PQLAB_GO_ENCAPS || call.operation == C.PQLAB_GO_VERIFY {
		return own.importPublic(view(call.key))
	}
	return own.importSecret(view(call.key))
}

func run(call *C.struct_pqlab_go_call) (first, second []byte, err error) {
	if call.operation == C.PQLAB_GO_KEYGEN {
		return held[call.scheme-1].(*scheme).generate()
	}
	if call.operation == C.PQLAB_GO_EXPAND {
		first, err = held[call.scheme-1].(*scheme).expand(view(call.key))
		return first, nil, err
	}
	var key any
	if call.prepared_key != 0 {
		key = held[call.prepared_key-1]
	} else if key, err = importKey(call); err != nil {
		return nil, nil, err
	}
	message, context, sealed := view(call.message), view(call.context), view(call.sealed)
	switch call.operation {
	case C.PQLAB_GO_ENCAPS:
		first, second, err = key.(encapsulator)()
	case C.PQLAB_GO_DECAPS:
		first, err = key.(decapsulator)(sealed)
	case C.PQLAB_GO_SIGN, C.PQLAB_GO_SIGN_MU:
		first, err = key.(signer)(message, context, call.operation == C.PQLAB_GO_SIGN_MU)
	case C.PQLAB_GO_VERIFY:
		if !key.(verifier)(message, context, sealed) {
			err = errRefused
		}
	case C.PQLAB_GO_ENCRYPT:
		first = key.(cipher.AEAD).Seal(view(call.first)[:0], view(call.nonce), message, context)
	case C.PQLAB_GO_DECRYPT:
		first, err = key.(cipher.AEAD).Open(view(call.first)[:0], view(call.nonce), sealed, context)
	}
	return first, second, err
}

func main() {}
