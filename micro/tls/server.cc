// `tls-listen` starts a server on a thread of its own, and `tls-served` asks what it has done.
#include <mutex>
#include <thread>

#include "sockets.h"
#include "verbs.h"

namespace pqlab::tls {
namespace {

// It lasts as long as the process.
class Server {
 public:
  explicit Server(const Request& request)
      : end_(request, true),
        address_(request.Word("address"), 0),
        client_(Address(request.Word("peer"), 0).host()),
        listener_(
            Checked(socket(address_.get()->sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0), "make a socket")) {
    Checked(bind(listener_, address_.get(), sizeof address_.storage), "bind");
    Checked(listen(listener_, SOMAXCONN), "listen");
    sockets_.Watch(listener_);
    std::thread(&Server::Serve, this).detach();
  }

  uint16_t port() const { return Address(listener_, getsockname).port(); }

  // Since it was last asked.
  Reply Report() {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    const uint64_t cpu = Nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    return Reply()
        .Number("least_work", std::exchange(least_work_, kEndless))
        .Number("cpu_nanoseconds", cpu - std::exchange(cpu_, cpu))
        .Number("window_segments", window_.segments)
        .Number("segment_bytes", window_.segment_bytes);
  }

 private:
  void Serve() {
    for (;;) {
      const std::vector<int> ready = sockets_.Ready(-1);
      for (const int descriptor : ready) {
        try {
          descriptor == listener_ ? Accept() : Answer(descriptor);
        } catch (const std::exception&) {
          const std::lock_guard lock(mutex_);
          if (!failure_) failure_ = std::current_exception();
          sockets_.Close(descriptor);
        }
      }
    }
  }

  // It may hold a user's key, so it talks to the testbed's client alone.
  void Accept() {
    for (int descriptor; (descriptor = accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK)) >= 0;) {
      if (Address(descriptor, getpeername).host() != client_) {
        close(descriptor);
        continue;
      }
      const Socket& socket = sockets_.Add(descriptor, end_);
      sockets_.Watch(descriptor);
      const std::lock_guard lock(mutex_);
      if (!window_.segments) window_ = socket.window();
    }
    if (errno != EAGAIN && errno != ECONNABORTED) Checked(-1, "accept a connection");
  }

  void Answer(int descriptor) {
    Socket* socket = sockets_.Find(descriptor);
    if (!socket) return;
    const std::lock_guard lock(mutex_);  // So that a reply which a client has seen is in the next report.
    socket->Exchange();
    if (socket->party.is_done() && !std::exchange(socket->is_counted, true)) {
      socket->party.Prove();
      least_work_ = std::min(least_work_, socket->work);
    }
    if (socket->has_peer_left()) sockets_.Close(descriptor);
  }

  End end_;
  const Address address_;
  const std::string client_;
  const Descriptor listener_;
  Sockets sockets_;

  std::mutex mutex_;
  std::exception_ptr failure_;
  uint64_t least_work_ = kEndless, cpu_ = 0;
  Window window_;
};

Server* server = nullptr;

Reply Listen(State&, const Request& request) {
  if (server) throw std::runtime_error("it listens already");
  UseSystemRandomness(true);
  server = new Server(request);
  return Reply().Number("port", server->port());
}

Reply Served(State&, const Request&) {
  if (!server) throw std::runtime_error("send tls-listen first");
  return server->Report();
}

const bool kAddedServer = AddVerbs({{"tls-listen", Listen}, {"tls-served", Served}});

}  // namespace
}  // namespace pqlab::tls
