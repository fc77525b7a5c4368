// `time`: the timed loop, under Google Benchmark.
#include <benchmark/benchmark.h>

#include <numeric>
#include <sstream>

#include "passes.h"
#include "verbs.h"

namespace pqlab {
namespace {

// Runs one benchmark, and returns Google Benchmark's JSON.
template <typename Function>
std::string RunBenchmark(const std::string& name, Function function) {
  char program[] = "pqlab";
  char* arguments[] = {program, nullptr};
  int argument_count = 1;
  benchmark::Initialize(&argument_count, arguments);
  benchmark::ClearRegisteredBenchmarks();
  benchmark::RegisterBenchmark(name, function)->Iterations(1)->UseManualTime();
  std::ostringstream json;
  benchmark::JSONReporter reporter;
  reporter.SetOutputStream(&json);
  // It reports success when a filter, which may come from the environment, matches nothing.
  if (benchmark::RunSpecifiedBenchmarks(&reporter, "all") != 1) throw std::runtime_error("no benchmark ran");
  return json.str();
}

}  // namespace

// The one iteration is all the passes, and its manual time is the mean time of one operation.
Reply Time(State& state, const Request& request) {
  const Work& workload = state.work();
  const Counter& counter = state.counter();
  Stopwatch& stopwatch = state.stopwatch();
  const Core& core = state.core();
  const double nanoseconds_per_timer_tick = core.NanosecondsPerTick(core.timer());
  std::vector<double> ticks, shared;
  double nanoseconds_per_tick = core.NanosecondsPerTick(counter), nanoseconds_per_cycle = 0;
  std::exception_ptr failure;

  const auto measure = [&] {
    stopwatch.SetPatience(request.Number("patience", 0));
    for (const Timing& timing : TimeInPasses(stopwatch, workload.size(), request.Number("passes"))) {
      ticks.push_back(timing.ticks);
      shared.push_back(timing.shared);
      nanoseconds_per_cycle += timing.cycle * nanoseconds_per_timer_tick / workload.size();
    }
    if (counter.gives_core_cycles() && core.is_probed()) nanoseconds_per_tick = nanoseconds_per_cycle;
    return std::accumulate(ticks.begin(), ticks.end(), 0.0) / ticks.size();
  };
  const auto body = [&](benchmark::State& benchmark) {
    try {
      for (auto _ : benchmark) {
        const double mean = measure();
        benchmark.SetIterationTime(mean * nanoseconds_per_tick / 1e9);
        benchmark.counters[counter.name() + "_ticks"] = mean;
      }
    } catch (const std::exception& error) {
      failure = std::current_exception();  // Google Benchmark would carry on, and report success.
      benchmark.SkipWithError(error.what());
    }
  };
  const std::string json = RunBenchmark(request.Word("name"), body);
  if (failure) std::rethrow_exception(failure);

  return Reply()
      .Numbers("ticks", ticks)
      .Numbers("shared", shared)
      .Number("nanoseconds_per_tick", nanoseconds_per_tick)
      .Number("nanoseconds_per_cycle", nanoseconds_per_cycle)
      .Flag("repeatable", workload.repeatable())
      .Text("benchmark", json);
}

}  // namespace pqlab
