package main

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pqlab"
)

func init() {
	schemes["AES-128-GCM"] = aead(16, newGcm)
	schemes["AES-256-GCM"] = aead(32, newGcm)
	schemes["ChaCha20-Poly1305"] = aead(32, pqlab.NewChaCha20Poly1305)
}

func aead(keyBytes int, keyed func([]byte) (cipher.AEAD, error)) scheme {
	return scheme{importSecret: func(key []byte) (any, error) {
		if len(key) != keyBytes {
			return nil, errRefused
		}
		return keyed(key)
	}}
}

func newGcm(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCM(block)
}
