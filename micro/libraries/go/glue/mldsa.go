//go:build go1.27

package main

import (
	"crypto"
	"crypto/mldsa"
)

func init() {
	for _, parameters := range []mldsa.Parameters{mldsa.MLDSA44(), mldsa.MLDSA65(), mldsa.MLDSA87()} {
		schemes[parameters.String()] = mlDsa(parameters)
	}
}

// Signing reads FIPS 204's secret key, as in the other libraries. Go holds that key's vectors only in their
// NTT form, and to turn them back is no part of making a key, so it is done apart.
func mlDsa(parameters mldsa.Parameters) scheme {
	return scheme{
		generate: func() ([]byte, []byte, error) {
			key, err := mldsa.GenerateKey(parameters)
			if err != nil {
				return nil, nil, err
			}
			return key.PublicKey().Bytes(), key.Bytes(), nil
		},
		expand: func(seed []byte) ([]byte, error) {
			key, err := mldsa.NewPrivateKey(parameters, seed)
			if err != nil {
				return nil, err
			}
			return mldsa.PqlabExpand(key), nil
		},
		importPublic: func(encoded []byte) (any, error) {
			key, err := mldsa.NewPublicKey(parameters, encoded)
			return verifier(func(message, context, signature []byte) bool {
				return mldsa.Verify(key, message, signature, &mldsa.Options{Context: string(context)}) == nil
			}), err
		},
		importSecret: func(encoded []byte) (any, error) {
			key, err := withoutRandomness(mldsa.PqlabParse, encoded)
			if err == nil && key.PublicKey().Parameters() != parameters { // Go goes by the key's length.
				err = errRefused
			}
			return signer(func(message, context []byte, isMu bool) ([]byte, error) {
				if isMu {
					return key.Sign(nil, message, crypto.MLDSAMu)
				}
				return key.Sign(nil, message, &mldsa.Options{Context: string(context)})
			}), err
		},
	}
}
