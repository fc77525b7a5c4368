// `tls-connect`: opens connections at a steady pace, and times each from its SYN to the reply.
#include <optional>

#include "sockets.h"
#include "verbs.h"

namespace pqlab::tls {
namespace {

constexpr uint64_t kNanosecondsAMillisecond = 1'000'000;

uint64_t Now() { return Nanoseconds(CLOCK_MONOTONIC); }

struct Pace {
  uint64_t count, span;  // It opens no more connections than so many, and none after so long.
  uint64_t interval;     // between two openings, unless `most_open` connections are waiting
  uint64_t most_open;
};

class Load {
 public:
  Load(End& end, const Request& request)
      : end_(end), own_(request.Word("address"), 0), server_(request.Word("peer"), request.Number("port")) {}

  void Run(const Pace& pace) {
    start_ = Now();
    for (uint64_t opened = 0;;) {
      const uint64_t elapsed = Now() - start_, due = opened * pace.interval;
      const bool has_more = opened < pace.count && std::max(elapsed, due) < pace.span;
      if (!has_more && sockets_.size() == 0) return;
      const bool has_room = has_more && sockets_.size() < pace.most_open;
      if (has_room && due <= elapsed) {
        Open();
        ++opened;
        continue;
      }
      for (const int descriptor :
           sockets_.Ready(has_room ? (due - elapsed) / kNanosecondsAMillisecond + 1 : -1)) {
        Answer(*sockets_.Find(descriptor));
      }
    }
  }

  // In nanoseconds, for each connection: its TCP handshake, all of it, and when in the load it ended.
  std::vector<uint64_t> connects, first_bytes, ends;
  uint64_t least_work = kEndless;
  Window window;

 private:
  void Open() {
    const int descriptor = socket(own_.get()->sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0), yes = 1;
    Socket& added = sockets_.Add(Checked(descriptor, "make a socket"), end_);
    setsockopt(descriptor, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &yes, sizeof yes);
    Checked(bind(descriptor, own_.get(), sizeof own_.storage), "bind");
    added.opened = Now();
    if (connect(descriptor, server_.get(), sizeof server_.storage) != 0 && errno != EINPROGRESS) {
      Checked(-1, "connect");
    }
    sockets_.Watch(descriptor);
  }

  void Answer(Socket& socket) {
    if (!socket.connected) {
      socket.connected = Now();
      if (!window.segments) window = socket.window();
    }
    socket.Exchange();
    if (socket.has_peer_left()) throw std::runtime_error("the server refused or dropped a connection");
    if (!socket.party.is_done()) return;
    const uint64_t now = Now();
    socket.party.Prove();
    connects.push_back(socket.connected - socket.opened);
    first_bytes.push_back(now - socket.opened);
    ends.push_back(now - start_);
    least_work = std::min(least_work, socket.work);
    sockets_.Close(socket.descriptor);
  }

  End& end_;
  const Address own_, server_;
  Sockets sockets_;
  uint64_t start_ = 0;
};

// The first request makes the client, and later ones go on with it.
Reply Connect(State&, const Request& request) {
  static std::optional<End> end;
  UseSystemRandomness(true);
  if (!end) end.emplace(request, false);
  Load load(*end, request);
  const uint64_t cpu = Nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
  load.Run({request.Number("count", kEndless), request.Number("span", kEndless), request.Number("interval"),
            request.Number("most_open")});
  return Reply()
      .Number("cpu_nanoseconds", Nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu)
      .Number("least_work", load.least_work)
      .Numbers("connects", load.connects)
      .Numbers("first_bytes", load.first_bytes)
      .Numbers("ends", load.ends)
      .Number("window_segments", load.window.segments)
      .Number("segment_bytes", load.window.segment_bytes);
}

const bool kAddedClient = AddVerbs({{"tls-connect", Connect}});

}  // namespace
}  // namespace pqlab::tls
