#include "sockets.h"

#include <arpa/inet.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include <cerrno>

#include "counter.h"

namespace pqlab::tls {

int Checked(int result, const char* what) {
  if (result < 0) throw std::runtime_error(std::string("cannot ") + what + ": " + std::strerror(errno));
  return result;
}

Address::Address(const std::string& text, uint16_t port) {
  const bool is_ipv6 = text.find(':') != std::string::npos;
  storage.sin6_family = is_ipv6 ? AF_INET6 : AF_INET;
  storage.sin6_port = htons(port);
  void* digits = is_ipv6 ? static_cast<void*>(&storage.sin6_addr) : &storage.sin6_flowinfo;  // sin_addr
  if (inet_pton(storage.sin6_family, text.c_str(), digits) != 1)
    throw std::runtime_error("no address " + text);
}

Address::Address(int socket, int (*ask)(int, sockaddr*, socklen_t*)) {
  socklen_t length = sizeof storage;
  ask(socket, reinterpret_cast<sockaddr*>(&storage), &length);
}

std::string Address::host() const {
  char text[INET6_ADDRSTRLEN] = "";
  const bool is_ipv6 = storage.sin6_family == AF_INET6;
  const void* digits = is_ipv6 ? static_cast<const void*>(&storage.sin6_addr) : &storage.sin6_flowinfo;
  inet_ntop(storage.sin6_family, digits, text, sizeof text);
  return text;
}

Socket::Socket(int descriptor, End& end) : descriptor(descriptor), party(end) {
  const int yes = 1;
  const linger at_once = {1, 0};  // Closing sends a reset, so that no port is held in TIME-WAIT.
  setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  setsockopt(descriptor, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

void Socket::Exchange() {
  Pipe& pipe = party.pipe;
  uint8_t buffer[Pipe::kUsualBytes];
  ssize_t length;
  do {
    length = recv(descriptor, buffer, sizeof buffer, 0);
    if (length > 0) pipe.received.insert(pipe.received.end(), buffer, buffer + length);
  } while (length == sizeof buffer);
  has_peer_left_ = length == 0 || (length < 0 && errno != EAGAIN);
  if (has_peer_left_) return;
  const uint64_t start = Nanoseconds(CLOCK_MONOTONIC);
  party.Advance();
  work += Nanoseconds(CLOCK_MONOTONIC) - start;
  if (written_ == pipe.sent.size()) return;
  length = send(descriptor, pipe.sent.data() + written_, pipe.sent.size() - written_, MSG_NOSIGNAL);
  if (length > 0) written_ += length;
  has_peer_left_ = length < 0 && errno != EAGAIN;
}

Window Socket::window() const {
  tcp_info info{};
  socklen_t length = sizeof info;
  getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &length);
  return {info.tcpi_snd_cwnd, info.tcpi_snd_mss};
}

Sockets::Sockets() : poller_(Checked(epoll_create1(0), "make a poller")) {
  rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

void Sockets::Watch(int descriptor) {
  epoll_event event{};
  event.events = EPOLLIN | EPOLLOUT | EPOLLET;
  event.data.fd = descriptor;
  Checked(epoll_ctl(poller_, EPOLL_CTL_ADD, descriptor, &event), "watch a socket");
}

Socket& Sockets::Add(int descriptor, End& end) {
  return open_.try_emplace(descriptor, descriptor, end).first->second;
}

Socket* Sockets::Find(int descriptor) {
  const auto found = open_.find(descriptor);
  return found == open_.end() ? nullptr : &found->second;
}

std::vector<int> Sockets::Ready(int most_milliseconds) {
  epoll_event events[64];
  const int count = epoll_wait(poller_, events, std::size(events), most_milliseconds);
  std::vector<int> ready;
  for (int i = 0; i < count; ++i) ready.push_back(events[i].data.fd);
  return ready;
}

}  // namespace pqlab::tls
