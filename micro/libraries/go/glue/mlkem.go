package main

import (
	"crypto"
	"crypto/mlkem"
)

func init() {
	schemes["ML-KEM-768"] = mlKem(
		mlkem.GenerateKey768, mlkem.NewEncapsulationKey768, mlkem.PqlabExpand768, mlkem.PqlabParse768)
	schemes["ML-KEM-1024"] = mlKem(
		mlkem.GenerateKey1024, mlkem.NewEncapsulationKey1024, mlkem.PqlabExpand1024, mlkem.PqlabParse1024)
}

// The secret key is FIPS 203's, as in the other libraries. From Go's own form, a seed, each decapsulation
// would make the whole key pair again.
func mlKem[Public crypto.Encapsulator, Secret crypto.Decapsulator](
	generate func() (Secret, error),
	parsePublic func([]byte) (Public, error),
	expand func(Secret) []byte,
	parseSecret func([]byte) (Secret, error),
) scheme {
	return scheme{
		generate: func() ([]byte, []byte, error) {
			key, err := generate()
			if err != nil {
				return nil, nil, err
			}
			secret := expand(key)
			// It ends with the public key, that key's hash, and z. Before those is a vector as long as t.
			return secret[(len(secret)-96)/2 : len(secret)-64], secret, nil
		},
		importPublic: func(encoded []byte) (any, error) {
			key, err := parsePublic(encoded)
			return encapsulator(func() ([]byte, []byte, error) {
				secret, ciphertext := key.Encapsulate()
				return secret, ciphertext, nil
			}), err
		},
		importSecret: func(encoded []byte) (any, error) {
			key, err := withoutRandomness(parseSecret, encoded)
			return decapsulator(key.Decapsulate), err
		},
	}
}
