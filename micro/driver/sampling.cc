// `sample`: where the program counter is while an operation runs. A timer interrupts this thread, so it needs
// neither a PMU nor root.
#include <link.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "verbs.h"

namespace pqlab {
namespace {

constexpr uint64_t kMostSamples = 1 << 20;
constexpr uint64_t kMostStretch = 1024;
constexpr size_t kHandlerStackBytes = 256 << 10;  // The kernel saves every vector register on it.
constexpr size_t kCodeBytes = 32;

uintptr_t ProgramCounter(const ucontext_t& context) {
#if defined(__x86_64__)
  return context.uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
  return context.uc_mcontext.pc;
#elif defined(__riscv)
  return context.uc_mcontext.__gregs[REG_PC];
#else
  return 0;
#endif
}

// Go needs every handler to run on a signal stack. It brings its own or takes ours over, so ours is never
// freed.
void ProvideSignalStack() {
  stack_t stack;
  if (sigaltstack(nullptr, &stack) == 0 && !(stack.ss_flags & SS_DISABLE)) return;
  stack = {new char[kHandlerStackBytes], 0, kHandlerStackBytes};
  sigaltstack(&stack, nullptr);
}

// Only one may exist at a time.
class Sampler {
 public:
  Sampler(size_t wanted, uint64_t nanoseconds, uint64_t seed)
      : addresses_(4 * wanted), nanoseconds_(nanoseconds), luck_(seed) {
    // By system call, as older C libraries keep these in librt. A clock of CPU time would tick too seldom.
    sigevent event = {};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGPROF;
    event._sigev_un._tid = syscall(SYS_gettid);
    if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer_) != 0) {
      throw std::runtime_error(std::string("the kernel gives no timer: ") + std::strerror(errno));
    }
    ProvideSignalStack();
    only_ = this;
    struct sigaction action = {};
    action.sa_sigaction = Interrupt;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    sigfillset(&action.sa_mask);
    sigaction(SIGPROF, &action, nullptr);
    sigset_t ours;
    sigemptyset(&ours);
    sigaddset(&ours, SIGPROF);
    pthread_sigmask(SIG_UNBLOCK, &ours, nullptr);
    Arm();
  }
  Sampler(const Sampler&) = delete;

  ~Sampler() {
    signal(SIGPROF, SIG_IGN);  // That also discards one that is on its way.
    syscall(SYS_timer_delete, timer_);
  }

  // Only what `operation` does is sampled, and not the loading and checking around it.
  template <typename Run>
  bool During(Run operation) {
    recording_ = true;
    const bool succeeded = operation();
    recording_ = false;
    return succeeded;
  }

  size_t size() const { return size_; }

  std::map<uintptr_t, size_t> Counts() const {
    std::map<uintptr_t, size_t> counts;
    for (size_t i = 0; i < size_; ++i) ++counts[addresses_[i]];
    return counts;
  }

 private:
  static void Interrupt(int, siginfo_t*, void* context) {
    const int error = errno;
    only_->Take(ProgramCounter(*static_cast<ucontext_t*>(context)));
    errno = error;
  }

  void Take(uintptr_t address) {
    if (recording_) addresses_[size_++] = address;
    if (size_ == addresses_.size()) Thin();
    // Where a signal takes longer than the wait for the next, the operation would never move on.
    stretch_ = address == last_ ? std::min(2 * stretch_, kMostStretch) : std::max<uint64_t>(stretch_ / 2, 1);
    last_ = address;
    Arm();
  }

  // A long operation is sampled evenly to its end: half of the samples go, and the rest come half as often.
  void Thin() {
    size_ = size_ / 2;
    for (size_t i = 0; i < size_; ++i) addresses_[i] = addresses_[2 * i];
    nanoseconds_ *= 2;
  }

  // Each wait is drawn anew. A fixed one could fall into step with the operation, and see only a part of it.
  void Arm() {
    const uint64_t mean = nanoseconds_ * stretch_, wait = mean / 2 + luck_.Next() % mean;
    const itimerspec once = {{0, 0}, {time_t(wait / 1'000'000'000), long(wait % 1'000'000'000)}};
    syscall(SYS_timer_settime, timer_, 0, &once, nullptr);
  }

