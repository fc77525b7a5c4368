// The verbs that make a workload ready, and that run it a slice at a time or between count markers.
#include <functional>

#include "pages.h"
#include "verbs.h"

extern "C" __attribute__((noinline)) void pqlab_count_begin() { asm volatile("nop" ::: "memory"); }
extern "C" __attribute__((noinline)) void pqlab_count_end() { asm volatile("nop; nop" ::: "memory"); }

namespace pqlab {
namespace {

constexpr size_t kSurveyProbes = 1024, kSurveyProbesOnACore = 64;

class OneOperation final : public Work {
 public:
  explicit OneOperation(Workload& workload) : workload_(workload) {}

  size_t size() const override { return workload_.size(); }
  bool repeatable() const override { return workload_.repeatable(); }
  double run_nanoseconds() const override { return workload_.run_nanoseconds(); }
  void Load(size_t index) override { workload_.Load(index); }
  bool Run() override { return workload_.Run(); }
  int Cross() override { return workload_.Cross(); }
  void Check(size_t index, bool succeeded) override { workload_.Check(index, succeeded); }

 private:
  Workload& workload_;
};

// Tells whether two executables of one toolchain gave the same answers.
size_t Fingerprint(std::initializer_list<const Bytes*> answers) {
  std::string all;
  for (const Bytes* answer : answers) all.append(answer->begin(), answer->end());
  return std::hash<std::string>()(all);
}

}  // namespace

Reply Setup(State& state, const Request& request) {
  state.made_stopwatch.reset();
  if (!state.opened_counter) MoveCodeToNewPages();
  // The kernel moves the heap by whole pages only. This moves every later buffer within its page.
  state.heap_shift.resize(request.Number("shift", 0));
  const int cpu = Pin(request.Has("cpu") ? int(request.Number("cpu")) : -1);
  const Counter& counter =
      state.opened_counter.emplace(request.Has("counter") ? request.Word("counter") : "auto");
  state.probed_core.emplace(cpu, request);
  return Reply()
      .Number("cpu", cpu)
      .Text("counter", counter.name())
      .Number("overhead", counter.overhead())
      .Text("pmu", counter.pmu())
      .Text("why_no_pmu", counter.why_no_pmu());
}

// Probes spread over some time and over the cores, from which the controller learns what "alone" looks like.
Reply Survey(State& state, const Request& request) {
  Core& core = state.core();
  const uint64_t start = Nanoseconds(CLOCK_MONOTONIC), span = request.Number("milliseconds") * 1'000'000;
  std::vector<double> no_ops, latencies;
  for (size_t number = 1; number <= kSurveyProbes; ++number) {
    while (Nanoseconds(CLOCK_MONOTONIC) < start + span * number / kSurveyProbes) {
    }
    const Probe probe = core.Look();
    no_ops.push_back(probe.no_op / probe.multiply);
    latencies.push_back(probe.multiply / core.TicksPerAddition());
    if (number % kSurveyProbesOnACore == 0) core.MoveOn();
  }
  return Reply().Numbers("no_ops", no_ops).Numbers("latencies", latencies);
}

Reply Prepare(State& state, const Request& request) {
  state.made_stopwatch.reset();
  state.prepared_work.reset();
  Workload& workload = state.prepared_workload.emplace(state.algorithm(request), request);
  state.prepared_work = std::make_unique<OneOperation>(workload);
  double signature_bytes = 0;
  for (size_t index = 0; index < workload.size(); ++index) {
    signature_bytes += workload.input(index).signature.size();
  }
  const Io& first = workload.input(0);
  return Reply()
      .Text("fingerprint",
            std::to_string(Fingerprint({&workload.key(0).public_key, &first.public_key, &first.ciphertext,
                                        &first.shared_secret, &first.signature})))
      .Flag("draws_randomness", workload.draws_randomness())
      .Number("keygen_nanoseconds", workload.keygen_nanoseconds())
      .Number("run_nanoseconds", workload.run_nanoseconds())
      .Number("public_key_size", workload.key(0).public_key.size())
      .Number("secret_key_size", workload.key(0).secret_key.size())
      .Number("ciphertext_size", workload.input(0).ciphertext.size())
      .Number("signature_size", signature_bytes / workload.size());
}

Reply Slice(State& state, const Request& request) {
  const Work& workload = state.work();
  const size_t first = request.Number("first"), count = request.Number("count");
  if (first >= workload.size() || count > workload.size() - first) throw std::runtime_error("no such inputs");
  Stopwatch& stopwatch = state.stopwatch();
  // The other side has just had the caches. A slice of one long operation hardly notices.
  if (count > 1) stopwatch.Time(first + count - 1);
  std::vector<double> ticks(count);
  for (size_t i = 0; i < count; ++i) ticks[i] = stopwatch.Time(first + i).ticks;
  return Reply().Numbers("ticks", ticks);
}

// It makes its own workload. The reply to `prepare` has times in it, and their lengths would move the heap.
Reply Count(State& state, const Request& request) {
  Workload workload(state.algorithm(request), request);
  for (size_t index = 0; index < workload.size(); ++index) {
    workload.Load(index);
    pqlab_count_begin();
    const bool succeeded = workload.Run();
    pqlab_count_end();
    workload.Check(index, succeeded);
  }
  return Reply()
      .Number("operations", workload.size())
      .Flag("draws_randomness", workload.draws_randomness())
      .Flag("repeatable", workload.repeatable());
}

}  // namespace pqlab
