// liboqs, through its public API. The build defines PQLAB_NO_CONTEXT for a release before context strings.
#include <oqs/oqs.h>

#include "fixed_lengths.h"
#ifdef OQS_ALLOW_STFL_KEY_AND_SIG_GEN
#include "oqs_stateful.h"
#endif
#ifdef OQS_USE_OPENSSL
#include <openssl/crypto.h>
#endif

namespace pqlab {
namespace {

struct Api {
  const OQS_KEM* kem;
  const OQS_SIG* sig;

  int Keygen(Io& io) const {
    return kem ? OQS_KEM_keypair(kem, io.public_key.data(), io.secret_key.data())
               : OQS_SIG_keypair(sig, io.public_key.data(), io.secret_key.data());
  }
  int Encaps(Io& io) const {
    return OQS_KEM_encaps(kem, io.ciphertext.data(), io.shared_secret.data(), io.public_key.data());
  }
  int Decaps(Io& io) const {
    return OQS_KEM_decaps(kem, io.shared_secret.data(), io.ciphertext.data(), io.secret_key.data());
  }
  int Sign(Io& io, size_t* length) const {
#ifndef PQLAB_NO_CONTEXT
    if (!io.context.empty()) {
      return OQS_SIG_sign_with_ctx_str(sig, io.signature.data(), length, io.message.data(), io.message.size(),
                                       io.context.data(), io.context.size(), io.secret_key.data());
    }
#endif
    return OQS_SIG_sign(sig, io.signature.data(), length, io.message.data(), io.message.size(),
                        io.secret_key.data());
  }
  int Verify(Io& io) const {
#ifndef PQLAB_NO_CONTEXT
    if (!io.context.empty()) {
      return OQS_SIG_verify_with_ctx_str(sig, io.message.data(), io.message.size(), io.signature.data(),
                                         io.signature.size(), io.context.data(), io.context.size(),
                                         io.public_key.data());
    }
#endif
    return OQS_SIG_verify(sig, io.message.data(), io.message.size(), io.signature.data(), io.signature.size(),
                          io.public_key.data());
  }
};

struct Entry {
  const char *name, *liboqs_name;
  unsigned height = 0;  // of a stateful scheme's tree
  bool only_verifies = false;
};

const Entry kEntries[] = {
#include "algorithms.inc"
};

bool TakesContext([[maybe_unused]] const OQS_SIG* sig) {
#ifdef PQLAB_NO_CONTEXT
  return false;
#else
  return sig->sig_with_ctx_support;
#endif
}

}  // namespace

Library OpenLibrary() {
#ifdef OQS_USE_OPENSSL
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
#endif
  OQS_init();
  OQS_randombytes_custom_algorithm(pqlab_randombytes);
  Library library{OQS_version(), {}};
  for (const Entry& entry : kEntries) {
    if (const OQS_KEM* kem = OQS_KEM_new(entry.liboqs_name)) {
      const Lengths lengths{kem->length_public_key, kem->length_secret_key, kem->length_ciphertext,
                            kem->length_shared_secret};
      library.algorithms.emplace_back(
          new FixedLengths(entry.name, Kind::kKem, lengths, false, Api{kem, nullptr}));
    } else if (const OQS_SIG* sig = OQS_SIG_new(entry.liboqs_name)) {
      const Lengths lengths{sig->length_public_key, sig->length_secret_key, sig->length_signature, 0};
      library.algorithms.emplace_back(
          new FixedLengths(entry.name, Kind::kSignature, lengths, TakesContext(sig), Api{nullptr, sig}));
    }
#ifdef OQS_ALLOW_STFL_KEY_AND_SIG_GEN
    if (const OQS_SIG_STFL* scheme = OQS_SIG_STFL_new(entry.liboqs_name)) {
      library.algorithms.emplace_back(
          new OqsStateful({entry.name, entry.height, entry.only_verifies}, scheme));
    }
#endif
  }
  return library;
}

}  // namespace pqlab