  static inline Sampler* only_ = nullptr;
  std::vector<uintptr_t> addresses_;
  std::atomic<size_t> size_ = 0;
  std::atomic<bool> recording_ = false;
  uint64_t nanoseconds_, stretch_ = 1;
  uintptr_t last_ = 0;
  Stream luck_;
  int timer_ = 0;
};

struct Sampled {
  std::map<uintptr_t, size_t> counts;
  size_t operations = 0;
};

// `once` gets the sampler and the run's number, and returns whether the operation succeeded.
template <typename Once>
std::optional<Sampled> Repeat(const Request& request, Once once) {
  const uint64_t wanted = request.Number("samples"), interval = request.Number("microseconds", 40);
  if (wanted == 0 || wanted > kMostSamples) throw std::runtime_error("samples is out of range");
  if (interval == 0 || interval > 1'000'000) throw std::runtime_error("microseconds is out of range");
  // In CPU time, so that a busy machine gives no fewer samples.
  const uint64_t limit = request.Number("milliseconds", 1000) * 1'000'000;
  const uint64_t start = Nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  Sampler sampler(wanted, interval * 1000, request.Number("seed", 0));
  size_t operations = 0;
  do {
    if (!once(sampler, operations++)) return std::nullopt;
  } while (sampler.size() < wanted && Nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start < limit);
  return Sampled{sampler.Counts(), operations};
}

struct Located {
  std::map<uintptr_t, size_t> left;
  std::vector<std::string> files;
};

// Moves the samples that lie in one loaded file out of `left`. The executable's own path is empty.
int Locate(dl_phdr_info* file, size_t, void* data) {
  Located& located = *static_cast<Located*>(data);
  std::vector<std::string> places;
  for (const ElfW(Phdr)* segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum; ++segment) {
    if (segment->p_type != PT_LOAD) continue;
    const uintptr_t start = file->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
    for (auto at = located.left.lower_bound(start); at != located.left.end() && at->first < end;) {
      const auto* code = reinterpret_cast<const uint8_t*>(at->first);
      const size_t readable = segment->p_flags & PF_R ? std::min<size_t>(kCodeBytes, end - at->first) : 0;
      places.push_back(Reply()
                           .Number("address", at->first - file->dlpi_addr)
                           .Number("samples", at->second)
                           .Hex("code", Bytes(code, code + readable))
                           .str());
      at = located.left.erase(at);
    }
  }
  if (places.empty()) return 0;
  const auto as_it_is = [](const std::string& json) { return json; };
  const std::string path = file->dlpi_name ? file->dlpi_name : "";
  located.files.push_back(
      Reply().Hex("path", {path.begin(), path.end()}).List("places", places, as_it_is).str());
  return 0;
}

std::optional<Sampled> SampleCase(State& state, const Request& request) {
  Algorithm& algorithm = state.algorithm(request);
  const Operation operation = request.operation();
  const Io given = InputsOf(request);
  return Repeat(request, [&](Sampler& sampler, size_t number) {
    Io io = given;
    SeedTape(request.Number("seed", 0) + number);
    return sampler.During([&] { return algorithm.Run(operation, io); });
  });
}

std::optional<Sampled> SampleWorkload(Workload& workload, const Request& request) {
  return Repeat(request, [&](Sampler& sampler, size_t number) {
    const size_t index = number % workload.size();
    workload.Load(index);
    workload.Check(index, sampler.During([&] { return workload.Run(); }));
    return true;
  });
}

}  // namespace

Reply Sample(State& state, const Request& request) {
  std::optional<Sampled> sampled;
  try {
    sampled =
        request.Has("algorithm") ? SampleCase(state, request) : SampleWorkload(state.workload(), request);
  } catch (const Unsupported& error) {
    return Reply().Text("status", "unsupported").Text("reason", error.what());
  }
  if (!sampled) return Reply().Text("status", "rejected");
  Located located{std::move(sampled->counts), {}};
  dl_iterate_phdr(Locate, &located);
  size_t elsewhere = 0;
  for (const auto& [address, samples] : located.left) elsewhere += samples;
  return Reply()
      .Text("status", "ok")
      .Number("operations", sampled->operations)
      .Number("elsewhere", elsewhere)
      .List("files", located.files, [](const std::string& json) { return json; });
}

}  // namespace pqlab
