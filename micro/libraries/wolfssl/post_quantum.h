// wolfSSL's ML-KEM, ML-DSA, SLH-DSA and Falcon.
#pragma once

#include <wolfssl/wolfcrypt/falcon.h>
#include <wolfssl/wolfcrypt/wc_mldsa.h>
#include <wolfssl/wolfcrypt/wc_mlkem.h>
#include <wolfssl/wolfcrypt/wc_slhdsa.h>

#include "wolfssl_keys.h"

namespace pqlab {

inline byte ContextLength(const Io& io) {
  if (io.context.size() > 255) throw Unsupported("the API takes the length of a context in one byte");
  return io.context.size();
}

class MlKem final : public Scheme<MlKemKey> {
 public:
  MlKem(std::string name, int type) : Scheme(std::move(name), Kind::kKem, {"any-length"}), type_(type) {
    const SecretKey key = New();
    wc_MlKemKey_PublicKeySize(key.get(), &public_bytes_);
    wc_MlKemKey_PrivateKeySize(key.get(), &secret_bytes_);
    wc_MlKemKey_CipherTextSize(key.get(), &ciphertext_bytes_);
  }

 private:
  SecretKey New() const { return NewKey(wc_MlKemKey_Free, wc_MlKemKey_Init, type_, nullptr, INVALID_DEVID); }

  SecretKey Generate(Bytes& public_key) override {
    const SecretKey key = New();
    if (wc_MlKemKey_MakeKey(key.get(), Rng()) != 0) return nullptr;
    public_key.resize(public_bytes_);
    return wc_MlKemKey_EncodePublicKey(key.get(), public_key.data(), public_bytes_) == 0 ? key : nullptr;
  }

  bool ExportSecret(MlKemKey& key, Bytes& bytes) override {
    bytes.resize(secret_bytes_);
    return wc_MlKemKey_EncodePrivateKey(&key, bytes.data(), secret_bytes_) == 0;
  }

  PublicKey ImportPublic(const Bytes& bytes) override {
    const PublicKey key = New();
    return wc_MlKemKey_DecodePublicKey(key.get(), Data(bytes), bytes.size()) == 0 ? key : nullptr;
  }

  SecretKey ImportSecret(const Bytes& bytes) override {
    const SecretKey key = New();
    return wc_MlKemKey_DecodePrivateKey(key.get(), Data(bytes), bytes.size()) == 0 ? key : nullptr;
  }

  bool Encaps(MlKemKey& key, Io& io) override {
    io.ciphertext.resize(ciphertext_bytes_);
    io.shared_secret.resize(WC_ML_KEM_SS_SZ);
    return wc_MlKemKey_Encapsulate(&key, io.ciphertext.data(), io.shared_secret.data(), Rng()) == 0;
  }

  bool Decaps(MlKemKey& key, Io& io) override {
    io.shared_secret.resize(WC_ML_KEM_SS_SZ);
    return wc_MlKemKey_Decapsulate(&key, io.shared_secret.data(), Data(io.ciphertext),
                                   io.ciphertext.size()) == 0;
  }

  const int type_;
  word32 public_bytes_ = 0, secret_bytes_ = 0, ciphertext_bytes_ = 0;
};

class MlDsa final : public Scheme<wc_MlDsaKey> {
 public:
  MlDsa(std::string name, byte level)
      : Scheme(std::move(name), Kind::kSignature, {"any-length", "context", "internal", "mu"}),
        level_(level) {}

 private:
  SecretKey New() const {
    const SecretKey key = NewKey(wc_MlDsaKey_Free, wc_MlDsaKey_Init, nullptr, INVALID_DEVID);
    wc_MlDsaKey_SetParams(key.get(), level_);
    return key;
  }

