#include "counter.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "pmu.h"

#if defined(__x86_64__)
#include <x86intrin.h>
#endif

namespace pqlab {

uint64_t Nanoseconds(clockid_t clock) {
  timespec now;
  clock_gettime(clock, &now);
  return uint64_t(now.tv_sec) * 1'000'000'000 + now.tv_nsec;
}

int Pin(int cpu, pid_t process) {
  cpu_set_t set;
  if (cpu < 0 && sched_getaffinity(0, sizeof set, &set) == 0) {
    for (int candidate = 0; candidate < CPU_SETSIZE; ++candidate) {
      if (CPU_ISSET(candidate, &set)) cpu = candidate;
    }
  }
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  if (sched_setaffinity(process, sizeof set, &set) != 0) {
    throw std::runtime_error("cannot pin to CPU " + std::to_string(cpu) + ": " + std::strerror(errno));
  }
  return cpu;
}

Counter::Counter(const std::string& wanted) {
  const bool open = wanted == "auto" ? Open("pmu") || Open("calibrated") : Open(wanted);
  if (!open) throw std::runtime_error("this machine has no counter " + wanted + ". " + why_no_pmu_);

  // The mean of the middle half: a median would be coarse, as some TSCs move in steps of tens of cycles.
  std::vector<uint64_t> gaps(256);
  for (uint64_t& gap : gaps) {
    const uint64_t start = Read();
    gap = Read() - start;
  }
  std::sort(gaps.begin(), gaps.end());
  const size_t quarter = gaps.size() / 4;
  overhead_ = std::accumulate(gaps.begin() + quarter, gaps.end() - quarter, 0.0) / (2 * quarter);
  if (event_ < 0) step_ = MeasureStep();
}

// Reads that are a varying time apart differ by multiples of the step, give or take one tick of rounding.
double Counter::MeasureStep() const {
  std::vector<uint64_t> gaps{0};
  for (int pause = 0; pause < 48; ++pause) {
    const uint64_t first = Read();
    for (volatile int spin = 0; spin < pause; spin = spin + 1) {
    }
    uint64_t next = Read();
    while (next == first) next = Read();
    gaps.push_back(next - first);
  }
  std::sort(gaps.begin(), gaps.end());
  uint64_t least = gaps[1];
  for (size_t i = 2; i < gaps.size(); ++i) {
    if (gaps[i] - gaps[i - 1] > 2) least = std::min(least, gaps[i] - gaps[i - 1]);
  }
  return least;
}

Counter::~Counter() {
  if (event_ >= 0) close(event_);
}

// Never inlined, so that the overhead measured above is that of every use.
__attribute__((noinline)) uint64_t Counter::Read() const {
#if defined(__x86_64__)
  if (tsc_) {
    _mm_lfence();  // RDTSC is not ordered with the work on either side of it.
    const uint64_t ticks = __rdtsc();
    _mm_lfence();
    return ticks;
  }
#endif
  if (event_ < 0) return Nanoseconds(CLOCK_MONOTONIC);
  uint64_t count;
  // A pinned event that lost its hardware counter reads as end of file (perf_event_open(2)).
  if (read(event_, &count, sizeof count) != sizeof count) {
    throw std::runtime_error("another program took the performance counter");
  }
  return count;
}

bool Counter::Open(const std::string& name) {
  name_ = name;
  if (name == "pmu") return OpenCycleEvent();
  if (name == "task-clock") return OpenEvent(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
#if defined(__x86_64__)
  if (name == "tsc" || name == "calibrated") return tsc_ = true;
#endif
  return name == "clock" || name == "calibrated";
}

bool Counter::OpenCycleEvent() {
  const std::optional<CycleEvent> own = CycleEventOf(sched_getcpu());
  if (own && OpenEvent(own->type, own->config)) {
    pmu_ = own->pmu;
    return true;
  }
  return OpenEvent(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
}

// Through the kernel, because reading the cycle register directly traps on Arm and on RISC-V.
bool Counter::OpenEvent(uint32_t type, uint64_t config) {
  perf_event_attr attributes{};
  attributes.size = PERF_ATTR_SIZE_VER0;  // Old kernels know this size too.
  attributes.type = type;
  attributes.config = config;
  attributes.pinned = 1;  // Never multiplexed, so never an estimate.
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  const auto open = [&] {
    return syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
  };
  event_ = open();
  if (event_ < 0 && (errno == EINVAL || errno == EOPNOTSUPP)) {
    // A RISC-V core without Sscofpmf cannot leave the kernel out. Then its share of a read is in the
    // overhead.
    attributes.exclude_kernel = attributes.exclude_hv = 0;
    event_ = open();
  }
  if (event_ < 0) {
    why_no_pmu_ = std::string("perf_event_open: ") + std::strerror(errno);
    return false;
  }
  // Some hypervisors offer an event that opens, and then never counts.
  uint64_t before = 0, after = 0;
  const bool readable = read(event_, &before, sizeof before) == sizeof before;
  for (volatile int spin = 0; spin < 10'000; spin = spin + 1) {
  }
  if (readable && read(event_, &after, sizeof after) == sizeof after && after > before) return true;
  why_no_pmu_ = "the event opens, but does not count";
  close(event_);
  event_ = -1;
  return false;
}

}  // namespace pqlab
