// The polynomials of FIPS 203, and what the vector code does with them. Nothing here depends on a parameter
// set. No secret decides a branch, a vector length, a mask or an address.
//
// A polynomial is N signed 16-bit coefficients. One in the NTT domain is *split*: its coefficients of even
// index come first, and then those of odd index. The transform leaves them so, and multiplication wants them
// so. A *canonical* coefficient is in [0, q), and a *small* one is in (-5q/4, 5q/4).
#ifndef PQLAB_RVV_RING_H
#define PQLAB_RVV_RING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { N = 256, Q = 3329, HALF = N / 2, SEED_BYTES = 32 };  // section 2.4

// ntt.c
void rvv_ntt(int16_t f[N]);          // from (-q, q) to canonical
void rvv_inverse_ntt(int16_t f[N]);  // small to small, times R = 2^16
// The dot product of two vectors of 2 to 4 polynomials, over R. It takes 12-bit coefficients to small ones.
void rvv_basemul_sum(int16_t h[N], const int16_t* f, const int16_t* g, size_t k);
void rvv_to_montgomery(int16_t f[N]);   // any to small, times R
void rvv_barrett_reduce(int16_t f[N]);  // any to canonical
void rvv_add(int16_t h[N], const int16_t f[N], const int16_t g[N]);
void rvv_subtract(int16_t h[N], const int16_t f[N], const int16_t g[N]);

// encode.c. `d` is 1, 4, 5, 10 or 11, and what is encoded is canonical.
void rvv_compress(uint8_t* bytes, const int16_t f[N], int d);
void rvv_decompress(int16_t f[N], const uint8_t* bytes, int d);
void rvv_encode_split(uint8_t* bytes, const int16_t f[N]);  // 12 bits each
void rvv_decode_split(int16_t f[N], const uint8_t* bytes);  // It does not reduce them.
bool rvv_is_canonical(const uint8_t* bytes);                // whether that would change nothing

// sample.c
void rvv_sample_matrix(int16_t* a, const uint8_t seed[SEED_BYTES], size_t k, bool transposed);
void rvv_sample_cbd(int16_t f[N], const uint8_t seed[SEED_BYTES], uint8_t nonce, int eta);

#endif