  SecretKey Generate(Bytes& public_key) override {
    const SecretKey key = New();
    const auto write = [&](byte* out, word32* length) {
      return wc_MlDsaKey_ExportPubRaw(key.get(), out, length);
    };
    if (wc_MlDsaKey_MakeKey(key.get(), Rng()) != 0) return nullptr;
    return Produce(public_key, wc_MlDsaKey_PubSize(key.get()), write) ? key : nullptr;
  }

  bool ExportSecret(wc_MlDsaKey& key, Bytes& bytes) override {
    return Produce(bytes, wc_MlDsaKey_Size(&key),
                   [&](byte* out, word32* length) { return wc_MlDsaKey_ExportPrivRaw(&key, out, length); });
  }

  PublicKey ImportPublic(const Bytes& bytes) override {
    const PublicKey key = New();
    return wc_MlDsaKey_ImportPubRaw(key.get(), Data(bytes), bytes.size()) == 0 ? key : nullptr;
  }

  SecretKey ImportSecret(const Bytes& bytes) override {
    const SecretKey key = New();
    return wc_MlDsaKey_ImportPrivRaw(key.get(), Data(bytes), bytes.size()) == 0 ? key : nullptr;
  }

  bool Sign(wc_MlDsaKey& key, Io& io) override {
    const byte* message = Data(io.message);
    const word32 size = io.message.size();
    return Produce(io.signature, wc_MlDsaKey_SigSize(&key), [&](byte* out, word32* length) {
      if (io.encoding == Encoding::kExternal) {
        return wc_MlDsaKey_SignCtx(&key, Data(io.context), ContextLength(io), out, length, message, size,
                                   Rng());
      }
      if (io.encoding == Encoding::kInternal)
        return wc_MlDsaKey_Sign(&key, out, length, message, size, Rng());
      byte hedge[MLDSA_RND_SZ];
      pqlab_randombytes(hedge, sizeof hedge);
      return wc_MlDsaKey_SignMuWithSeed(&key, out, length, message, size, hedge);
    });
  }

  bool Verify(wc_MlDsaKey& key, Io& io) override {
    const byte *signature = Data(io.signature), *message = Data(io.message);
    const word32 length = io.signature.size(), size = io.message.size();
    int error, is_valid = 0;
    if (io.encoding == Encoding::kExternal) {
      error = wc_MlDsaKey_VerifyCtx(&key, signature, length, Data(io.context), ContextLength(io), message,
                                    size, &is_valid);
    } else {
      const auto verify = io.encoding == Encoding::kInternal ? wc_MlDsaKey_Verify : wc_MlDsaKey_VerifyMu;
      error = verify(&key, signature, length, message, size, &is_valid);
    }
    return error == 0 && is_valid;
  }

  const byte level_;
};

class SlhDsa final : public Scheme<SlhDsaKey> {
 public:
  SlhDsa(std::string name, SlhDsaParam set)
      : Scheme(std::move(name), Kind::kSignature, {"any-length", "context", "internal"}), set_(set) {}

 private:
  SecretKey New() const { return NewKey(wc_SlhDsaKey_Free, wc_SlhDsaKey_Init, set_, nullptr, INVALID_DEVID); }

  SecretKey Generate(Bytes& public_key) override {
    const SecretKey key = New();
    const auto write = [&](byte* out, word32* length) {
      return wc_SlhDsaKey_ExportPublic(key.get(), out, length);
    };
    if (wc_SlhDsaKey_MakeKey(key.get(), Rng()) != 0) return nullptr;
    return Produce(public_key, wc_SlhDsaKey_PublicSize(key.get()), write) ? key : nullptr;
  }

  bool ExportSecret(SlhDsaKey& key, Bytes& bytes) override {
    return Produce(bytes, wc_SlhDsaKey_PrivateSize(&key),
                   [&](byte* out, word32* length) { return wc_SlhDsaKey_ExportPrivate(&key, out, length); });
  }

  PublicKey ImportPublic(const Bytes& bytes) override {
    const PublicKey key = New();
    return wc_SlhDsaKey_ImportPublic(key.get(), Data(bytes), bytes.size()) == 0 ? key : nullptr;
  }

