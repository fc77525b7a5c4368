// Holds the vector back end to FIPS 203's plain arithmetic, on every value and at the ends of each range.
// Known answers never come near those ends. It prints the name of each function that is wrong.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ring.h"

enum { R = 65536 % Q, SMALL = 5 * Q / 4, PATTERNS = 24 };

static int mod(int64_t a) { return (a % Q + Q) % Q; }
static int split(int i) { return i % 2 * HALF + i / 2; }
static int root[HALF];  // of the factor X^2 - root[i] of X^256 + 1

static void expect(bool is_right, const char* name) {
  static const char* last;
  if (!is_right && name != last) puts(last = name);
}

// First all at one end, then in stripes of each width, then at either end by chance.
static void fill(int16_t* f, int count, int low, int high, int pattern) {
  for (int i = 0; i < count; ++i) {
    const int is_high = pattern < 2 ? pattern : pattern < 10 ? i >> (pattern - 2) & 1 : rand() & 1;
    f[i] = is_high ? high : low;
  }
}

// Place i of the NTT is of f's remainder by X^2 - root[i / 2] (4.12).
static int transformed(const int16_t f[N], int i) {
  int value = 0;
  for (int j = N - 2 + i % 2; j >= 0; j -= 2) value = mod(value * root[i / 2] + f[j]);
  return value;
}

static void transforms(int pattern) {
  int16_t f[N], g[N];
  fill(f, N, 1 - Q, Q - 1, pattern);
  rvv_ntt(memcpy(g, f, sizeof f));
  for (int i = 0; i < N; ++i) expect(g[split(i)] == transformed(f, i), "ntt");
  fill(f, N, -SMALL, SMALL, pattern);
  rvv_inverse_ntt(memcpy(g, f, sizeof f));
  for (int i = 0; i < N; ++i) {
    expect(transformed(g, i) == mod(f[split(i)] * R) && abs(g[i]) <= SMALL, "inverse_ntt");
  }
}

static void products(int pattern, int k) {
  int16_t f[4 * N], g[4 * N], h[N];
  fill(f, 4 * N, 0, 4095, pattern);
  fill(g, 4 * N, 1, 4095, pattern);
  rvv_basemul_sum(h, f, g, k);
  for (int i = 0; i < HALF; ++i) {
    int64_t even = 0, odd = 0;
    for (int j = i; j < k * N; j += N) {
      even += f[j] * g[j] + (int64_t)f[j + HALF] * g[j + HALF] * root[i];
      odd += f[j] * g[j + HALF] + f[j + HALF] * g[j];
    }
    expect(mod(h[i] * R) == mod(even) && mod(h[i + HALF] * R) == mod(odd), "basemul_sum");
    expect(abs(h[i]) <= SMALL && abs(h[i + HALF]) <= SMALL, "basemul_sum");
  }
}

static void reductions(int first) {
  int16_t f[N], g[N];
  for (int i = 0; i < N; ++i) f[i] = g[i] = first + i;
  rvv_barrett_reduce(f);
  rvv_to_montgomery(g);
  for (int i = 0; i < N; ++i) {
    expect(f[i] == mod(first + i), "barrett_reduce");
    expect(mod(g[i]) == mod((first + i) * R) && abs(g[i]) <= SMALL, "to_montgomery");
  }
}

static int number(const uint8_t* bytes, int d, int i) {
  int value = 0;
  for (int j = 0; j < d; ++j) value |= (bytes[(i * d + j) / 8] >> (i * d + j) % 8 & 1) << j;
  return value;
}

static void compression(int d, int first) {
  int16_t f[N], g[N];
  uint8_t bytes[12 * N / 8 + 1];
  for (int i = 0; i < N; ++i) f[i] = (first + i) * 1021 % Q;  // A step prime to q reaches every value.
  bytes[d * N / 8] = 0xA5;
  rvv_compress(bytes, f, d);
  expect(bytes[d * N / 8] == 0xA5, "compress");
  rvv_decompress(g, bytes, d);
  for (int i = 0; i < N; ++i) {
    const int y = number(bytes, d, i);
    expect(y == ((f[i] << d) + Q / 2) / Q % (1 << d), "compress");
    expect(g[i] == (Q * y + (1 << d) / 2) >> d, "decompress");
  }
}

static void modulus_check(int place) {
  int16_t f[N];
  uint8_t bytes[12 * N / 8];
  fill(f, N, 0, Q - 1, 1);
  for (; f[place] <= Q; ++f[place]) {
    rvv_encode_split(bytes, f);
    expect(rvv_is_canonical(bytes) == (f[place] < Q), "is_canonical");
  }
}

int main(void) {
  for (int i = 0; i < HALF; ++i) {
    int reversed = 0;
    for (int bit = 0; bit < 7; ++bit) reversed |= (i >> bit & 1) << (6 - bit);
    root[i] = 17;
    for (int j = 0; j < 2 * reversed; ++j) root[i] = root[i] * 17 % Q;
  }
  for (int pattern = 0; pattern < PATTERNS; ++pattern) {
    transforms(pattern);
    for (int k = 2; k <= 4; ++k) products(pattern, k);
  }
  for (int first = INT16_MIN; first < INT16_MAX; first += N) reductions(first);
  const int widths[] = {1, 4, 5, 10, 11};
  for (int i = 0; i < 5; ++i) {
    for (int first = 0; first < Q; first += N) compression(widths[i], first);
  }
  for (int place = 0; place < N; ++place) modulus_check(place);
  puts("done");
}
