// What a library's tls.cc gives: TLS 1.3 over buffers, so that one piece of code serves memory and sockets.
#pragma once

#include <algorithm>
#include <cstring>

#include "algorithm.h"

namespace pqlab::tls {

// The one cipher suite of every handshake, TLS_AES_256_GCM_SHA384.
constexpr uint16_t kCipherSuite = 0x1302;

// A group or a signature scheme, with its number and name in IANA's registries.
struct Named {
  uint16_t number = 0;
  std::string name;
};

struct Settings {
  bool is_server = false;
  std::vector<Named> groups;  // A client sends a key share for the first alone.
  Named signature;            // The only scheme that it signs with, or accepts in a CertificateVerify.
  Bytes key;                  // PKCS #8. Empty if this end has no certificate.
  std::vector<Bytes> chain;   // The leaf comes first. Each is in DER.
  Bytes root;                 // The peer must show a chain that leads here. Empty if it need not.
  std::string server_name;    // A client sends it, and holds the leaf to it, unless it is empty.
  bool uses_tickets = false;  // A server then sends one after each handshake, and otherwise none.
};

// All that one end of a connection has received and has sent.
struct Pipe {
  Pipe() {
    received.reserve(kUsualBytes);
    sent.reserve(kUsualBytes);
  }

  size_t Read(void* output, size_t most) {
    const size_t length = std::min(most, received.size() - read);
    std::memcpy(output, received.data() + read, length);
    read += length;
    return length;
  }

  void Write(const void* input, size_t length) {
    const auto* bytes = static_cast<const uint8_t*>(input);
    sent.insert(sent.end(), bytes, bytes + length);
  }

  static constexpr size_t kUsualBytes = 32 << 10;
  Bytes received, sent;
  size_t read = 0;
};

// The library gave a connection up.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Each call does what it can with the bytes that the pipe has, and may throw Refusal.
class Connection {
 public:
  virtual ~Connection() = default;

  virtual bool Handshake() = 0;                        // True once it is complete.
  virtual size_t Read(void* output, size_t most) = 0;  // Zero if no data has come yet.
  virtual void Write(const void* input, size_t length) = 0;

  virtual bool has_verified_peer() const = 0;
  virtual uint16_t peer_signature() const = 0;  // The scheme of the peer's CertificateVerify, or zero.
  virtual void KeepSession() = 0;               // A client's next connection then offers its ticket.
};

class Context {
 public:
  virtual ~Context() = default;
  virtual std::unique_ptr<Connection> Open(Pipe& pipe) = 0;
};

// Defined by the library's tls.cc. Throws Unsupported if the library lacks a group or the scheme.
std::unique_ptr<Context> MakeContext(const Settings& settings);

}  // namespace pqlab::tls
