// wolfSSL, through wolfCrypt's own calls.
#include <wolfssl/version.h>
extern "C" {  // This header does not say so itself, and others include it, so it comes first.
#include <wolfssl/wolfcrypt/wc_slhdsa.h>
}

#include "ciphers.h"
#include "classical.h"
#include "hybrid.h"
#include "post_quantum.h"
#ifdef WOLFSSL_HAVE_LMS
#include "trees.h"
#endif

namespace pqlab {

Library OpenLibrary() {
  SetUpWolfssl();
  Library library{LIBWOLFSSL_VERSION_STRING, {}};
#include "algorithms.inc"
  return library;
}

}  // namespace pqlab
