// The protocol's verbs, and the state that they share.
#pragma once

#include <map>
#include <optional>

#include "algorithm.h"
#include "core.h"
#include "counter.h"
#include "protocol.h"
#include "stopwatch.h"
#include "workload.h"

namespace pqlab {

class State {
 public:
  Algorithm& algorithm(const Request& request);
  Counter& counter();  // after `setup`
  Core& core();
  Workload& workload();    // after `prepare`
  Work& work();            // that workload, or what another verb has prepared since
  Stopwatch& stopwatch();  // after both

  const Library library = OpenLibrary();
  Bytes heap_shift;
  std::optional<Counter> opened_counter;
  std::optional<Core> probed_core;
  std::optional<Workload> prepared_workload;
  std::unique_ptr<Work> prepared_work;
  std::optional<Stopwatch> made_stopwatch;
};

using Verbs = std::map<std::string, Reply (*)(State&, const Request&)>;

// For code that only some executables link, to call as it initialises a constant. It returns true.
bool AddVerbs(const Verbs& verbs);

Reply Describe(State& state, const Request& request);  // main.cc
Reply Case(State& state, const Request& request);      // cases.cc
Reply Setup(State& state, const Request& request);     // timing.cc
Reply Survey(State& state, const Request& request);
Reply Prepare(State& state, const Request& request);
Reply Slice(State& state, const Request& request);
Reply Count(State& state, const Request& request);
Reply Memory(State& state, const Request& request);   // memory.cc
Reply Conduct(State& state, const Request& request);  // conductor.cc
Reply Leak(State& state, const Request& request);     // leak.cc
Reply Power(State& state, const Request& request);    // power.cc
Reply Sample(State& state, const Request& request);   // sampling.cc

Io InputsOf(const Request& request);  // cases.cc

// google_benchmark.cc. It has a plain name so that a link can leave it out, and two thirds of the executable
// with it.
Reply Time(State& state, const Request& request) asm("pqlab_time");

}  // namespace pqlab

// An emulator's plugin finds these two by name, and counts the instructions between them.
extern "C" void pqlab_count_begin();
extern "C" void pqlab_count_end();
