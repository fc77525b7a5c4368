// What a stopwatch can time: one operation of an algorithm, or one side of a conversation.
#pragma once

#include <cstddef>

namespace pqlab {

// A measurement is Begin; then Load and Run, for as long as GoOn says; and then Check. Only Run is timed.
class Work {
 public:
  virtual ~Work() = default;

  virtual size_t size() const = 0;  // How many inputs it has.

  // False if the same input gave two different valid answers: the library has randomness of its own.
  virtual bool repeatable() const = 0;

  virtual double run_nanoseconds() const = 0;  // Roughly, for one input.

  virtual int Cross() { return 0; }  // As Algorithm::Cross.

  virtual void Begin(size_t) {}
  virtual void Load(size_t index) = 0;
  virtual bool Run() = 0;
  virtual bool GoOn() { return false; }  // The other side of a conversation takes its turn here.
  virtual void Check(size_t index, bool succeeded) = 0;
};

}  // namespace pqlab
