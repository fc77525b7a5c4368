#include "stopwatch.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

namespace pqlab {
namespace {

// Where a core is shared, its quiet spells mostly last from half a millisecond to a few.
constexpr double kLongRunNanoseconds = 1'000'000;
constexpr uint64_t kStretchNanoseconds = 250'000;
constexpr double kClockTolerance = 1.025;  // Chains that differ by more were disturbed, or the clock moved.
constexpr double kOftenDescheduledNanoseconds = 100'000;
constexpr double kDescheduledNanoseconds = 20'000;  // The two clocks' own noise is less.
constexpr int kCrossings = 32;

Stopwatch* current_stopwatch = nullptr;

}  // namespace

Stopwatch::Stopwatch(const Counter& counter, Core& core, Work& work)
    : counter_(counter), core_(core), work_(work) {
  if (core.is_probed() && work.run_nanoseconds() > kLongRunNanoseconds) MakeTimer();
}

Stopwatch::~Stopwatch() {
  if (timer_) timer_delete(*timer_);
}

void Stopwatch::SetPatience(uint64_t microseconds) {
  deadline_ = Nanoseconds(CLOCK_MONOTONIC) + microseconds * 1000;
}

double Stopwatch::resolution() const {
  return counter_.is_calibrated() ? counter_.step() / timing_.cycle : counter_.step();
}

void Stopwatch::MakeTimer() {
  current_stopwatch = this;
  struct sigaction action{};
  action.sa_handler = OnSignal;
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGRTMAX;
  event._sigev_un._tid = syscall(SYS_gettid);
  timer_t timer;
  if (sigaction(SIGRTMAX, &action, nullptr) != 0 || timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) {
    throw std::runtime_error(std::string("cannot make a timer: ") + std::strerror(errno));
  }
  timer_ = timer;
}

// Reads the counter without a pause until a signal comes. What is missing between two reads, less the
// handler's own time, is the signal's cost. A shared core doubles it, so a low try counts.
void Stopwatch::MeasureSignal() {
  signal_ticks_ = 0;
  double costs[9];
  for (double& cost : costs) {
    before_ = core_.Await(deadline_);
    last_end_ = 0;
    BeginStretch();
    uint64_t before = start_, now = before;
    for (; last_end_ == 0; now = counter_.Read()) before = now;
    running_ = false;
    if (now < last_end_) before = std::exchange(now, counter_.Read());
    cost = double(now - before) - double(start_ - last_end_) - counter_.overhead();
  }
  SetTimer(0);
  // A signal that comes between the loop's test and its read is not bracketed, and gives no cost.
  const auto valid = std::partition(std::begin(costs), std::end(costs), [](double cost) { return cost > 0; });
  std::sort(std::begin(costs), valid);
  if (valid - costs > 1) signal_ticks_ = costs[1];
}

// A program in the library's own language would not pay for our call into it. Other work only adds to the
// cost of that call, so the lowest try so far counts.
void Stopwatch::MeasureCrossing() {
  const int in_a_run = work_.Cross();
  if (in_a_run == 0) return;
  const uint64_t start = counter_.Read();
  for (int i = 0; i < kCrossings; ++i) work_.Cross();
  const double ticks = (double(counter_.Read() - start) - counter_.overhead()) / kCrossings * in_a_run;
  crossing_ticks_ = std::min(crossing_ticks_.value_or(ticks), ticks);
}

void Stopwatch::SetTimer(uint64_t nanoseconds) {
  itimerspec when{};
  when.it_value.tv_nsec = nanoseconds;
  if (timer_) timer_settime(*timer_, 0, &when, nullptr);
}

void Stopwatch::OnSignal(int) {
  Stopwatch& self = *current_stopwatch;
  const int saved_errno = errno;
  if (self.running_) {
    self.last_end_ = self.counter_.Read();
    self.EndStretch(self.last_end_, true);
    if (!self.was_alone_) self.before_ = self.core_.Await(self.deadline_);
    self.BeginStretch();
  } else {
    self.SetTimer(kStretchNanoseconds);  // It came before the stretch began, or the timer is being stopped.
  }
  errno = saved_errno;
}

Timing Stopwatch::Time(size_t index) {
  // Another try strips an interruption only from a short run that can be repeated.
  watches_scheduler_ = counter_.counts_while_descheduled() &&
                       (work_.run_nanoseconds() > kOftenDescheduledNanoseconds || !work_.repeatable());
  if (timer_ && !signal_ticks_) MeasureSignal();
  timing_ = {};
  work_.Begin(index);
  bool succeeded;
  do {
    if (core_.is_probed()) before_ = core_.Await(deadline_);
    MeasureCrossing();
    work_.Load(index);  // After the wait, which may have ended on another core.
    BeginStretch();
    succeeded = work_.Run();
    running_ = false;
    EndStretch(counter_.Read(), false);
    SetTimer(0);
  } while (succeeded && work_.GoOn());
  work_.Check(index, succeeded);
  return timing_;
}

void Stopwatch::BeginStretch() {
  if (watches_scheduler_) cpu_start_ = Nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  SetTimer(kStretchNanoseconds);
  if (watches_scheduler_) wall_start_ = Nanoseconds(CLOCK_MONOTONIC);
  start_ = counter_.Read();
  running_ = true;
}

void Stopwatch::EndStretch(uint64_t end, bool by_signal) {
  double ticks = double(end - start_) - counter_.overhead();
  bool was_descheduled = false;
  if (watches_scheduler_) {
    const double wall = Nanoseconds(CLOCK_MONOTONIC) - wall_start_;
    double ran = Nanoseconds(CLOCK_THREAD_CPUTIME_ID) - cpu_start_;
    // A signal that came late was held up by the hypervisor, whose time the thread's clock counts.
    if (by_signal && wall > kStretchNanoseconds + 2 * kDescheduledNanoseconds) {
      ran = std::min<double>(ran, kStretchNanoseconds);
    }
    was_descheduled = wall - ran > kDescheduledNanoseconds;
    if (was_descheduled) ticks *= ran / wall;
  }
  if (by_signal) ticks = std::max(ticks - *signal_ticks_, 0.0);
  if (!by_signal && crossing_ticks_) ticks = std::max(ticks - *crossing_ticks_, 0.0);
  if (core_.is_probed()) {
    const Probe after = core_.Look();
    const auto [quicker, slower] = std::minmax(before_.multiply, after.multiply);
    const bool clock_held = slower < quicker * kClockTolerance;
    timing_.cycle = core_.TicksPerCycle(clock_held ? (quicker + slower) / 2 : quicker);
    if (counter_.is_calibrated()) ticks /= timing_.cycle;
    was_alone_ = clock_held && core_.IsAlone(after);
    const bool ended_alone = was_alone_ && !was_descheduled;
    timing_.shared += ticks * (!core_.IsAlone(before_) + !ended_alone) / 2;
    before_ = after;
  }
  timing_.ticks += ticks;
}

}  // namespace pqlab