  SecretKey ImportSecret(const Bytes& bytes) override {
    const SecretKey key = New();
    return wc_SlhDsaKey_ImportPrivate(key.get(), Data(bytes), bytes.size()) == 0 ? key : nullptr;
  }

  bool Sign(SlhDsaKey& key, Io& io) override {
    const byte* message = Data(io.message);
    const word32 size = io.message.size();
    return Produce(io.signature, wc_SlhDsaKey_SigSize(&key), [&](byte* out, word32* length) {
      if (io.encoding == Encoding::kExternal) {
        return wc_SlhDsaKey_Sign(&key, Data(io.context), ContextLength(io), message, size, out, length,
                                 Rng());
      }
      Bytes hedge(key.params->n);
      pqlab_randombytes(hedge.data(), hedge.size());
      return wc_SlhDsaKey_SignMsgWithRandom(&key, message, size, out, length, hedge.data());
    });
  }

  bool Verify(SlhDsaKey& key, Io& io) override {
    const byte *signature = Data(io.signature), *message = Data(io.message);
    const word32 length = io.signature.size(), size = io.message.size();
    if (io.encoding == Encoding::kInternal)
      return wc_SlhDsaKey_VerifyMsg(&key, message, size, signature, length) == 0;
    return wc_SlhDsaKey_Verify(&key, Data(io.context), ContextLength(io), message, size, signature, length) ==
           0;
  }

  const SlhDsaParam set_;
};

// Its sampler is its own, so the same random bytes give other signatures than Falcon's KAT has.
class Falcon final : public Scheme<falcon_key> {
 public:
  Falcon(std::string name, byte level)
      : Scheme(std::move(name), Kind::kSignature, {"any-length"}), level_(level) {}

 private:
  struct OnlySeeding {
    OnlySeeding() { draws_only_seeds = true; }
    ~OnlySeeding() { draws_only_seeds = false; }
  };

  SecretKey New() const {
    const SecretKey key = NewKey(wc_falcon_free, wc_falcon_init);
    wc_falcon_set_level(key.get(), level_);
    return key;
  }

  SecretKey Generate(Bytes& public_key) override {
    const OnlySeeding seeding;
    const SecretKey key = New();
    const auto write = [&](byte* out, word32* length) {
      return wc_falcon_export_public(key.get(), out, length);
    };
    if (wc_falcon_make_key(key.get(), Rng()) != 0) return nullptr;
    return Produce(public_key, wc_falcon_pub_size(key.get()), write) ? key : nullptr;
  }

  bool ExportSecret(falcon_key& key, Bytes& bytes) override {
    return Produce(bytes, wc_falcon_size(&key), [&](byte* out, word32* length) {
      return wc_falcon_export_private_only(&key, out, length);
    });
  }

  PublicKey ImportPublic(const Bytes& bytes) override {
    const PublicKey key = New();
    return wc_falcon_import_public(Data(bytes), bytes.size(), key.get()) == 0 ? key : nullptr;
  }

  SecretKey ImportSecret(const Bytes& bytes) override {
    const SecretKey key = New();
    return wc_falcon_import_private_only(Data(bytes), bytes.size(), key.get()) == 0 ? key : nullptr;
  }

  bool Sign(falcon_key& key, Io& io) override {
    const OnlySeeding seeding;
    return Produce(io.signature, wc_falcon_sig_size(&key), [&](byte* out, word32* length) {
      return wc_falcon_sign_msg(Data(io.message), io.message.size(), out, length, &key, Rng());
    });
  }

  bool Verify(falcon_key& key, Io& io) override {
    int is_valid = 0;
    const int error = wc_falcon_verify_msg(Data(io.signature), io.signature.size(), Data(io.message),
                                           io.message.size(), &is_valid, &key);
    return error == 0 && is_valid;
  }

  const byte level_;
};

}  // namespace pqlab
