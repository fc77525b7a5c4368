// Many connections of one end over TCP, served by one thread.
#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <limits>
#include <map>
#include <utility>

#include "party.h"

namespace pqlab::tls {

constexpr uint64_t kEndless = std::numeric_limits<uint64_t>::max();

// Returns the result of a system call, or throws if that is negative.
int Checked(int result, const char* what);

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }
  operator int() const { return number_; }

 private:
  const int number_;
};

// IPv4 or IPv6, in digits.
struct Address {
  Address(const std::string& text, uint16_t port);
  explicit Address(int socket, int (*ask)(int, sockaddr*, socklen_t*));

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  std::string host() const;
  uint16_t port() const { return ntohs(storage.sin6_port); }  // It has the same place in both families.

  sockaddr_in6 storage{};
};

// What TCP may send before it has to wait for an acknowledgement.
struct Window {
  size_t segments = 0, segment_bytes = 0;
};

class Socket {
 public:
  Socket(int descriptor, End& end);

  // Reads what has come, lets the party answer, and sends each flight in one call, as far as TCP takes it.
  void Exchange();

  bool has_peer_left() const { return has_peer_left_; }
  Window window() const;

  const Descriptor descriptor;
  Party party;
  uint64_t opened = 0, connected = 0;  // A client's times.
  uint64_t work = 0;                   // The nanoseconds that its party has taken so far.
  bool is_counted = false;

 private:
  size_t written_ = 0;
  bool has_peer_left_ = false;
};

class Sockets {
 public:
  Sockets();

  void Watch(int descriptor);
  Socket& Add(int descriptor, End& end);
  Socket* Find(int descriptor);
  void Close(int descriptor) { open_.erase(descriptor); }
  size_t size() const { return open_.size(); }

  std::vector<int> Ready(int most_milliseconds);

 private:
  const Descriptor poller_;
  std::map<int, Socket> open_;
};

}  // namespace pqlab::tls
