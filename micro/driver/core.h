// Probes of the core that this process runs on: how long its cycle is, and whether we have it alone.
//
// A chain of dependent multiplies takes a fixed number of cycles, whatever else the core does, and so gives
// the clock. A burst of no-ops needs the core's whole width, and so slows down as soon as anything runs on
// the core's other hardware thread. That thread may belong to another virtual machine.
#pragma once

#include <vector>

#include "counter.h"
#include "protocol.h"

namespace pqlab {

struct Probe {
  double multiply;  // The timer's ticks for one multiply, and for one no-op.
  double no_op;
};

class Core {
 public:
  // `setup` gives the `other_cpus` that may be tried, the `latency` of a thousand multiplies in cycles, and
  // the cost of a million no-ops on a core that is `alone`, in multiplies. Without that level, nothing is
  // probed.
  Core(int cpu, const Request& setup);

  bool is_probed() const { return alone_ > 0; }

  Probe Look() const;
  bool IsAlone(const Probe& probe) const;
  double TicksPerCycle(double multiply) const { return multiply / latency_; }

  // Probes, here and on the other cores, until one is alone or the deadline has passed. Returns the last.
  Probe Await(uint64_t deadline);
  void MoveOn();

  int cpu() const { return cpus_[current_]; }

  // The probes read this, whatever counts the operation: a perf event takes as long to read as a probe to
  // run.
  const Counter& timer() const { return timer_; }
  double NanosecondsPerTick(const Counter& counter) const;
  double TicksPerAddition() const;  // A dependent addition takes one cycle.

 private:
  template <typename Routine>
  double TicksPerStep(Routine routine, uint64_t loops) const;

  const Counter timer_{"calibrated"};
  std::vector<int> cpus_;
  size_t current_ = 0;
  const double latency_, alone_;
  uint64_t chain_loops_, burst_loops_;
};

}  // namespace pqlab
