// The sponge (FIPS 202, algorithm 8), a vector of bytes at a time.
#include "fips202.h"
#include "lanes.h"

enum { MOST_BYTES = 4 * STRIP };  // that a group of eight registers holds
// How many bytes to move next. From 256 bits on, a whole block fits.
INLINE size_t step(size_t left, size_t left_in_block) {
  const size_t count = at_most(left, left_in_block);
  return MOST_BYTES >= SHAKE128_RATE ? count : at_most(count, MOST_BYTES);
}

void rvv_keccak_clear(Sponge* sponge) {
  UNROLLED for (size_t i = 0; i < 25; i += MOST_BYTES / 8) {
    const size_t lanes = at_most(25 - i, MOST_BYTES / 8);
    __riscv_vse64(sponge->lanes + i, __riscv_vmv_v_x_u64m8(0, lanes), lanes);
  }
  sponge->position = 0;
}

INLINE void absorb(Sponge* sponge, size_t rate, const uint8_t* in, size_t length) {
  size_t position = sponge->position;
  for (const uint8_t* end = in + length; in != end;) {
    const size_t count = step(end - in, rate - position);
    const vuint8m8_t state = __riscv_vle8_v_u8m8(sponge->bytes + position, count);
    __riscv_vse8(sponge->bytes + position, __riscv_vxor(state, __riscv_vle8_v_u8m8(in, count), count), count);
    in += count;
    position += count;
    if (position == rate) {
      rvv_keccak_permute(sponge->lanes);
      position = 0;
    }
  }
  sponge->position = position;
}

INLINE void squeeze(Sponge* sponge, size_t rate, uint8_t* out, size_t length) {
  size_t position = sponge->position;
  for (const uint8_t* end = out + length; out != end;) {
    if (position == rate) {
      rvv_keccak_permute(sponge->lanes);
      position = 0;
    }
    const size_t count = step(end - out, rate - position);
    __riscv_vse8(out, __riscv_vle8_v_u8m8(sponge->bytes + position, count), count);
    out += count;
    position += count;
  }
  sponge->position = position;
}

void rvv_keccak_absorb(Sponge* sponge, size_t rate, const uint8_t* in, size_t length) {
  absorb(sponge, rate, in, length);
}

void rvv_keccak_squeeze(Sponge* sponge, size_t rate, uint8_t* out, size_t length) {
  squeeze(sponge, rate, out, length);
}

void rvv_keccak_hash(uint8_t* out, size_t out_length, const uint8_t* in, size_t length, size_t rate,
                     uint8_t suffix) {
  Sponge sponge;
  rvv_keccak_clear(&sponge);
  absorb(&sponge, rate, in, length);
  sponge_finish(&sponge, rate, suffix);
  squeeze(&sponge, rate, out, out_length);
}
