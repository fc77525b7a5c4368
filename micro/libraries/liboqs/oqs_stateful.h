// liboqs's LMS and XMSS.
#pragma once

#include <oqs/oqs.h>

#include "stateful.h"

namespace pqlab {

class OqsStateful final : public Stateful {
 public:
  OqsStateful(const StatefulSet& set, const OQS_SIG_STFL* scheme) : Stateful(set), scheme_(scheme) {}

 private:
  using SecretKey = std::unique_ptr<OQS_SIG_STFL_SECRET_KEY, void (*)(OQS_SIG_STFL_SECRET_KEY*)>;

  SecretKey NewSecretKey() const {
    return {OQS_SIG_STFL_SECRET_KEY_new(scheme_->method_name), OQS_SIG_STFL_SECRET_KEY_free};
  }

  static OQS_STATUS Store(uint8_t* key, size_t length, void* into) {
    static_cast<Bytes*>(into)->assign(key, key + length);
    return OQS_SUCCESS;
  }

  bool Keygen(Io& io) override {
    const SecretKey key = NewSecretKey();
    uint8_t* stored = nullptr;
    size_t length = 0;
    io.public_key.resize(scheme_->length_public_key);
    if (OQS_SIG_STFL_keypair(scheme_, io.public_key.data(), key.get()) != OQS_SUCCESS ||
        OQS_SIG_STFL_SECRET_KEY_serialize(&stored, &length, key.get()) != OQS_SUCCESS) {
      return false;
    }
    Store(stored, length, &io.secret_key);
    OQS_MEM_secure_free(stored, length);
    return true;
  }

  bool Sign(Io& io, Bytes& updated) override {
    const SecretKey key = NewSecretKey();
    if (OQS_SIG_STFL_SECRET_KEY_deserialize(key.get(), io.secret_key.data(), io.secret_key.size(),
                                            &updated) != OQS_SUCCESS) {
      return false;
    }
    OQS_SIG_STFL_SECRET_KEY_SET_store_cb(key.get(), Store, &updated);
    size_t length = scheme_->length_signature;
    io.signature.resize(length);
    return OQS_SIG_STFL_sign(scheme_, io.signature.data(), &length, MessageOf(io), io.message.size(),
                             key.get()) == OQS_SUCCESS;
  }

  // 0.13's XMSS takes a signature's length and ignores it, so a short one would be read past its end.
  bool Verify(const Io& io) override {
    if (io.public_key.size() != scheme_->length_public_key ||
        io.signature.size() != scheme_->length_signature) {
      throw Unsupported("the API has fixed lengths");
    }
    return OQS_SIG_STFL_verify(scheme_, MessageOf(io), io.message.size(), io.signature.data(),
                               io.signature.size(), io.public_key.data()) == OQS_SUCCESS;
  }

  const OQS_SIG_STFL* const scheme_;
};

}  // namespace pqlab
