// ByteEncode and ByteDecode (FIPS 203, algorithms 5 and 6), for any d that is known when compiling.
//
// A group is the fewest d-bit numbers that fill whole bytes: for d = 10, four numbers in five bytes. Each
// lane takes one group, so all lanes shift alike, and the loops within a group unroll to straight code.
// Memory is read and written by single bytes, since a core need not allow a vector's elements to be
// misaligned.
#ifndef PQLAB_RVV_BITS_H
#define PQLAB_RVV_BITS_H

#include "lanes.h"

// Where number k of group i is in a polynomial: at i * group_step + k * number_step.
typedef struct {
  size_t group_step, number_step;
} Order;

INLINE size_t numbers_in_group(int d) { return d % 4 == 0 ? 2 : d % 2 == 0 ? 4 : 8; }
INLINE Order in_order(int d) { return (Order){numbers_in_group(d), 1}; }
INLINE Order split_order(void) { return (Order){1, HALF}; }  // for groups of two

// A positive distance is to the left.
INLINE Unsigned shifted(Unsigned a, int distance, size_t lanes) {
  if (distance == 0) return a;
  return distance > 0 ? __riscv_vsll(a, distance, lanes) : __riscv_vsrl(a, -distance, lanes);
}

// Each of the N numbers is under 2^d.
INLINE void byte_encode(uint8_t* restrict bytes, const int16_t* restrict f, int d, Order order) {
  const size_t numbers = numbers_in_group(d), size = numbers * d / 8, groups = N / numbers;
  const size_t lanes = at_most(groups, STRIP);
  UNROLLED for (size_t group = 0; group < groups; group += lanes) {
    const uint16_t* from = (const uint16_t*)f + group * order.group_step;
    Unsigned byte = __riscv_vundefined_u16m4();  // the one that is being filled
    UNROLLED for (size_t k = 0; k < numbers; ++k) {
      const Unsigned number =
          __riscv_vlse16_v_u16m4(from + k * order.number_step, 2 * order.group_step, lanes);
      const int start = k * d, end = start + d;
      UNROLLED for (int bit = start / 8 * 8; bit < end; bit += 8) {
        const Unsigned part = shifted(number, start - bit, lanes);
        byte = bit < start ? __riscv_vor(byte, part, lanes) : part;
        if (bit + 8 <= end)
          __riscv_vsse8(bytes + group * size + bit / 8, size, __riscv_vncvt_x(byte, lanes), lanes);
      }
    }
  }
}

// Number k of each of so many groups.
INLINE Unsigned decode_number(const uint8_t* bytes, int d, size_t k, size_t lanes) {
  const size_t size = numbers_in_group(d) * d / 8;
  const int start = k * d, end = start + d;
  Unsigned number = __riscv_vundefined_u16m4();
  UNROLLED for (int bit = start / 8 * 8; bit < end; bit += 8) {
    const Unsigned byte = __riscv_vzext_vf2(__riscv_vlse8_v_u8m2(bytes + bit / 8, size, lanes), lanes);
    const Unsigned part = shifted(byte, bit - start, lanes);
    number = bit > start ? __riscv_vor(number, part, lanes) : part;
  }
  return end % 8 ? __riscv_vand(number, (1 << d) - 1, lanes) : number;
}

// What becomes of each number before it is stored.
typedef Signed Mapping(Unsigned number, int d, size_t lanes);

INLINE Signed unchanged(Unsigned number, int d, size_t lanes) { return as_signed(number); }

INLINE void byte_decode(int16_t* restrict f, const uint8_t* restrict bytes, size_t count, int d, Order order,
                        Mapping* mapping) {
  const size_t numbers = numbers_in_group(d), size = numbers * d / 8, groups = count / numbers;
  UNROLLED for (size_t group = 0; group < groups; group += STRIP) {
    const size_t lanes = at_most(groups - group, STRIP);
    UNROLLED for (size_t k = 0; k < numbers; ++k) {
      const Signed mapped = mapping(decode_number(bytes + group * size, d, k, lanes), d, lanes);
      __riscv_vsse16(f + group * order.group_step + k * order.number_step, 2 * order.group_step, mapped,
                     lanes);
    }
  }
}

#endif
