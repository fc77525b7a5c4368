// RSA with PKCS #1 v1.5 and SHA-256. Keys are PKCS #1's DER.
package main

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"encoding/asn1"
	"math/big"
	"strconv"
)

// RFC 8017, appendix A.1.2. crypto/x509 reads it too, but brings the network code into the executable.
type rsaSecretKey struct {
	Version               int
	N                     *big.Int
	E                     int
	D, P, Q, Dp, Dq, Qinv *big.Int
}

func init() {
	for _, bits := range []int{2048, 3072, 4096} {
		generate := func() ([]byte, []byte, error) { return generateRsa(bits) }
		schemes["RSA-"+strconv.Itoa(bits)] = scheme{generate, importRsaPublic, importRsaSecret, nil}
	}
}

func generateRsa(bits int) (public, secret []byte, err error) {
	key, err := rsa.GenerateKey(rand.Reader, bits)
	if err != nil {
		return nil, nil, err
	}
	if public, err = asn1.Marshal(key.PublicKey); err != nil {
		return nil, nil, err
	}
	p, q, crt := key.Primes[0], key.Primes[1], key.Precomputed
	secret, err = asn1.Marshal(rsaSecretKey{0, key.N, key.E, key.D, p, q, crt.Dp, crt.Dq, crt.Qinv})
	return public, secret, err
}

func importRsaPublic(encoded []byte) (any, error) {
	var key rsa.PublicKey
	if rest, err := asn1.Unmarshal(encoded, &key); err != nil || len(rest) > 0 || key.N.Sign() <= 0 {
		return nil, errRefused
	}
	return verifier(func(message, _, signature []byte) bool {
		return rsa.VerifyPKCS1v15(&key, crypto.SHA256, sha256Of(message), signature) == nil
	}), nil
}

// It precomputes and validates, as x509.ParsePKCS1PrivateKey does.
func importRsaSecret(encoded []byte) (any, error) {
	var given rsaSecretKey
	if rest, err := asn1.Unmarshal(encoded, &given); err != nil || len(rest) > 0 {
		return nil, errRefused
	}
	key := &rsa.PrivateKey{
		PublicKey:   rsa.PublicKey{N: given.N, E: given.E},
		D:           given.D,
		Primes:      []*big.Int{given.P, given.Q},
		Precomputed: rsa.PrecomputedValues{Dp: given.Dp, Dq: given.Dq, Qinv: given.Qinv},
	}
	key.Precompute()
	return signer(func(message, _ []byte, _ bool) ([]byte, error) {
		return rsa.SignPKCS1v15(nil, key, crypto.SHA256, sha256Of(message))
	}), key.Validate()
}
