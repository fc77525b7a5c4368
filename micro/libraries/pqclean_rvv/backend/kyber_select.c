// The two steps of implicit rejection (FIPS 203, algorithm 18, lines 9 to 11), whose outcome is a secret.
#include "lanes.h"
#include "namespace.h"
#include "verify.h"

// 1 if they differ, and else 0.
int PQCLEAN(verify)(const uint8_t* a, const uint8_t* b, size_t length) {
  vuint8m1_t differences = __riscv_vmv_s_x_u8m1(0, 1);
  for (size_t i = 0, lanes; i < length; i += lanes) {
    lanes = __riscv_vsetvl_e8m8(length - i);
    const vuint8m8_t of_a = __riscv_vle8_v_u8m8(a + i, lanes), of_b = __riscv_vle8_v_u8m8(b + i, lanes);
    differences = __riscv_vredor(__riscv_vxor(of_a, of_b, lanes), differences, lanes);
  }
  return (__riscv_vmv_x(differences) + 255) >> 8;
}

// It copies if `is_wanted` is 1, and not if it is 0.
void PQCLEAN(cmov)(uint8_t* to, const uint8_t* from, size_t length, uint8_t is_wanted) {
  for (size_t i = 0, lanes; i < length; i += lanes) {
    lanes = __riscv_vsetvl_e8m2(length - i);
    const vuint8m2_t old = __riscv_vle8_v_u8m2(to + i, lanes);
    const vuint8m2_t change = __riscv_vxor(old, __riscv_vle8_v_u8m2(from + i, lanes), lanes);
    __riscv_vse8(to + i, __riscv_vxor(old, __riscv_vand(change, -is_wanted, lanes), lanes), lanes);
  }
}
