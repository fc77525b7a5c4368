// The verbs that have both ends in this process, and one that has the other end behind the controller.
#include <optional>

#include "party.h"
#include "verbs.h"

namespace pqlab::tls {
namespace {

constexpr int kMostTurns = 7;  // of a connection with a HelloRetryRequest
constexpr int kWarmUps = 3;    // The first fills the library's caches, and may fetch a ticket.

// The client and the server take turns, and each turn hands one flight to the other.
class Conversation {
 public:
  Conversation(End& client, End& server) : client_(client), server_(server) {}

  bool is_over() const { return client_.is_done() || turns_ == kMostTurns; }
  bool is_servers_turn() const { return turns_ % 2; }
  Party& speaker() { return is_servers_turn() ? server_ : client_; }

  void HandOver() {
    const Party& from = speaker();
    const bool is_of_handshake = !has_ended_handshake_;
    ++turns_;
    Bytes& received = speaker().pipe.received;
    const size_t before = received.size();
    received.insert(received.end(), from.pipe.sent.begin() + before, from.pipe.sent.end());
    has_ended_handshake_ = client_.has_shaken_hands();
    if (is_of_handshake) {
      flights_.push_back((has_ended_handshake_ ? client_.handshake_bytes() : received.size()) - before);
    }
  }

  void TakeTurn() {
    speaker().Advance();
    HandOver();
  }

  void Finish() {
    while (!is_over()) TakeTurn();
    client_.Prove();
    server_.Prove();
  }

  // The bytes of each, up to the client's Finished. Tickets and data are left out.
  const std::vector<size_t>& flights() const { return flights_; }
  const Bytes& transcript() const { return server_.pipe.sent; }

 private:
  Party client_, server_;
  int turns_ = 0;
  bool has_ended_handshake_ = false;
  std::vector<size_t> flights_;
};

// One side's turns are timed, and the other side's run between them. An input is a seed of randomness.
class Handshakes final : public Work {
 public:
  explicit Handshakes(const Request& request)
      : client_(request, false), server_(request, true), times_server_(request.Word("side") == "server") {
    Stream seeds(request.Number("seed"));
    const uint64_t warm_up_seed = seeds.Next();
    while (seeds_.size() < request.Number("inputs")) seeds_.push_back(seeds.Next());
    Bytes earlier;
    for (int round = 0; round < kWarmUps; ++round) {
      run_nanoseconds_ = 0;
      Start(warm_up_seed);
      do {
        const uint64_t start = Nanoseconds(CLOCK_THREAD_CPUTIME_ID);
        Run();
        run_nanoseconds_ += Nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;
      } while (GoOn());
      conversation_->Finish();
      repeatable_ = conversation_->transcript() == earlier;
      earlier = conversation_->transcript();
    }
  }

  size_t size() const override { return seeds_.size(); }
  bool repeatable() const override { return repeatable_; }
  double run_nanoseconds() const override { return run_nanoseconds_; }

  void Begin(size_t index) override { Start(seeds_[index]); }
  void Load(size_t) override {}

  bool Run() override {
    conversation_->speaker().Advance();
    return true;
  }

  bool GoOn() override {
    const bool is_done = conversation_->speaker().is_done();
    conversation_->HandOver();
    if (is_done || conversation_->is_over()) return false;
    conversation_->TakeTurn();
    return !conversation_->is_over();
  }

  void Check(size_t, bool) override { conversation_->Finish(); }

 private:
  void Start(uint64_t seed) {
    SeedTape(seed);
    conversation_.emplace(client_, server_);
    if (times_server_) conversation_->TakeTurn();
  }

  End client_, server_;
  const bool times_server_;
  std::vector<uint64_t> seeds_;
  std::optional<Conversation> conversation_;
  double run_nanoseconds_ = 0;
  bool repeatable_ = false;
};

// Whole connections, untimed. The first is not reported, since it cannot be a resumed one.
Reply Shake(State&, const Request& request) try {
  UseSystemRandomness(true);
  End client(request, false), server(request, true);
  Conversation(client, server).Finish();
  std::vector<std::vector<size_t>> flights;
  while (flights.size() < request.Number("count")) {
    Conversation conversation(client, server);
    conversation.Finish();
    flights.push_back(conversation.flights());
  }
  return Reply().List("handshakes", flights,
                      [](const auto& own) { return Reply().Numbers("flights", own).str(); });
} catch (const Unsupported& error) {
  return Reply().Text("unsupported", error.what());
}

// The reply has what that of `prepare` has. Every connection is proven, so the fingerprint says nothing.
Reply PrepareHandshakes(State& state, const Request& request) {
  UseSystemRandomness(false);
  state.made_stopwatch.reset();
  state.prepared_work = std::make_unique<Handshakes>(request);
  return Reply()
      .Text("fingerprint", "")
      .Number("keygen_nanoseconds", 0)
      .Number("run_nanoseconds", state.prepared_work->run_nanoseconds());
}

Reply CountHandshakes(State&, const Request& request) {
  UseSystemRandomness(false);
  Handshakes handshakes(request);
  std::vector<size_t> turns(handshakes.size());
  for (size_t index = 0; index < handshakes.size(); ++index) {
    handshakes.Begin(index);
    do {
      pqlab_count_begin();
      handshakes.Run();
      pqlab_count_end();
      ++turns[index];
    } while (handshakes.GoOn());
    handshakes.Check(index, true);
  }
  return Reply().Numbers("turns", turns);
}

// One turn of one end, whose peer is another executable. With `side`, the request makes that end.
Reply Turn(State&, const Request& request) {
  static std::optional<End> end;
  static std::optional<Party> party;
  UseSystemRandomness(true);
  if (request.Has("side")) {
    party.reset();
    end.emplace(request, request.Word("side") == "server");
    return Reply();
  }
  if (!end) throw std::runtime_error("tls-turn needs side at first");
  if (!party || party->is_done()) party.emplace(*end);
  Pipe& pipe = party->pipe;
  const Bytes flight = request.Hex("flight");
  pipe.received.insert(pipe.received.end(), flight.begin(), flight.end());
  const size_t before = pipe.sent.size();
  party->Advance();
  if (party->is_done()) party->Prove();
  return Reply()
      .Hex("flight", Bytes(pipe.sent.begin() + before, pipe.sent.end()))
      .Flag("done", party->is_done());
}

const bool kAddedInMemory = AddVerbs({{"tls-shake", Shake},
                                      {"tls-prepare", PrepareHandshakes},
                                      {"tls-count", CountHandshakes},
                                      {"tls-turn", Turn}});

}  // namespace
}  // namespace pqlab::tls
