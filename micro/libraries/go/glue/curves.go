// A point is uncompressed and a scalar big-endian. An Ed25519 secret key is its seed.
package main

import (
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
)

func init() {
	schemes["X25519"] = exchange(ecdh.X25519())
	schemes["ECDH-P256"] = exchange(ecdh.P256())
	schemes["ECDH-P384"] = exchange(ecdh.P384())
	schemes["ECDSA-P256"] = ecDsa(elliptic.P256(), sha256Of)
	schemes["ECDSA-P384"] = ecDsa(elliptic.P384(), sha384Of)
	schemes["Ed25519"] = edDsa()
}

func sha256Of(message []byte) []byte {
	digest := sha256.Sum256(message)
	return digest[:]
}

func sha384Of(message []byte) []byte {
	digest := sha512.Sum384(message)
	return digest[:]
}

// Diffie-Hellman in a KEM's shape: the ciphertext is an ephemeral public key.
func exchange(curve ecdh.Curve) scheme {
	return scheme{
		generate: func() ([]byte, []byte, error) {
			key, err := curve.GenerateKey(rand.Reader)
			if err != nil {
				return nil, nil, err
			}
			return key.PublicKey().Bytes(), key.Bytes(), nil
		},
		importPublic: func(encoded []byte) (any, error) {
			peer, err := curve.NewPublicKey(encoded)
			return encapsulator(func() ([]byte, []byte, error) {
				ephemeral, err := curve.GenerateKey(rand.Reader)
				if err != nil {
					return nil, nil, err
				}
				secret, err := ephemeral.ECDH(peer)
				return secret, ephemeral.PublicKey().Bytes(), err
			}), err
		},
		importSecret: func(encoded []byte) (any, error) {
			key, err := curve.NewPrivateKey(encoded)
			return decapsulator(func(ciphertext []byte) ([]byte, error) {
				peer, err := curve.NewPublicKey(ciphertext)
				if err != nil {
					return nil, err
				}
				return key.ECDH(peer)
			}), err
		},
	}
}

func ecDsa(curve elliptic.Curve, digest func([]byte) []byte) scheme {
	return scheme{
		generate: func() ([]byte, []byte, error) {
			key, err := ecdsa.GenerateKey(curve, rand.Reader)
			if err != nil {
				return nil, nil, err
			}
			public, ofPublic := key.PublicKey.Bytes()
			secret, ofSecret := key.Bytes()
			return public, secret, errors.Join(ofPublic, ofSecret)
		},
		importPublic: func(encoded []byte) (any, error) {
			key, err := ecdsa.ParseUncompressedPublicKey(curve, encoded)
			return verifier(func(message, _, signature []byte) bool {
				return ecdsa.VerifyASN1(key, digest(message), signature)
			}), err
		},
		importSecret: func(encoded []byte) (any, error) {
			key, err := ecdsa.ParseRawPrivateKey(curve, encoded)
			return signer(func(message, _ []byte, _ bool) ([]byte, error) {
				return ecdsa.SignASN1(rand.Reader, key, digest(message))
			}), err
		},
	}
}

// Go panics on a key of another length.
func edDsa() scheme {
	return scheme{
		generate: func() ([]byte, []byte, error) {
			public, key, err := ed25519.GenerateKey(rand.Reader)
			if err != nil {
				return nil, nil, err
			}
			return public, key.Seed(), nil
		},
		importPublic: func(encoded []byte) (any, error) {
			if len(encoded) != ed25519.PublicKeySize {
				return nil, errRefused
			}
			key := [ed25519.PublicKeySize]byte(encoded)
			return verifier(func(message, _, signature []byte) bool {
				return ed25519.Verify(key[:], message, signature)
			}), nil
		},
		importSecret: func(encoded []byte) (any, error) {
			if len(encoded) != ed25519.SeedSize {
				return nil, errRefused
			}
			key := ed25519.NewKeyFromSeed(encoded)
			return signer(func(message, _ []byte, _ bool) ([]byte, error) {
				return ed25519.Sign(key, message), nil
			}), nil
		},
	}
}
