#include "slowed.h"

#include <stdio.h>
#include <stdlib.h>

int slowed_place = -1;
uint64_t slowed_owed, slowed_spun;
static double share;
static uint64_t last, before_last; /* what those decapsulations took, less their spins */

#if IS_NEW
__attribute__((constructor)) static void read_setting(void) {
  const char* setting = getenv("SLOWED");
  if (!setting || sscanf(setting, "%d %lf", &slowed_place, &share) != 2) share = 0;
}

__attribute__((noinline)) void a_new_function(void) { spin_at(0); }
#endif

int SLOWED_crypto_kem_dec(uint8_t* ss, const uint8_t* ct, const uint8_t* sk) {
  slowed_owed = share * (last < before_last ? last : before_last); /* One may have been interrupted. */
  slowed_spun = 0;
  const uint64_t start = __rdtsc();
#if IS_NEW
  a_new_function();
#endif
  const int status = PQCLEAN_MLKEM768_AVX2_crypto_kem_dec(ss, ct, sk);
  before_last = last;
  last = __rdtsc() - start - slowed_spun;
  return status;
}
