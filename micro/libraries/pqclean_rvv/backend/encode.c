// Compression and packing (FIPS 203, section 4.2.1).
#include "bits.h"

// Compress_d (4.7): 2^d x / q, rounded, modulo 2^d. The 16-bit reciprocal is rounded down, so the quotient
// is short by less than 1 + q/2^16. The remainder is then under 3q/2, and one comparison with q/2 rounds.
INLINE Signed compressed(Unsigned x, int d) {
  const Unsigned quotient = __riscv_vmulhu(x, (1 << (16 + d)) / Q, STRIP);
  const Unsigned remainder = __riscv_vnmsac(__riscv_vsll(x, d, STRIP), Q, quotient, STRIP);
  const Unsigned is_over_half = __riscv_vsrl(__riscv_vrsub(remainder, Q / 2, STRIP), 15, STRIP);
  return as_signed(__riscv_vand(__riscv_vadd(quotient, is_over_half, STRIP), (1 << d) - 1, STRIP));
}

// Decompress_d (4.8): q y / 2^d, rounded. vsmul multiplies, and divides by 2^15 with that same rounding.
INLINE Signed decompressed(Unsigned y, int d, size_t lanes) {
  return __riscv_vsmul(as_signed(__riscv_vsll(y, 15 - d, lanes)), Q, __RISCV_VXRM_RNU, lanes);
}

INLINE void compress(uint8_t* bytes, const int16_t f[N], int d) {
  int16_t numbers[N];
  UNROLLED for (size_t i = 0; i < N; i += STRIP) store(numbers + i, compressed(as_unsigned(load(f + i)), d));
  byte_encode(bytes, numbers, d, in_order(d));
}

INLINE void decompress(int16_t f[N], const uint8_t* bytes, int d) {
  byte_decode(f, bytes, N, d, in_order(d), decompressed);
}

// Each d gets code of its own: 1 for the message, and those of section 8, table 2, for the ciphertext.
void rvv_compress(uint8_t* bytes, const int16_t f[N], int d) {
  if (d == 10) compress(bytes, f, 10);
  if (d == 11) compress(bytes, f, 11);
  if (d == 4) compress(bytes, f, 4);
  if (d == 5) compress(bytes, f, 5);
  if (d == 1) compress(bytes, f, 1);
}

void rvv_decompress(int16_t f[N], const uint8_t* bytes, int d) {
  if (d == 10) decompress(f, bytes, 10);
  if (d == 11) decompress(f, bytes, 11);
  if (d == 4) decompress(f, bytes, 4);
  if (d == 5) decompress(f, bytes, 5);
  if (d == 1) decompress(f, bytes, 1);
}

void rvv_encode_split(uint8_t* bytes, const int16_t f[N]) { byte_encode(bytes, f, 12, split_order()); }

void rvv_decode_split(int16_t f[N], const uint8_t* bytes) {
  byte_decode(f, bytes, N, 12, split_order(), unchanged);
}

// Only a public key is tested.
bool rvv_is_canonical(const uint8_t* bytes) {
  int16_t f[N];
  rvv_decode_split(f, bytes);
  Signed largest = load(f);
  UNROLLED for (size_t i = STRIP; i < N; i += STRIP) largest = __riscv_vmax(largest, load(f + i), STRIP);
  return __riscv_vcpop(__riscv_vmsge(largest, Q, STRIP), STRIP) == 0;
}
