// Package pqlab is laid over Go's own source, from where it reaches what Go keeps to itself.
package pqlab

import (
	"crypto/cipher"
	"crypto/internal/rand"
	"io"

	"golang.org/x/crypto/chacha20poly1305"
)

// SetRandomness is the hook that Go's own testing/cryptotest uses. Every draw passes it.
func SetRandomness(source io.Reader) {
	rand.SetTestingReader(source)
}

// NewChaCha20Poly1305 is the copy that crypto/tls uses.
func NewChaCha20Poly1305(key []byte) (cipher.AEAD, error) {
	return chacha20poly1305.New(key)
}
