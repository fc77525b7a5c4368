// Sampling (FIPS 203, section 4.2.2). Both samplers read their bytes straight from the sponge's state.
#include "bits.h"
#include "fips202.h"

enum { CANDIDATES = SHAKE128_RATE * 8 / 12 };  // in one block

// SampleNTT (algorithm 7), which leaves f split. The seed is public, so the rejections may show.
INLINE void sample_ntt(int16_t f[N], const uint8_t seed[SEED_BYTES], uint8_t column, uint8_t row) {
  Sponge sponge;
  sponge_start(&sponge, seed, SEED_BYTES);
  sponge.bytes[sponge.position++] = column;
  sponge.bytes[sponge.position++] = row;
  sponge_finish(&sponge, SHAKE128_RATE, SHAKE_SUFFIX);

  int16_t candidates[CANDIDATES], accepted[N + CANDIDATES];
  for (int16_t* end = accepted; end < accepted + N;) {
    rvv_keccak_permute(sponge.lanes);
    byte_decode(candidates, sponge.bytes, CANDIDATES, 12, in_order(12), unchanged);
    UNROLLED for (size_t i = 0; i < CANDIDATES; i += STRIP) {
      const size_t lanes = at_most(CANDIDATES - i, STRIP);
      const Signed some = __riscv_vle16_v_i16m4(candidates + i, lanes);
      const vbool4_t is_under_q = __riscv_vmslt(some, Q, lanes);
      // What follows the accepted ones is overwritten by the next, or lies past the last that is used.
      __riscv_vse16(end, __riscv_vcompress(some, is_under_q, lanes), lanes);
      end += __riscv_vcpop(is_under_q, lanes);
    }
  }
  UNROLLED for (size_t p = 0; p < HALF; p += STRIP) {
    const vint16m4x2_t pairs = __riscv_vlseg2e16_v_i16m4x2(accepted + 2 * p, STRIP);
    store(f + p, __riscv_vget_i16m4(pairs, 0));
    store(f + HALF + p, __riscv_vget_i16m4(pairs, 1));
  }
}

// Algorithm 13, lines 3 to 7. One function makes every entry, so that its registers are set up only once.
void rvv_sample_matrix(int16_t* a, const uint8_t seed[SEED_BYTES], size_t k, bool transposed) {
  for (size_t i = 0; i < k; ++i) {
    for (size_t j = 0; j < k; ++j) sample_ntt(a + (transposed ? j * k + i : i * k + j) * N, seed, j, i);
  }
}

// Algorithm 8, lines 3 to 5, on d = 2 eta bits: the sum of the low eta bits, less the sum of the high ones.
// Both sums are made at once, each in its own half.
INLINE Signed binomial(Unsigned bits, int d, size_t lanes) {
  const int eta = d / 2, lowest_of_each_half = 1 | 1 << eta;
  Unsigned sums = __riscv_vand(bits, lowest_of_each_half, lanes);
  UNROLLED for (int j = 1; j < eta; ++j) {
    sums = __riscv_vadd(sums, __riscv_vand(__riscv_vsrl(bits, j, lanes), lowest_of_each_half, lanes), lanes);
  }
  const Unsigned x = __riscv_vand(sums, (1 << eta) - 1, lanes), y = __riscv_vsrl(sums, eta, lanes);
  return as_signed(__riscv_vsub(x, y, lanes));
}

// SamplePolyCBD (algorithm 8) of the 64 eta bytes of the PRF (4.3), for an eta of 2 or 3.
void rvv_sample_cbd(int16_t f[N], const uint8_t seed[SEED_BYTES], uint8_t nonce, int eta) {
  Sponge sponge;
  sponge_start(&sponge, seed, SEED_BYTES);
  sponge.bytes[sponge.position++] = nonce;
  sponge_finish(&sponge, SHAKE256_RATE, SHAKE_SUFFIX);
  if (eta == 2) {  // One block has enough.
    rvv_keccak_permute(sponge.lanes);
    byte_decode(f, sponge.bytes, N, 4, in_order(4), binomial);
  } else {
    uint8_t bytes[64 * 3];
    rvv_keccak_squeeze(&sponge, SHAKE256_RATE, bytes, sizeof bytes);
    byte_decode(f, bytes, N, 6, in_order(6), binomial);
  }
}
