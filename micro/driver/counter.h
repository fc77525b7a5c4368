// The counter that operations are timed with, and the core that they run on.
#pragma once

#include <sys/types.h>
#include <time.h>

#include <cstdint>
#include <string>

namespace pqlab {

uint64_t Nanoseconds(clockid_t clock);

// Pins a process, by default this one, and returns the CPU. A negative number means the last that is allowed.
int Pin(int cpu, pid_t process = 0);

class Counter {
 public:
  // "pmu", "calibrated", "tsc", "clock", or "task-clock" (a software perf event). "auto" is the first of
  // the first two that works. "calibrated" reads the finest timer, whose ticks a Stopwatch turns into cycles.
  // Pin first: on a CPU with unlike cores, an event counts on one kind of core only.
  explicit Counter(const std::string& wanted);
  Counter(const Counter&) = delete;
  ~Counter();

  uint64_t Read() const;

  const std::string& name() const { return name_; }
  const std::string& pmu() const { return pmu_; }  // Empty unless the core has a PMU of its own kind.
  const std::string& why_no_pmu() const { return why_no_pmu_; }
  double overhead() const { return overhead_; }  // what two reads in a row differ by
  double step() const { return step_; }          // what it moves by at a time
  bool counts_while_descheduled() const { return event_ < 0; }
  bool is_calibrated() const { return name_ == "calibrated"; }
  bool gives_core_cycles() const { return is_calibrated() || name_ == "pmu"; }

 private:
  bool Open(const std::string& name);
  double MeasureStep() const;
  bool OpenCycleEvent();
  bool OpenEvent(uint32_t type, uint64_t config);

  std::string name_, pmu_, why_no_pmu_;
  int event_ = -1;
  bool tsc_ = false;
  double overhead_ = 0, step_ = 1;
};

}  // namespace pqlab
