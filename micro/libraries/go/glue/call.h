/* One operation, as adapter.cc hands it to call.go. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum pqlab_go_operation {
  PQLAB_GO_KEYGEN,
  PQLAB_GO_EXPAND,
  PQLAB_GO_ENCAPS,
  PQLAB_GO_DECAPS,
  PQLAB_GO_SIGN,
  PQLAB_GO_SIGN_MU,
  PQLAB_GO_VERIFY,
  PQLAB_GO_ENCRYPT,
  PQLAB_GO_DECRYPT,
};

struct pqlab_go_bytes {
  uint8_t* data;
  size_t length;
};

struct pqlab_go_call {
  uintptr_t scheme;       /* from pqlab_go_scheme */
  uintptr_t prepared_key; /* from pqlab_go_prepare, or 0 */
  int operation;
  struct pqlab_go_bytes key, message, context, nonce;
  struct pqlab_go_bytes sealed; /* the ciphertext or the signature */
  /* Each has the room for an output, and gets its length. */
  struct pqlab_go_bytes first, second;
};
