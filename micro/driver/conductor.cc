// `conduct`: launches two executables on one core, and has them time the same inputs in alternating slices.
// It runs on the target, so a slow connection to the controller adds nothing between slices.
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "verbs.h"

namespace pqlab {
namespace {

struct WrongSide {
  std::string name, reply;
};

class Side {
 public:
  Side(std::string name, std::string path) : name_(std::move(name)) {
    int requests[2], replies[2];
    if (pipe2(requests, O_CLOEXEC) != 0 || pipe2(replies, O_CLOEXEC) != 0) Fail(std::strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, requests[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, replies[1], STDOUT_FILENO);
    // One name for both sides: the length of a path would shift one side's stack against the other's.
    char program[] = "pqlab-side";
    char* arguments[] = {program, nullptr};
    const int error = posix_spawn(&pid_, path.c_str(), &actions, nullptr, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(requests[0]);
    close(replies[1]);
    requests_.reset(fdopen(requests[1], "w"));
    replies_.reset(fdopen(replies[0], "r"));
    if (error != 0) Fail("cannot launch " + path + ": " + std::strerror(error));
  }
  Side(const Side&) = delete;

  ~Side() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  std::string Ask(const std::string& request) {
    std::fprintf(requests_.get(), "%s\n", request.c_str());
    std::fflush(requests_.get());
    std::string reply;
    if (!ReadLine(replies_.get(), reply)) Fail("it crashed");
    if (reply.find("\"wrong_answer\"") != std::string::npos) throw WrongSide{name_, reply};
    if (reply.rfind("{\"error\"", 0) == 0) Fail(reply);
    return reply;
  }

  void MoveTo(int cpu) const { Pin(cpu, pid_); }

  std::vector<std::string> slices;

 private:
  struct Closer {
    void operator()(FILE* file) const { std::fclose(file); }
  };

  [[noreturn]] void Fail(const std::string& cause) const {
    throw std::runtime_error(name_ + " build: " + cause);
  }

  const std::string name_;
  pid_t pid_;
  std::unique_ptr<FILE, Closer> requests_, replies_;
};

// Both sides first get the requests `setup`, `witness` and `prepare`. The witness's reply goes back to the
// controller, which holds it to that of the executable that it checked.
Reply Alternate(Core& core, const Request& request) {
  const size_t inputs = Request(request.HexText("prepare")).Number("inputs");
  const size_t slice = std::max<size_t>(request.Number("slice"), 1);
  Stream coins(request.Number("seed"));
  Reply reply;

  // Which side starts first is a toss too, as the first gets other physical pages than the second.
  std::optional<Side> sides[2];
  const char* const names[] = {"base", "new"};
  const int first_launched = coins.Next() & 1;
  for (const int side : {first_launched, 1 - first_launched}) {
    sides[side].emplace(names[side], request.HexText(names[side]));
    sides[side]->Ask(request.HexText("setup") + " cpu=" + std::to_string(core.cpu()));
    reply.Json(std::string(names[side]) + "_witness", sides[side]->Ask(request.HexText("witness")));
    sides[side]->Ask(request.HexText("prepare"));
  }

  const uint64_t deadline = Nanoseconds(CLOCK_MONOTONIC) + request.Number("patience", 0) * 1000;
  for (size_t pass = 0; pass < request.Number("passes"); ++pass) {
    for (size_t first = 0; first < inputs; first += slice) {
      const std::string ask = "slice first=" + std::to_string(first) +
                              " count=" + std::to_string(std::min(slice, inputs - first));
      const int cpu = core.cpu();  // The sides do not wait, so that their two slices stay close together.
      if (core.is_probed()) core.Await(deadline);
      if (core.cpu() != cpu) {
        for (const auto& side : sides) side->MoveTo(core.cpu());
      }
      const int leader = coins.Next() & 1;
      for (const int side : {leader, 1 - leader}) sides[side]->slices.push_back(sides[side]->Ask(ask));
    }
  }
  for (const int side : {0, 1}) {
    reply.List(names[side], sides[side]->slices, [](const std::string& json) { return json; });
  }
  return reply;
}

}  // namespace

Reply Conduct(State& state, const Request& request) {
  try {
    return Alternate(state.core(), request);
  } catch (const WrongSide& wrong) {
    return Reply().Text("wrong_side", wrong.name).Json("its_reply", wrong.reply);
  }
}

}  // namespace pqlab
