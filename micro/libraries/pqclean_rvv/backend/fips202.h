// SHA-3 and SHAKE (FIPS 202), in place of PQClean's header of this name. The sponge moves its bytes through
// the vector registers, and its state is on the stack. The permutation is the variant's.
#ifndef PQLAB_RVV_FIPS202_H
#define PQLAB_RVV_FIPS202_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// The bytes of the state that each function absorbs or squeezes at a time: 200, less the capacity.
#define SHAKE128_RATE 168
#define SHAKE256_RATE 136
#define SHA3_256_RATE 136
#define SHA3_512_RATE 72
// The bits that follow the message, with the first bit of the padding (appendix B.2).
#define SHAKE_SUFFIX 0x1F
#define SHA3_SUFFIX 0x06

typedef struct {
  union {  // RISC-V is little-endian, as the standard's lanes are.
    uint64_t lanes[25];
    uint8_t bytes[200];
  };
  size_t position;  // how much of the block has been absorbed, or squeezed
} Sponge;

void rvv_keccak_permute(uint64_t lanes[25]);
void rvv_keccak_clear(Sponge* sponge);
void rvv_keccak_absorb(Sponge* sponge, size_t rate, const uint8_t* in, size_t length);
void rvv_keccak_squeeze(Sponge* sponge, size_t rate, uint8_t* out, size_t length);
void rvv_keccak_hash(uint8_t* out, size_t out_length, const uint8_t* in, size_t length, size_t rate,
                     uint8_t suffix);

// For a message that is shorter than a block.
static inline void sponge_start(Sponge* sponge, const uint8_t* in, size_t length) {
  rvv_keccak_clear(sponge);
  memcpy(sponge->bytes, in, length);
  sponge->position = length;
}

// pad10*1 (section 5.1). The first squeeze permutes.
static inline void sponge_finish(Sponge* sponge, size_t rate, uint8_t suffix) {
  sponge->bytes[sponge->position] ^= suffix;
  sponge->bytes[rate - 1] ^= 0x80;
  sponge->position = rate;
}

// PQClean's names, as far as its ML-KEM, ML-DSA and SPHINCS+ use them.
typedef Sponge shake128ctx, shake128incctx, shake256incctx;

#define sha3_256(out, in, length) rvv_keccak_hash(out, 32, in, length, SHA3_256_RATE, SHA3_SUFFIX)
#define sha3_512(out, in, length) rvv_keccak_hash(out, 64, in, length, SHA3_512_RATE, SHA3_SUFFIX)
#define shake256(out, n, in, length) rvv_keccak_hash(out, n, in, length, SHAKE256_RATE, SHAKE_SUFFIX)

#define shake128_inc_init(s) rvv_keccak_clear(s)
#define shake128_inc_absorb(s, in, length) rvv_keccak_absorb(s, SHAKE128_RATE, in, length)
#define shake128_inc_finalize(s) sponge_finish(s, SHAKE128_RATE, SHAKE_SUFFIX)
#define shake128_inc_squeeze(out, length, s) rvv_keccak_squeeze(s, SHAKE128_RATE, out, length)
#define shake128_inc_ctx_release(s) ((void)(s))

#define shake256_inc_init(s) rvv_keccak_clear(s)
#define shake256_inc_absorb(s, in, length) rvv_keccak_absorb(s, SHAKE256_RATE, in, length)
#define shake256_inc_finalize(s) sponge_finish(s, SHAKE256_RATE, SHAKE_SUFFIX)
#define shake256_inc_squeeze(out, length, s) rvv_keccak_squeeze(s, SHAKE256_RATE, out, length)
#define shake256_inc_ctx_release(s) ((void)(s))

#define shake128_absorb(s, in, length) \
  (shake128_inc_init(s), shake128_inc_absorb(s, in, length), shake128_inc_finalize(s))
#define shake128_squeezeblocks(out, blocks, s) shake128_inc_squeeze(out, (blocks) * SHAKE128_RATE, s)
#define shake128_ctx_release(s) ((void)(s))

#endif
