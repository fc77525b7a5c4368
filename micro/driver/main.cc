// Serves the protocol on standard input and output, until the input ends.
#include <signal.h>
#include <unistd.h>

#include <map>

#include "verbs.h"

namespace pqlab {

Algorithm& State::algorithm(const Request& request) {
  for (const auto& algorithm : library.algorithms) {
    if (algorithm->name == request.Word("algorithm")) return *algorithm;
  }
  throw std::runtime_error("this build has no " + request.Word("algorithm"));
}

Counter& State::counter() {
  if (!opened_counter) throw std::runtime_error("send setup first");
  return *opened_counter;
}

Core& State::core() {
  if (!probed_core) throw std::runtime_error("send setup first");
  return *probed_core;
}

Workload& State::workload() {
  if (!prepared_workload) throw std::runtime_error("send prepare first");
  return *prepared_workload;
}

Work& State::work() {
  if (!prepared_work) throw std::runtime_error("send prepare first");
  return *prepared_work;
}

Stopwatch& State::stopwatch() {
  if (counter().is_calibrated() && !core().is_probed()) {
    throw std::runtime_error("the counter calibrated needs latency and alone in setup");
  }
  if (!made_stopwatch) made_stopwatch.emplace(counter(), core(), work());
  return *made_stopwatch;
}

Reply Describe(State& state, const Request&) {
  const auto describe = [](const std::unique_ptr<Algorithm>& algorithm) {
    const Kind kind = algorithm->kind;
    return Reply()
        .Text("name", algorithm->name)
        .Text("kind", kind == Kind::kKem         ? "kem"
                      : kind == Kind::kSignature ? "signature"
                                                 : "aead")
        .List("features", algorithm->features, Reply::Quote)
        .str();
  };
  return Reply()
      .Number("protocol", kProtocolVersion)
      .Text("version", state.library.version)
      .List("algorithms", state.library.algorithms, describe);
}

namespace {

Verbs& KnownVerbs() {
  static Verbs verbs = {{"describe", Describe}, {"case", Case},   {"setup", Setup}, {"prepare", Prepare},
                        {"time", Time},         {"slice", Slice}, {"count", Count}, {"memory", Memory},
                        {"conduct", Conduct},   {"leak", Leak},   {"power", Power}, {"survey", Survey},
                        {"sample", Sample}};
  return verbs;
}

Reply Answer(State& state, const std::string& line) {
  try {
    const Request request(line);
    const auto verb = KnownVerbs().find(request.verb());
    if (verb == KnownVerbs().end()) throw std::runtime_error("no verb " + request.verb());
    return verb->second(state, request);
  } catch (const WrongAnswer& error) {
    return Reply().Text("error", error.what()).Flag("wrong_answer", true);
  } catch (const std::exception& error) {
    return Reply().Text("error", error.what());
  }
}

}  // namespace

bool AddVerbs(const Verbs& verbs) {
  KnownVerbs().insert(verbs.begin(), verbs.end());
  return true;
}

}  // namespace pqlab

int main() {
  // Whatever the library prints goes to standard error, and so cannot be taken for a reply.
  FILE* replies = fdopen(dup(STDOUT_FILENO), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  signal(SIGPIPE, SIG_IGN);
  try {
    pqlab::State state;
    for (std::string line; pqlab::ReadLine(stdin, line);) {
      std::fprintf(replies, "%s\n", pqlab::Answer(state, line).str().c_str());
      if (std::fflush(replies) != 0) return 1;
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
