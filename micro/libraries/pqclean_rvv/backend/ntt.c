// The number-theoretic transform, and arithmetic on whole polynomials (FIPS 203, section 4.3).
//
// Algorithms 9 and 10 pair coefficients that are 128, 64, ... 2 apart, which soon is less than a vector.
// Here every layer has one shape, as in Pease's FFT: it pairs place p with place p + 128, and writes the two
// results to 2p and 2p + 1. That turns the 8 bits of each place left by one, and so brings the next layer's
// bit to the top. After the 7 layers the lowest bit is on top: the polynomial is split. In layer L the low
// L bits of p are the number of the standard's block, and so they choose the twiddle factor.
#include "lanes.h"

enum {
  LAYERS = 7,
  PERIOD = 64,         // In every layer the twiddle factors repeat after this many places.
  R = (1 << 16) % Q,   // Montgomery's factor
  Q_INVERSE = -3327,   // modulo 2^16
  INVERSE_128 = 3303,  // modulo q (algorithm 10, line 14)
  // zeta, the 256th root of unity, to each power of two
  ZETA_1 = 17,
  ZETA_2 = ZETA_1 * ZETA_1 % Q,
  ZETA_4 = ZETA_2 * ZETA_2 % Q,
  ZETA_8 = ZETA_4 * ZETA_4 % Q,
  ZETA_16 = ZETA_8 * ZETA_8 % Q,
  ZETA_32 = ZETA_16 * ZETA_16 % Q,
  ZETA_64 = ZETA_32 * ZETA_32 % Q,
};
_Static_assert((uint16_t)(Q * Q_INVERSE) == 1 && 128 * INVERSE_128 % Q == 1, "These are inverses.");

// The compiler works out the tables. ZETA(i) is zeta^BitRev7(i), as appendix A lists it.
#define IF_BIT(i, bit, factor) ((i) >> bit & 1 ? factor : 1ULL)
#define ZETA_OF_LOW_BITS(i) (IF_BIT(i, 0, ZETA_64) * IF_BIT(i, 1, ZETA_32) * IF_BIT(i, 2, ZETA_16) % Q)
#define ZETA_OF_HIGH_BITS(i) \
  (IF_BIT(i, 3, ZETA_8) * IF_BIT(i, 4, ZETA_4) * IF_BIT(i, 5, ZETA_2) * IF_BIT(i, 6, ZETA_1) % Q)
#define ZETA(i) (ZETA_OF_LOW_BITS(i) * ZETA_OF_HIGH_BITS(i) % Q)

// The factor at place p, in a layer of so many blocks. Algorithm 9 counts up, and algorithm 10 down.
#define FORWARD(blocks, p) ZETA(blocks + (p) % blocks)
#define INVERSE(blocks, p) ZETA(2 * blocks - 1 - (p) % blocks)
// zeta^(2 BitRev7(p) + 1) of algorithm 11. It is the last layer's factor, or minus that, since zeta^128 = -1.
#define GAMMA(first, p) ((p) % 2 ? Q - ZETA(64 + (first + p) / 2) : ZETA(64 + (first + p) / 2))

#define EACH_4(as, f, x, p) as(f(x, p)), as(f(x, p + 1)), as(f(x, p + 2)), as(f(x, p + 3))
#define EACH_16(as, f, x, p) \
  EACH_4(as, f, x, p), EACH_4(as, f, x, p + 4), EACH_4(as, f, x, p + 8), EACH_4(as, f, x, p + 12)
#define EACH_64(as, f, x) \
  EACH_16(as, f, x, 0), EACH_16(as, f, x, 16), EACH_16(as, f, x, 32), EACH_16(as, f, x, 48)
#define FACTORS(f, x)                                       \
  {                                                         \
    {EACH_64((int16_t), f, x)}, { EACH_64(FRACTION, f, x) } \
  }
#define EACH_LAYER(f) \
  {FACTORS(f, 1), FACTORS(f, 2), FACTORS(f, 4), FACTORS(f, 8), FACTORS(f, 16), FACTORS(f, 32), FACTORS(f, 64)}

typedef struct {
  int16_t value[PERIOD];
  uint16_t fraction[PERIOD];
} Factors;

static const Factors kForward[LAYERS] = EACH_LAYER(FORWARD);
static const Factors kInverse[LAYERS] = EACH_LAYER(INVERSE);
static const Factors kGamma[HALF / PERIOD] = {FACTORS(GAMMA, 0), FACTORS(GAMMA, 64)};

// As times_constant, with each place's own factor.
INLINE Signed times_factors(Signed a, const Factors* factors, size_t p) {
  const Unsigned fraction = __riscv_vle16_v_u16m4(factors->fraction + p % PERIOD, STRIP);
  const Signed product = __riscv_vmul(a, load(factors->value + p % PERIOD), STRIP);
  return __riscv_vnmsac(product, Q, __riscv_vmulhsu(a, fraction, STRIP), STRIP);
}

