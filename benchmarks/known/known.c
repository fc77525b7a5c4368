#include "known.h"

#include <string.h>

// Each instruction waits for the one before, and takes one cycle. None is a multiply, as the probe's are.
static void chain(uint64_t cycles) {
  uint64_t value = 1, loops = cycles / 200;
  __asm__ volatile(".p2align 6\n1:\n.rept 100\nadd %2, %0\nror $7, %0\n.endr\ndec %1\njnz 1b"
                   : "+&r"(value), "+&r"(loops)
                   : "r"(cycles)
                   : "cc");
}

// No multiply waits for another, so they go as fast as the multipliers take them. The no-ops fill the rest of
// the core's width, which another thread would want a share of.
static void loop(uint64_t cycles) {
  uint64_t result, loops = cycles * MULTIPLIERS / 100;
  __asm__ volatile(
      ".p2align 6\n1:\n.rept 100\nimul $3, %2, %0\n.rept %c3\n.byte 0x0f, 0x1f, 0x00\n.endr\n.endr\n"
      "dec %1\njnz 1b"
      : "=&r"(result), "+&r"(loops)
      : "r"(cycles), "i"(MULTIPLIERS == 1 ? 2 : 1)
      : "cc");
}

int KNOWN_crypto_kem_keypair(uint8_t* pk, uint8_t* sk) {
  chain(SHORT_CYCLES);
  memset(pk, 1, 8);
  memset(sk, 1, 8);
  return 0;
}

int KNOWN_crypto_kem_enc(uint8_t* ct, uint8_t* ss, const uint8_t* pk) {
  loop(SHORT_CYCLES);
  memcpy(ct, pk, 8);
  memcpy(ss, pk, 8);
  return 0;
}

int KNOWN_crypto_kem_dec(uint8_t* ss, const uint8_t* ct, const uint8_t* sk) {
  (void)sk;
  loop(LONG_CYCLES);
  memcpy(ss, ct, 8);
  return 0;
}
