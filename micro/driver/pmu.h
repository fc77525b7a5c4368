// Finds the PMU of one core. A CPU with unlike cores has a PMU for each kind of core, and the kernel gives
// its general event for cycles to just one of them, which counts nothing while the process runs on another
// kind.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace pqlab {

struct CycleEvent {
  std::string pmu;  // as in /sys/bus/event_source/devices
  uint32_t type;    // for perf_event_attr
  uint64_t config;
};

// Nothing, if no PMU says which CPUs are its own. Then the general event serves them all.
std::optional<CycleEvent> CycleEventOf(int cpu);

}  // namespace pqlab
