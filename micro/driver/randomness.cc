#include "randomness.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace pqlab {
namespace {

// More than any lattice scheme draws in one operation. RSA and Classic McEliece go on into the stream.
constexpr size_t kSeededTapeBytes = 256;

Bytes tape;
size_t position = 0;
Stream overflow(0);
std::array<size_t, 4096> draws;  // Fixed, so that a draw never allocates inside a measurement.
size_t draw_count = 0;
bool drew_from_system = false;
bool uses_system = false;

__attribute__((noinline)) void DrawFromKernel(uint8_t* output, size_t length) {
  for (size_t done = 0; done < length;) {
    const ssize_t drawn = syscall(SYS_getrandom, output + done, length - done, 0);
    if (drawn < 0 && errno != EINTR) std::abort();
    done += std::max<ssize_t>(drawn, 0);
  }
}

}  // namespace

uint64_t Stream::Next() {
  uint64_t z = (state_ += 0x9e3779b97f4a7c15);
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

void Stream::Fill(uint8_t* output, size_t length) {
  for (size_t done = 0; done < length; done += sizeof(uint64_t)) {
    const uint64_t word = Next();
    std::memcpy(output + done, &word, std::min(sizeof word, length - done));
  }
}

Bytes Stream::Take(size_t length) {
  Bytes bytes(length);
  Fill(bytes.data(), length);
  return bytes;
}

void LoadTape(const Bytes& bytes) {
  tape = bytes;
  uint64_t seed = 0;  // RSA's primes come from past the tape's end, and another tape must give other ones.
  std::copy_n(tape.data(), std::min(sizeof seed, tape.size()), reinterpret_cast<uint8_t*>(&seed));
  overflow = Stream(seed);
  position = draw_count = 0;
  drew_from_system = false;
}

void SeedTape(uint64_t seed) {
  overflow = Stream(seed);
  tape.resize(kSeededTapeBytes);
  overflow.Fill(tape.data(), tape.size());
  position = draw_count = 0;
  drew_from_system = false;
}

void UseSystemRandomness(bool is_on) { uses_system = is_on; }

std::vector<size_t> Draws() { return {draws.begin(), draws.begin() + draw_count}; }

void DrawAsSystem(void* output, size_t length) {
  if (length == 0) return;  // Some libraries ask for nothing, to learn whether the call exists.
  drew_from_system = true;
  pqlab_randombytes(static_cast<uint8_t*>(output), length);
}

bool DrewFromSystem() { return drew_from_system; }

}  // namespace pqlab

void pqlab_randombytes(uint8_t* output, size_t length) {
  using namespace pqlab;
  if (uses_system) return DrawFromKernel(output, length);
  const size_t from_tape = std::min(length, tape.size() - position);
  std::copy_n(tape.data() + position, from_tape, output);
  position += from_tape;
  overflow.Fill(output + from_tape, length - from_tape);
  if (draw_count < draws.size()) draws[draw_count++] = length;
}
