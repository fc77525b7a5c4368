#include "core.h"

#include <algorithm>
#include <sstream>
#include <utility>

namespace pqlab {
namespace {

#if defined(__x86_64__)
#define PQLAB_MULTIPLY "imul %[step], %[value]"
#define PQLAB_ADD "add %[step], %[value]"  // Of a register: some cores fold additions of a constant.
#define PQLAB_NO_OP ".byte 0x0f, 0x1f, 0x00"
#define PQLAB_AGAIN "dec %[loops]; jnz 1b"
#elif defined(__aarch64__)
#define PQLAB_MULTIPLY "mul %[value], %[value], %[step]"
#define PQLAB_ADD "add %[value], %[value], %[step]"
#define PQLAB_NO_OP "nop"
#define PQLAB_AGAIN "subs %[loops], %[loops], 1; b.ne 1b"
#elif defined(__riscv)
#define PQLAB_MULTIPLY "mul %[value], %[value], %[step]"
#define PQLAB_ADD "add %[value], %[value], %[step]"
#define PQLAB_NO_OP "nop"
#define PQLAB_AGAIN "addi %[loops], %[loops], -1; bnez %[loops], 1b"
#endif

// A loop's body is short enough to leave the timed code in the caches. With its branch it has 240
// instructions, which fill a whole number of cycles on a core of any usual width.
constexpr int kSteps = 239;
constexpr uint64_t kChainLoops = 6, kBurstLoops = 50;
// So that one step more or less, or a slow read, is within the tolerance.
constexpr double kTimerStepsInAProbe = 60, kTimerReadsInAProbe = 20;
constexpr double kAloneTolerance = 1.04;
constexpr uint64_t kMoveOnNanoseconds =
    1'000'000;  // A move leaves the caches behind, so wait a little first.

#define PQLAB_ROUTINE(name, instruction)                                                 \
  __attribute__((noinline)) void name(uint64_t loops) {                                  \
    uint64_t value = 1;                                                                  \
    asm volatile(".p2align 6\n1:\n.rept %c[steps]\n" instruction "\n.endr\n" PQLAB_AGAIN \
                 : [value] "+&r"(value), [loops] "+&r"(loops)                            \
                 : [step] "r"(0x9e3779b97f4a7c15), [steps] "i"(kSteps)                   \
                 : "cc");                                                                \
  }

PQLAB_ROUTINE(Multiply, PQLAB_MULTIPLY)
PQLAB_ROUTINE(Add, PQLAB_ADD)
PQLAB_ROUTINE(DoNothing, PQLAB_NO_OP)

}  // namespace

Core::Core(int cpu, const Request& setup)
    : cpus_{cpu}, latency_(setup.Number("latency", 1000) / 1e3), alone_(setup.Number("alone", 0) / 1e6) {
  std::istringstream others(setup.Has("other_cpus") ? setup.Word("other_cpus") : "");
  for (std::string other; std::getline(others, other, ',');) cpus_.push_back(std::stoi(other));
  // A board's timer may move in steps of a microsecond, or take as long to read.
  const double shortest =
      std::max(kTimerStepsInAProbe * timer_.step(), kTimerReadsInAProbe * timer_.overhead());
  const auto enough = [&](auto routine, uint64_t loops) {
    while (std::min(TicksPerStep(routine, loops), TicksPerStep(routine, loops)) * loops * kSteps < shortest) {
      loops += loops / 4;
    }
    return loops;
  };
  chain_loops_ = enough(Multiply, kChainLoops);
  burst_loops_ = enough(DoNothing, kBurstLoops);
}

template <typename Routine>
double Core::TicksPerStep(Routine routine, uint64_t loops) const {
  routine(1);  // The timed code may have pushed it out of the caches.
  const uint64_t start = timer_.Read();
  routine(loops);
  return std::max(timer_.Read() - start - timer_.overhead(), 1.0) / (loops * kSteps);
}

Probe Core::Look() const {
  const double multiply = TicksPerStep(Multiply, chain_loops_);
  // A Zen 5 runs the first bursts after other code 4% slower, which would look like a neighbour.
  DoNothing(2);
  DoNothing(2);
  return {multiply, TicksPerStep(DoNothing, burst_loops_)};
}

bool Core::IsAlone(const Probe& probe) const {
  return probe.no_op / probe.multiply <= alone_ * kAloneTolerance;
}

Probe Core::Await(uint64_t deadline) {
  for (uint64_t since = Nanoseconds(CLOCK_MONOTONIC);;) {
    const Probe probe = Look();
    if (IsAlone(probe)) return probe;
    const uint64_t now = Nanoseconds(CLOCK_MONOTONIC);
    if (now >= deadline) return probe;
    if (now - since > kMoveOnNanoseconds) {
      MoveOn();
      since = Nanoseconds(CLOCK_MONOTONIC);
    }
  }
}

void Core::MoveOn() {
  current_ = (current_ + 1) % cpus_.size();
  if (cpus_.size() > 1) Pin(cpu());
}

// While the core works, since a PMU counts nothing else. A read takes time in the kernel, where a PMU does
// not count, so a try is a long chain less a short one. An interruption spoils a try, so the median counts.
double Core::NanosecondsPerTick(const Counter& counter) const {
  const auto chain = [&](uint64_t loops) {
    const uint64_t start = Nanoseconds(CLOCK_MONOTONIC), first = counter.Read();
    Multiply(loops);
    const double ticks = counter.Read() - first;
    return std::pair<double, double>(Nanoseconds(CLOCK_MONOTONIC) - start, ticks);
  };
  double tries[5];
  for (double& each : tries) {
    const auto [short_nanoseconds, short_ticks] = chain(1);
    const auto [long_nanoseconds, long_ticks] = chain(32 * chain_loops_);
    each = std::max(long_nanoseconds - short_nanoseconds, 1.0) / std::max(long_ticks - short_ticks, 1.0);
  }
  std::sort(std::begin(tries), std::end(tries));
  return tries[std::size(tries) / 2];
}

double Core::TicksPerAddition() const { return TicksPerStep(Add, 3 * chain_loops_); }

}  // namespace pqlab
