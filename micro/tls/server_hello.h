// Reads what a server chose from the bytes that it sent, so that no library is taken at its word.
#pragma once

#include "algorithm.h"

namespace pqlab::tls {

struct ServerHello {
  uint16_t version = 0, cipher_suite = 0, group = 0;
  bool takes_ticket = false;
  int retries = 0;  // How many HelloRetryRequests came before it.
};

// RFC 8446, section 4.1.3. `stream` is all that the server sent.
ServerHello ReadServerHello(const Bytes& stream);

}  // namespace pqlab::tls
