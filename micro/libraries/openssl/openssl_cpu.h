// Which of the CPU's features OpenSSL may use. Include it in one file of the program.
#pragma once

#include <unistd.h>

#include <cstdlib>

#ifdef PQLAB_WITHOUT_AVX512
extern "C" unsigned int OPENSSL_ia32cap_P[];  // Only a static libcrypto lets us at it.
#endif

namespace pqlab {

// These variables turn libcrypto's assembly off, and the result would keep its name. libcrypto reads them
// before main, so this runs before any library's constructor, and before the C library has set `environ`.
inline void ForgetUsersCpuSettings(int, char**, char** environment) {
  environ = environment;
  unsetenv("OPENSSL_ia32cap");
  unsetenv("OPENSSL_armcap");
}

[[gnu::section(".preinit_array"), gnu::used]] static auto* const kBeforeLibcrypto = ForgetUsersCpuSettings;

// Call it before the first use of libcrypto.
inline void LimitCpuFeatures() {
#ifdef PQLAB_WITHOUT_AVX512
  OPENSSL_ia32cap_P[2] &= ~0xc0230000;  // AVX512F, DQ, IFMA, BW and VL, in EBX of CPUID's leaf 7
#endif
}

}  // namespace pqlab
