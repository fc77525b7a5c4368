// The randomness that a library draws: decided beforehand, so that it is repeatable and costs a memcpy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "algorithm.h"

namespace pqlab {

// SplitMix64. It makes benchmark inputs, never real keys, and unlike <random> it is free to seed.
class Stream {
 public:
  explicit Stream(uint64_t seed) : state_(seed) {}
  uint64_t Next();
  void Fill(uint8_t* output, size_t length);
  Bytes Take(size_t length);

 private:
  uint64_t state_;
};

// The next draws come from this tape and, past its end, from a stream that its first bytes seed.
void LoadTape(const Bytes& tape);

// The next draws come from this seed.
void SeedTape(uint64_t seed);

// While this is on, every draw is the kernel's own. A signature that leaves the process needs that: with a
// nonce from the tape, it would give its key away.
void UseSystemRandomness(bool is_on);

// The length of each draw since the tape was loaded.
std::vector<size_t> Draws();

// A draw that the library meant to make from the system. It may only seed a generator of its own with it.
void DrawAsSystem(void* output, size_t length);

// Whether there was such a draw since the tape was loaded.
bool DrewFromSystem();

}  // namespace pqlab
