/* PQClean's ML-KEM-768 under another prefix. With SLOWED="2 0.05", place 2 of the new build spins for 5% of
 * the time that decapsulation takes. So the slowdown has its stated size on any machine. */
#ifndef SLOWED_H
#define SLOWED_H

#include <x86intrin.h>

#include "api.h"

#define SLOWED_CRYPTO_PUBLICKEYBYTES PQCLEAN_MLKEM768_AVX2_CRYPTO_PUBLICKEYBYTES
#define SLOWED_CRYPTO_SECRETKEYBYTES PQCLEAN_MLKEM768_AVX2_CRYPTO_SECRETKEYBYTES
#define SLOWED_CRYPTO_CIPHERTEXTBYTES PQCLEAN_MLKEM768_AVX2_CRYPTO_CIPHERTEXTBYTES
#define SLOWED_CRYPTO_BYTES PQCLEAN_MLKEM768_AVX2_CRYPTO_BYTES
#define SLOWED_crypto_kem_keypair PQCLEAN_MLKEM768_AVX2_crypto_kem_keypair
#define SLOWED_crypto_kem_enc PQCLEAN_MLKEM768_AVX2_crypto_kem_enc

int SLOWED_crypto_kem_dec(uint8_t* ss, const uint8_t* ct, const uint8_t* sk);

extern int slowed_place;
extern uint64_t slowed_owed, slowed_spun; /* in ticks, for the decapsulation that is running */

/* It is inlined, so that its time is the caller's own. */
static inline __attribute__((always_inline)) void spin_at(int place) {
  if (place != slowed_place || !slowed_owed) return;
  const uint64_t start = __rdtsc();
  do slowed_spun = __rdtsc() - start;
  while (slowed_spun < slowed_owed);
  slowed_owed = 0;
}

#endif
