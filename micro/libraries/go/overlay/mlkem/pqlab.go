// This file is laid over Go's crypto/mlkem. It gives out the expanded keys that Go has for NIST's tests.

package mlkem

import "crypto/internal/fips140/mlkem"

func PqlabExpand768(key *DecapsulationKey768) []byte {
	return mlkem.TestingOnlyExpandedBytes768(key.key)
}

func PqlabParse768(expanded []byte) (*DecapsulationKey768, error) {
	key, err := mlkem.TestingOnlyNewDecapsulationKey768(expanded)
	return &DecapsulationKey768{key}, err
}

func PqlabExpand1024(key *DecapsulationKey1024) []byte {
	return mlkem.TestingOnlyExpandedBytes1024(key.key)
}

func PqlabParse1024(expanded []byte) (*DecapsulationKey1024, error) {
	key, err := mlkem.TestingOnlyNewDecapsulationKey1024(expanded)
	return &DecapsulationKey1024{key}, err
}
