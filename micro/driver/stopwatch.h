// Times one run of an operation between two probes, and says how much of it may have shared the core.
#pragma once

#include <signal.h>
#include <time.h>

#include <atomic>
#include <optional>

#include "core.h"
#include "counter.h"
#include "work.h"

namespace pqlab {

struct Timing {
  double ticks = 0;   // Core cycles, if the counter is calibrated. The counter's own cost is taken out.
  double shared = 0;  // The part of them that is not known to have had the core alone.
  double cycle = 0;   // How long a cycle was, by the core's timer. Zero if the core is not probed.
};

// A short operation is one stretch between two probes. A long one would seldom stay alone to its end, so a
// timer's signal cuts it into stretches. The handler probes, and holds the operation back while the core
// is shared. There is one stopwatch at a time.
class Stopwatch {
 public:
  Stopwatch(const Counter& counter, Core& core, Work& work);
  Stopwatch(const Stopwatch&) = delete;
  ~Stopwatch();

  // It waits for the core only in the next so many microseconds.
  void SetPatience(uint64_t microseconds);
  bool has_patience() const { return Nanoseconds(CLOCK_MONOTONIC) < deadline_; }

  Timing Time(size_t index);

  double resolution() const;  // The most that the counter's own steps can part two equal timings by.

 private:
  static void OnSignal(int);
  void MakeTimer();
  void MeasureSignal();
  void MeasureCrossing();
  void SetTimer(uint64_t nanoseconds);
  void BeginStretch();
  void EndStretch(uint64_t end, bool by_signal);

  const Counter& counter_;
  Core& core_;
  Work& work_;
  uint64_t deadline_ = 0;
  std::optional<timer_t> timer_;
  std::optional<double> crossing_ticks_;
  std::optional<double> signal_ticks_;  // What a signal adds to the two stretches around it.

  Timing timing_;
  Probe before_{};
  bool was_alone_ = false, watches_scheduler_ = false;
  uint64_t start_ = 0, wall_start_ = 0, cpu_start_ = 0;
  std::atomic<bool> running_ = false;
  std::atomic<uint64_t> last_end_ = 0;
};

}  // namespace pqlab
