// What a program needs before it calls wolfSSL. Include it in one file of the program.
#pragma once

#include <wolfssl/wolfcrypt/cpuid.h>
#include <wolfssl/wolfcrypt/random.h>
#include <wolfssl/wolfcrypt/wc_port.h>

#include "randomness.h"

namespace pqlab {

// While it is set, what the library draws only seeds a generator of its own, and gives no known answer.
inline bool draws_only_seeds = false;

inline void SetUpWolfssl() {
#ifdef PQLAB_WITHOUT_AVX512
  // Each algorithm keeps a copy of these flags from its first call on, so this comes before any.
  cpuid_select_flags(cpuid_get_flags() &
                     ~(CPUID_AVX512 | CPUID_AVX512_VBMI | CPUID_AVX512_VBMI2 | CPUID_AVX512_IFMA |
                       CPUID_AVX512_VL | CPUID_AVX512_DQ | CPUID_AVX512_BW));
#endif
  if (wolfCrypt_Init() != 0) throw std::runtime_error("wolfCrypt does not start");
}

}  // namespace pqlab

int pqlab_wolfssl_random(unsigned char* output, unsigned int length) {
  pqlab::draws_only_seeds ? pqlab::DrawAsSystem(output, length) : pqlab_randombytes(output, length);
  return 0;
}
