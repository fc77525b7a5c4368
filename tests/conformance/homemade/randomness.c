/* A library's own source of randomness. The environment variable DRAW chooses it. */
#include <fcntl.h>
#include <fips202.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

int randombytes(uint8_t* output, size_t length);

static int chosen(const char* name) {
  const char* draw = getenv("DRAW");
  return draw && strcmp(draw, name) == 0;
}

int homemade_randombytes(uint8_t* output, size_t length) {
  static uint64_t state[5];
  if (chosen("getrandom")) return getrandom(output, length, 0) < 0;
  if (chosen("getentropy")) return getentropy(output, length);
  if (chosen("syscall")) return syscall(SYS_getrandom, output, length, 0) < 0;
  if (chosen("read")) {
    const int device = open("/dev/urandom", O_RDONLY);
    return (read(device, output, length) < 0) | close(device);
  }
  if (chosen("fread")) {
    FILE* device = fopen("/dev/urandom", "rb");
    return (fread(output, 1, length, device) != length) | fclose(device);
  }
  /* A generator that the system seeds, one that pqlab cannot reach, and one that is stuck. */
  if (chosen("seeded") || chosen("hidden") || chosen("stuck")) {
    if (chosen("seeded") && getentropy(state + 1, 32)) return 1;
    state[0] += !chosen("stuck");
    shake256(output, length, (const uint8_t*)state, sizeof state);
    return 0;
  }
  return randombytes(output, length);
}
