// Tells BoringSSL or AWS-LC which of an x86 CPU's features the variant may use.
#pragma once

#include <cstdlib>

namespace pqlab {

// Call it before the library asks the CPU. It also overrules an OPENSSL_ia32cap that the user has set.
inline void LimitCpuFeatures() {
  // After the colon is EBX of CPUID's leaf 7, and the bits to clear in it.
#ifdef PQLAB_WITHOUT_AVX512
  const char* limit = "~0x0:~0xc0230000";  // AVX512F, DQ, IFMA, BW and VL: bits 16, 17, 21, 30 and 31
#else
  const char* limit = "~0x0:~0x4000";  // BoringSSL sets bit 14 to keep to AVX2 on Ice Lake and Tiger Lake.
#endif
  setenv("OPENSSL_ia32cap", limit, /*overwrite=*/1);
}

}  // namespace pqlab