// Algorithm 9. Each layer adds a product in (-q/4, 5q/4), or takes one away. A coefficient that starts
// within q of zero ends within 9.75q, which 16 bits hold, so only the last layer reduces.
void rvv_ntt(int16_t f[N]) {
  int16_t spare[2][N];
  const int16_t* from = f;
  UNROLLED for (int layer = 0; layer < LAYERS; ++layer) {
    const bool is_last = layer == LAYERS - 1;
    int16_t* to = is_last ? f : spare[layer % 2];
    UNROLLED for (size_t p = 0; p < HALF; p += STRIP) {
      const Signed t = times_factors(load(from + HALF + p), &kForward[layer], p);
      const Signed a = load(from + p);
      Signed sum = add(a, t), difference = subtract(a, t);
      if (is_last) {
        sum = make_canonical(sum);
        difference = make_canonical(difference);
      }
      __riscv_vsseg2e16(to + 2 * p, __riscv_vcreate_v_i16m4x2(sum, difference), STRIP);
    }
    from = to;
  }
}

// Algorithm 10. The sums double in each layer, and 16 bits hold 5q but not 10q: every second layer reduces.
void rvv_inverse_ntt(int16_t f[N]) {
  int16_t spare[2][N];
  const int16_t* from = f;
  UNROLLED for (int layer = LAYERS - 1; layer >= 0; --layer) {
    const bool is_last = layer == 0;
    int16_t* to = is_last ? f : spare[layer % 2];
    UNROLLED for (size_t p = 0; p < HALF; p += STRIP) {
      const vint16m4x2_t pairs = __riscv_vlseg2e16_v_i16m4x2(from + 2 * p, STRIP);
      const Signed a = __riscv_vget_i16m4(pairs, 0), b = __riscv_vget_i16m4(pairs, 1);
      const Signed sum = add(a, b), difference = subtract(b, a);
      if (is_last) {  // It has a single twiddle factor, and the scaling goes in with that.
        const int scale = INVERSE_128 * R % Q;
        store(to + p, times_constant(sum, scale));
        store(to + HALF + p, times_constant(difference, scale * INVERSE(1, 0) % Q));
      } else {
        store(to + p, layer % 2 ? make_small(sum) : sum);
        store(to + HALF + p, times_factors(difference, &kInverse[layer], p));
      }
    }
    from = to;
  }
}

// Montgomery's reduction: a/R modulo q. Taking away the right multiple of q clears a's low half.
INLINE Signed over_r(vint32m8_t a) {
  const Signed multiple = __riscv_vmul(__riscv_vncvt_x(a, STRIP), Q_INVERSE, STRIP);
  return __riscv_vnsra(__riscv_vwmacc(a, -Q, multiple, STRIP), 16, STRIP);
}

// The sum of the products of k strips of f with k strips of g, one from each polynomial.
INLINE vint32m8_t products(const int16_t* f, const int16_t* g, size_t k) {
  vint32m8_t sum = __riscv_vwmul(load(f), load(g), STRIP);
  UNROLLED for (size_t i = N; i < k * N; i += N) sum = __riscv_vwmacc(sum, load(f + i), load(g + i), STRIP);
  return sum;
}

// Algorithms 11 and 12, summed in 32 bits and reduced once. The terms with gamma are summed first, so that
// one multiplication by gamma serves them all. With k <= 4, a sum over R is within 8 * 4095q/R + q/2 < 5q/4.
INLINE void basemul_sum(int16_t h[N], const int16_t* f, const int16_t* g, size_t k) {
  UNROLLED for (size_t p = 0; p < HALF; p += STRIP) {
    const int16_t *f0 = f + p, *f1 = f0 + HALF, *g0 = g + p, *g1 = g0 + HALF;
    // This part of the even coefficients waits in h, since the registers cannot hold it too.
    store(h + p, times_factors(over_r(products(f1, g1, k)), &kGamma[p / PERIOD], p));

    vint32m8_t mixed = products(f0, g1, k);
    UNROLLED for (size_t i = 0; i < k * N; i += N) {
      mixed = __riscv_vwmacc(mixed, load(f1 + i), load(g0 + i), STRIP);
    }
    store(h + HALF + p, over_r(mixed));

    store(h + p, make_small(add(over_r(products(f0, g0, k)), load(h + p))));
  }
}

// Each k of section 8 gets straight code of its own.
void rvv_basemul_sum(int16_t h[N], const int16_t* f, const int16_t* g, size_t k) {
  if (k == 2) basemul_sum(h, f, g, 2);
  if (k == 3) basemul_sum(h, f, g, 3);
  if (k == 4) basemul_sum(h, f, g, 4);
}

void rvv_to_montgomery(int16_t f[N]) {
  UNROLLED for (size_t i = 0; i < N; i += STRIP) store(f + i, times_constant(load(f + i), R));
}

void rvv_barrett_reduce(int16_t f[N]) {
  UNROLLED for (size_t i = 0; i < N; i += STRIP) store(f + i, make_canonical(load(f + i)));
}

void rvv_add(int16_t h[N], const int16_t f[N], const int16_t g[N]) {
  UNROLLED for (size_t i = 0; i < N; i += STRIP) store(h + i, add(load(f + i), load(g + i)));
}

void rvv_subtract(int16_t h[N], const int16_t f[N], const int16_t g[N]) {
  UNROLLED for (size_t i = 0; i < N; i += STRIP) store(h + i, subtract(load(f + i), load(g + i)));
}
