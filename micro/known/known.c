#include "known.h"

#include <string.h>

#if defined(__x86_64__)
#define PAIR "add %2, %0\nror $7, %0"
#define AGAIN "dec %1\njnz 1b"
#elif defined(__aarch64__)
#define PAIR "add %0, %0, %2\neor %0, %0, %2"
#define AGAIN "subs %1, %1, 1\nb.ne 1b"
#elif defined(__riscv)
#define PAIR "add %0, %0, %2\nxor %0, %0, %2"
#define AGAIN "addi %1, %1, -1\nbnez %1, 1b"
#endif

// Each instruction waits for the one before, and takes one cycle. None is a multiply, as the probe's are.
// The loop is so long that its branch adds little on a core that runs one instruction at a time.
static void chain(uint64_t cycles) {
  uint64_t value = 1, loops = cycles / 500;
  __asm__ volatile(".p2align 6\n1:\n.rept 250\n" PAIR "\n.endr\n" AGAIN
                   : "+&r"(value), "+&r"(loops)
                   : "r"(cycles)
                   : "cc");
}

#ifdef MULTIPLIERS  // It is for x86 alone, and for a caller who knows how many the core has.
// No multiply waits for another, so they go as fast as the multipliers take them. The no-ops fill the rest of
// the core's width, which another thread would want a share of. A turn of the loop takes 100 whole cycles.
static void loop(uint64_t cycles) {
  uint64_t result, loops = cycles / 100;
  __asm__ volatile(
      ".p2align 6\n1:\n.rept %c4\nimul $3, %2, %0\n.rept %c3\n.byte 0x0f, 0x1f, 0x00\n.endr\n.endr\n"
      "dec %1\njnz 1b"
      : "=&r"(result), "+&r"(loops)
      : "r"(cycles), "i"(MULTIPLIERS == 1 ? 2 : 1), "i"(100 * MULTIPLIERS)
      : "cc");
}
#else
#define loop(cycles)
#endif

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
