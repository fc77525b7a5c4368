// One operation's inputs, and the loop that every kind of measurement shares.
#pragma once

#include <vector>

#include "algorithm.h"
#include "protocol.h"
#include "randomness.h"

namespace pqlab {

// The library failed, or gave an answer that does not hold, on a valid input.
struct WrongAnswer : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Workload {
 public:
  // Draws the inputs from the request's seed, and runs each once: that is the warm-up, and gives the answer
  // that every later run is held to. The answer itself is checked by a round trip.
  Workload(Algorithm& algorithm, const Request& request);

  size_t size() const { return inputs_.size(); }
  const Io& input(size_t index) const { return inputs_[index].io; }
  const Io& key(size_t index) const { return keys_[index % keys_.size()]; }

  // False if the same input gave two different valid answers: the library has randomness of its own.
  bool repeatable() const { return repeatable_; }

  bool draws_randomness() const { return draws_randomness_; }

  // What one keygen, and one run of the operation, took while the inputs were made.
  double keygen_nanoseconds() const { return keygen_nanoseconds_ / keys_.size(); }
  double run_nanoseconds() const { return run_nanoseconds_ / inputs_.size(); }

  // A measurement is these three in turn, with only Run between its marks.
  void Load(size_t index);
  bool Run() { return algorithm_.Run(operation_, work_); }
  int Cross() { return algorithm_.Cross(); }
  void Check(size_t index, bool succeeded);

 private:
  struct Input {
    uint64_t tape_seed;
    Io io;  // What the operation reads besides the key, and its right answer.
  };

  void TakeSignatures(const Request& request, size_t count);
  void MakeKey(uint64_t seed, size_t cipher_key_bytes);
  void UseUp(uint64_t signatures);
  void MoveOn(const Bytes& secret_key);
  void MakeInput(Stream stream, size_t message_bytes, bool prepared);
  void WarmUp(size_t index);
  void Require(Operation operation, Io& io);
  void CheckByRoundTrip(size_t index);

  Algorithm& algorithm_;
  const Operation operation_;
  const bool is_stateful_;  // Then each input has the secret key as the signature before it left it.
  const std::vector<Bytes Io::*> key_fields_, read_fields_, written_fields_;
  std::vector<Io> keys_;
  std::vector<Input> inputs_;
  Io work_;
  Bytes state_;
  uint64_t signatures_made_ = 0;
  double keygen_nanoseconds_ = 0, run_nanoseconds_ = 0;
  bool repeatable_ = true, draws_randomness_ = false;
};

}  // namespace pqlab
