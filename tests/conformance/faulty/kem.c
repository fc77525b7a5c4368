/* PQClean's ML-KEM-768, with faults. */
#include <unistd.h>

#include "fault.h"

#define REAL(name) PQCLEAN_MLKEM768_CLEAN_##name

#define PQCLEAN_MLKEM768_CLEAN_verify sound_compare
#include <verify.c>
#undef PQCLEAN_MLKEM768_CLEAN_verify

static int differ_in_first_byte_only(const uint8_t* a, const uint8_t* b, size_t length) {
  return a[0] != b[0] && memcmp(a + 1, b + 1, length - 1) == 0;
}

/* Whether the ciphertext differs from the one that decapsulation made again from the secret message. */
int REAL(verify)(const uint8_t* a, const uint8_t* b, size_t length) {
  if (planted("no-implicit-rejection")) return 0;
  if (planted("short-compare")) return sound_compare(a, b, length - 1);
  if (planted("string-compare")) return strncmp((const char*)a, (const char*)b, length) != 0;
  if (planted("early-exit") || planted("slow-early-exit")) {
    const int work = planted("early-exit") ? 0 : 20;
    for (size_t i = 0; i < length; ++i) {
      if (a[i] != b[i]) return 1;
      for (volatile int step = 0; step < work; ++step) continue;
    }
    return 0;
  }
  if (planted("crash") && differ_in_first_byte_only(a, b, length)) abort();
  if (planted("hang") && differ_in_first_byte_only(a, b, length)) pause();
  return sound_compare(a, b, length);
}

#include "kem.h"

int FAULTY_crypto_kem_keypair(uint8_t* pk, uint8_t* sk) {
  const int status = REAL(crypto_kem_keypair)(pk, sk);
  if (planted("wrong-byte")) sk[2399] ^= 1; /* z, which no round trip reads */
  if (planted("wrong-for-one-seed") && memcmp(sk + 2368, "mine", 4) == 0) sk[2399] ^= 1;
  return status;
}

int FAULTY_crypto_kem_enc(uint8_t* ct, uint8_t* ss, const uint8_t* pk) {
  if (planted("half-a-key-check") && (pk[0] | (pk[1] & 15) << 8) >= KYBER_Q) return -1;
  const int status = REAL(crypto_kem_enc)(ct, ss, pk);
  if (planted("rare-wrong-byte") && ct[0] < 16) ss[7] ^= 1;
  return status;
}

int FAULTY_crypto_kem_dec(uint8_t* ss, const uint8_t* ct, const uint8_t* sk) {
  return REAL(crypto_kem_dec)(ss, ct, sk);
}
