#include "server_hello.h"

#include <algorithm>

#include "workload.h"

namespace pqlab::tls {
namespace {

constexpr size_t kHandshakeRecord = 22, kServerHelloMessage = 2;
constexpr size_t kPreSharedKey = 41, kSupportedVersions = 43, kKeyShare = 51;
// A HelloRetryRequest is a ServerHello whose 32 random bytes are fixed. They begin with these.
constexpr uint64_t kRetryRandom = 0xcf21ad74e59a6111;

class Cursor {
 public:
  Cursor(const uint8_t* start, size_t length) : start_(start), length_(length) {}

  bool empty() const { return length_ == 0; }

  Cursor Take(size_t length) {
    if (length > length_) throw WrongAnswer("the server sent no whole ServerHello");
    start_ += length;
    length_ -= length;
    return Cursor(start_ - length, length);
  }

  uint64_t Number(size_t width) {
    const Cursor digits = Take(width);
    uint64_t number = 0;
    for (size_t i = 0; i < width; ++i) number = number << 8 | digits.start_[i];
    return number;
  }

  Cursor Vector(size_t width_of_length) { return Take(Number(width_of_length)); }

 private:
  const uint8_t* start_;
  size_t length_;
};

void ReadExtensions(Cursor extensions, ServerHello& hello) {
  while (!extensions.empty()) {
    const size_t type = extensions.Number(2);
    Cursor body = extensions.Vector(2);
    if (type == kSupportedVersions) hello.version = body.Number(2);
    if (type == kKeyShare) hello.group = body.Number(2);
    if (type == kPreSharedKey) hello.takes_ticket = true;
  }
}

}  // namespace

ServerHello ReadServerHello(const Bytes& stream) {
  ServerHello hello;
  for (Cursor records(stream.data(), stream.size());;) {
    const size_t type = records.Number(1);
    records.Take(2);  // legacy_record_version
    Cursor record = records.Vector(2);
    if (type != kHandshakeRecord || record.Number(1) != kServerHelloMessage) continue;
    Cursor message = record.Vector(3);
    message.Take(2);  // legacy_version
    if (message.Take(32).Number(8) == kRetryRandom) {
      ++hello.retries;
      continue;
    }
    message.Vector(1);  // legacy_session_id_echo
    hello.cipher_suite = message.Number(2);
    message.Take(1);  // legacy_compression_method
    ReadExtensions(message.Vector(2), hello);
    return hello;
  }
}

}  // namespace pqlab::tls
