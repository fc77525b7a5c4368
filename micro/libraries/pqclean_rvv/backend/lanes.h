// Vectors of coefficients, and arithmetic modulo q on them.
//
// The code works on strips: as many coefficients as a group of four registers holds at the shortest vector
// length that the build allows. Each length is given outright, so longer registers give the same answers.
#ifndef PQLAB_RVV_LANES_H
#define PQLAB_RVV_LANES_H

#if __riscv_v_intrinsic < 12000 || (defined(__clang__) && __clang_major__ < 18)
#error "pqclean-rvv needs the RVV 1.0 intrinsics of clang 18 or later. Name such a compiler with --cc."
#endif

#include <riscv_vector.h>

#include "ring.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

enum { STRIP = __riscv_v_min_vlen >= 256 ? 64 : 32 };
typedef vint16m4_t Signed;
typedef vuint16m4_t Unsigned;

INLINE size_t at_most(size_t count, size_t limit) { return count < limit ? count : limit; }

INLINE Signed load(const int16_t* from) { return __riscv_vle16_v_i16m4(from, STRIP); }
INLINE void store(int16_t* to, Signed a) { __riscv_vse16_v_i16m4(to, a, STRIP); }
INLINE Signed add(Signed a, Signed b) { return __riscv_vadd(a, b, STRIP); }
INLINE Signed subtract(Signed a, Signed b) { return __riscv_vsub(a, b, STRIP); }
INLINE Unsigned as_unsigned(Signed a) { return __riscv_vreinterpret_u16m4(a); }
INLINE Signed as_signed(Unsigned a) { return __riscv_vreinterpret_i16m4(a); }

// Barrett's multiplication by a known c in [0, q) takes c/q as a 16-bit fraction, rounded. The high half of
// a times that fraction is ac/q to within (-5/4, 1/4), for any 16-bit a. So ac less that many q is small,
// and the low halves of the two products are enough to find it.
#define FRACTION(c) ((((uint32_t)(c) << 16) + Q / 2) / Q)

INLINE Signed times_constant(Signed a, int16_t c) {
  const Signed quotient = __riscv_vmulhsu(a, (uint16_t)FRACTION(c), STRIP);
  const Signed product = c == 1 ? a : __riscv_vmul(a, c, STRIP);
  return __riscv_vnmsac(product, Q, quotient, STRIP);
}

INLINE Signed make_small(Signed a) { return times_constant(a, 1); }

// With 2^26/q rounded up, the quotient is exact but for a negative multiple of q, which leaves q in place
// of 0. Read as unsigned, r - q is less than r only then.
INLINE Signed make_canonical(Signed a) {
  const Signed quotient = __riscv_vsra(__riscv_vmulh(a, (1 << 26) / Q + 1, STRIP), 26 - 16, STRIP);
  const Unsigned r = as_unsigned(__riscv_vnmsac(a, Q, quotient, STRIP));
  return as_signed(__riscv_vminu(r, __riscv_vsub(r, Q, STRIP), STRIP));
}

#endif
