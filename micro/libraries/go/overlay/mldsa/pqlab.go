// This file is laid over Go's crypto/mldsa. It gives out the expanded keys that Go has for NIST's tests.

package mldsa

import "crypto/internal/fips140/mldsa"

func PqlabExpand(key *PrivateKey) []byte {
	return mldsa.TestingOnlyPrivateKeySemiExpandedBytes(&key.k)
}

func PqlabParse(expanded []byte) (*PrivateKey, error) {
	key, err := mldsa.TestingOnlyNewPrivateKeyFromSemiExpanded(expanded)
	if err != nil {
		return nil, err
	}
	return &PrivateKey{k: *key}, nil
}
