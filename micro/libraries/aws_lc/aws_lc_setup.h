// What a program needs before it calls AWS-LC. Include it in one file of the program.
#pragma once

#include <openssl/crypto.h>
#include <openssl/rand.h>

#include "algorithm.h"
#include "boringssl_cpu.h"
#include "crypto/fipsmodule/cpucap/internal.h"

// These take the place of the library's own, which weak_randomness.h has made weak.
int RAND_bytes(uint8_t* output, size_t length) {
  pqlab_randombytes(output, length);
  return 1;
}

int RAND_public_bytes(uint8_t* output, size_t length) { return RAND_bytes(output, length); }

int RAND_bytes_with_user_prediction_resistance(uint8_t* output, size_t length,
                                               const uint8_t[RAND_PRED_RESISTANCE_LEN]) {
  return RAND_bytes(output, length);
}

namespace pqlab {

inline void SetUpAwsLc() {
  CRYPTO_library_init();
#if defined(OPENSSL_X86_64) && !defined(OPENSSL_NO_ASM)
  LimitCpuFeatures();
  OPENSSL_cpuid_setup();  // It has asked the CPU once already, before main.
#endif
}

}  // namespace pqlab
