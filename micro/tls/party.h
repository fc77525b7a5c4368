// One end of a connection: a handshake, a request and its reply, and the proof that it went as asked.
#pragma once

#include "protocol.h"
#include "tls_library.h"

namespace pqlab::tls {

// What was asked for. It is given apart from the library's settings, so that a fault in those is seen.
struct Terms {
  Named group, signature;
  bool is_resumed, is_mutual, is_retried;
};

// A client or a server, which lasts for many connections. measurements/tls/setups.py writes the request.
struct End {
  End(const Request& request, bool is_server);

  const bool is_server;
  const Terms terms;
  const std::unique_ptr<Context> context;
  size_t connections = 0;  // The first has no ticket to resume with.
};

class Party {
 public:
  explicit Party(End& end) : end_(end), is_first_(end.connections++ == 0) {}
  Party(const Party&) = delete;

  // Does all that the bytes received so far allow. The first call opens the connection, and the last frees
  // it. It throws WrongAnswer if the library gives up.
  void Advance();

  // Throws WrongAnswer unless the finished connection was as asked.
  void Prove() const;

  bool has_shaken_hands() const { return has_shaken_hands_; }
  bool is_done() const { return is_done_; }
  size_t handshake_bytes() const { return handshake_bytes_; }  // That it had sent when its handshake ended.

  Pipe pipe;

 private:
  void Converse();

  End& end_;
  const bool is_first_;
  std::unique_ptr<Connection> connection_;
  bool has_shaken_hands_ = false, is_done_ = false, has_verified_peer_ = false;
  uint16_t peer_signature_ = 0;
  size_t handshake_bytes_ = 0, heard_bytes_ = 0;
  char heard_[32];
};

}  // namespace pqlab::tls
