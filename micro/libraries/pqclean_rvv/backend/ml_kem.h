// ML-KEM's NIST API: PQClean's, with the two checks of a key that FIPS 203 asks for and PQClean leaves out.
#include "api.h"
#include "fips202.h"
#include "namespace.h"
#include "params.h"
#include "ring.h"

enum {
  CHECKED_CRYPTO_PUBLICKEYBYTES = KYBER_PUBLICKEYBYTES,
  CHECKED_CRYPTO_SECRETKEYBYTES = KYBER_SECRETKEYBYTES,
  CHECKED_CRYPTO_CIPHERTEXTBYTES = KYBER_CIPHERTEXTBYTES,
  CHECKED_CRYPTO_BYTES = KYBER_SSBYTES,
};

static inline int CHECKED_crypto_kem_keypair(uint8_t* pk, uint8_t* sk) {
  return PQCLEAN(crypto_kem_keypair)(pk, sk);
}

// The modulus check of section 7.2.
static inline int CHECKED_crypto_kem_enc(uint8_t* ct, uint8_t* ss, const uint8_t* pk) {
  for (int i = 0; i < KYBER_K; ++i) {
    if (!rvv_is_canonical(pk + i * KYBER_POLYBYTES)) return -1;
  }
  return PQCLEAN(crypto_kem_enc)(ct, ss, pk);
}

// The hash check of section 7.3. The public key and its hash are no secrets.
static inline int CHECKED_crypto_kem_dec(uint8_t* ss, const uint8_t* ct, const uint8_t* sk) {
  const uint8_t* pk = sk + KYBER_INDCPA_SECRETKEYBYTES;
  uint8_t hash[KYBER_SYMBYTES];
  sha3_256(hash, pk, KYBER_PUBLICKEYBYTES);
  if (memcmp(hash, pk + KYBER_PUBLICKEYBYTES, sizeof hash) != 0) return -1;
  return PQCLEAN(crypto_kem_dec)(ss, ct, sk);
}
