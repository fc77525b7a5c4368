// Tells BoringSSL or AWS-LC which of an x86 CPU's features the variant may use.
#pragma once

#include <cstdlib>

namespace pqlab {

// Call it before the library asks the CPU. It also overrules an OPENSSL_ia32cap that the user has set.
inline void LimitCpuFeatures() {
#ifdef PQLAB_WITHOUT_AVX512
  // After the colon is EBX of CPUID's leaf 7. This clears AVX512F, DQ, IFMA, BW and VL: bits 16, 17, 21,
  // 30, 31.
  setenv("OPENSSL_ia32cap", "~0x0:~0xc0230000", /*overwrite=*/1);
#else
  unsetenv("OPENSSL_ia32cap");
#endif
}

}  // namespace pqlab
