// BoringSSL. Its public API stores a lattice secret key only as its seed. So that the work is the same as in
// the other libraries, the standard's expanded key is read and written by the module's internal (BCM_) calls.
#include <openssl/bytestring.h>
#include <openssl/mldsa.h>
#include <openssl/mlkem.h>
#include <openssl/slhdsa.h>

#include "boringssl_classical.h"
#include "boringssl_cpu.h"
#include "crypto/fipsmodule/bcm_interface.h"
#include "hybrid.h"

// It takes the place of the library's own, which weak_randomness.h has made weak.
bssl::bcm_infallible bssl::BCM_rand_bytes_with_additional_data(uint8_t* output, size_t length,
                                                               const uint8_t[32]) {
  pqlab_randombytes(output, length);
  return bcm_infallible::approved;
}

namespace pqlab {
namespace {

using bssl::bcm_success;

// The library has types and functions for each parameter set. These give them the same names in all.
#define ML_KEM(SET)                                                                    \
  struct MlKem##SET {                                                                  \
    using Public = MLKEM##SET##_public_key;                                            \
    using Secret = MLKEM##SET##_private_key;                                           \
    static constexpr size_t kPublicBytes = MLKEM##SET##_PUBLIC_KEY_BYTES;              \
    static constexpr size_t kSecretBytes = BCM_MLKEM##SET##_PRIVATE_KEY_BYTES;         \
    static constexpr size_t kCiphertextBytes = MLKEM##SET##_CIPHERTEXT_BYTES;          \
    static constexpr auto generate = MLKEM##SET##_generate_key;                        \
    static constexpr auto parse_public = MLKEM##SET##_parse_public_key;                \
    static constexpr auto parse_secret = bssl::BCM_mlkem##SET##_parse_private_key;     \
    static constexpr auto marshal_secret = bssl::BCM_mlkem##SET##_marshal_private_key; \
    static constexpr auto encaps = MLKEM##SET##_encap;                                 \
    static constexpr auto decaps = MLKEM##SET##_decap;                                 \
  }
#define ML_DSA(SET)                                                                    \
  struct MlDsa##SET {                                                                  \
    using Public = MLDSA##SET##_public_key;                                            \
    using Secret = MLDSA##SET##_private_key;                                           \
    static constexpr size_t kPublicBytes = MLDSA##SET##_PUBLIC_KEY_BYTES;              \
    static constexpr size_t kSecretBytes = BCM_MLDSA##SET##_PRIVATE_KEY_BYTES;         \
    static constexpr size_t kSignatureBytes = MLDSA##SET##_SIGNATURE_BYTES;            \
    static constexpr auto generate = MLDSA##SET##_generate_key;                        \
    static constexpr auto parse_public = MLDSA##SET##_parse_public_key;                \
    static constexpr auto parse_secret = bssl::BCM_mldsa##SET##_parse_private_key;     \
    static constexpr auto marshal_secret = bssl::BCM_mldsa##SET##_marshal_private_key; \
    static constexpr auto sign = MLDSA##SET##_sign;                                    \
    static constexpr auto sign_mu = MLDSA##SET##_sign_message_representative;          \
    static constexpr auto sign_internal = bssl::BCM_mldsa##SET##_sign_internal;        \
    static constexpr auto verify = MLDSA##SET##_verify;                                \
    static constexpr auto verify_mu = MLDSA##SET##_verify_message_representative;      \
    static constexpr auto verify_internal = bssl::BCM_mldsa##SET##_verify_internal;    \
  }
#define SLH_DSA(NAME, SET, set)                                                       \
  struct NAME {                                                                       \
    static constexpr size_t kPublicBytes = SLHDSA_##SET##_PUBLIC_KEY_BYTES;           \
    static constexpr size_t kSecretBytes = SLHDSA_##SET##_PRIVATE_KEY_BYTES;          \
    static constexpr size_t kSignatureBytes = SLHDSA_##SET##_SIGNATURE_BYTES;         \
    static constexpr auto generate = SLHDSA_##SET##_generate_key;                     \
    static constexpr auto sign = SLHDSA_##SET##_sign;                                 \
    static constexpr auto sign_internal = bssl::BCM_slhdsa_##set##_sign_internal;     \
    static constexpr auto verify = SLHDSA_##SET##_verify;                             \
    static constexpr auto verify_internal = bssl::BCM_slhdsa_##set##_verify_internal; \
  }

ML_KEM(768);
ML_KEM(1024);
ML_DSA(44);
ML_DSA(65);
ML_DSA(87);
SLH_DSA(SlhDsaSha2, SHA2_128S, sha2_128s);
SLH_DSA(SlhDsaShake, SHAKE_256F, shake_256f);

// The keys of ML-KEM and of ML-DSA.
template <typename Set>
class Lattice : public Scheme<typename Set::Public, typename Set::Secret> {
 protected:
  using Public = typename Set::Public;
  using Secret = typename Set::Secret;
  using Scheme<Public, Secret>::Scheme;

 private:
  std::shared_ptr<Secret> Generate(Bytes& public_key) final {
    const auto key = Uninitialised<Secret>();
    uint8_t seed[std::max(MLKEM_SEED_BYTES, MLDSA_SEED_BYTES)];
    public_key.resize(Set::kPublicBytes);
    Set::generate(public_key.data(), seed, key.get());
    return key;
  }

  bool ExportSecret(Secret& key, Bytes& bytes) final {
    bytes.resize(Set::kSecretBytes);
    CBB writer;
    return CBB_init_fixed(&writer, bytes.data(), bytes.size()) &&
           bcm_success(Set::marshal_secret(&writer, &key));
  }

  std::shared_ptr<Public> ImportPublic(const Bytes& bytes) final {
    const auto key = Uninitialised<Public>();
    CBS reader(bytes);
    return Set::parse_public(key.get(), &reader) ? key : nullptr;
  }

  std::shared_ptr<Secret> ImportSecret(const Bytes& bytes) final {
    const auto key = Uninitialised<Secret>();
    CBS reader(bytes);
    return bcm_success(Set::parse_secret(key.get(), &reader)) ? key : nullptr;
  }
};

template <typename Set>
class MlKem final : public Lattice<Set> {
 public:
  explicit MlKem(std::string name) : Lattice<Set>(std::move(name), Kind::kKem, {"any-length"}) {}

 private:
  bool Encaps(typename Set::Public& key, Io& io) override {
    io.ciphertext.resize(Set::kCiphertextBytes);
    io.shared_secret.resize(MLKEM_SHARED_SECRET_BYTES);
    Set::encaps(io.ciphertext.data(), io.shared_secret.data(), &key);
    return true;
  }

  bool Decaps(typename Set::Secret& key, Io& io) override {
    io.shared_secret.resize(MLKEM_SHARED_SECRET_BYTES);
    return Set::decaps(io.shared_secret.data(), Data(io.ciphertext), io.ciphertext.size(), &key);
  }
};

template <typename Set>
class MlDsa final : public Lattice<Set> {
 public:
  explicit MlDsa(std::string name)
      : Lattice<Set>(std::move(name), Kind::kSignature, {"any-length", "context", "internal", "mu"}) {}

 private:
  bool Sign(typename Set::Secret& key, Io& io) override {
    io.signature.resize(Set::kSignatureBytes);
    uint8_t* signature = io.signature.data();
    const uint8_t* message = Data(io.message);
    if (io.encoding == Encoding::kExternal) {
      return Set::sign(signature, &key, message, io.message.size(), Data(io.context), io.context.size());
    }
    if (io.encoding == Encoding::kMu) {
      ExpectLength(io.message, MLDSA_MU_BYTES);
      return Set::sign_mu(signature, &key, message);
    }
    uint8_t hedge[BCM_MLDSA_SIGNATURE_RANDOMIZER_BYTES];
    pqlab_randombytes(hedge, sizeof hedge);
    return bcm_success(
        Set::sign_internal(signature, &key, message, io.message.size(), nullptr, 0, nullptr, 0, hedge));
  }

  bool Verify(typename Set::Public& key, Io& io) override {
    const uint8_t *signature = Data(io.signature), *message = Data(io.message);
    const size_t length = io.signature.size(), size = io.message.size();
    if (io.encoding == Encoding::kExternal) {
      return Set::verify(&key, signature, length, message, size, Data(io.context), io.context.size());
    }
    if (io.encoding == Encoding::kMu) {
      ExpectLength(io.message, MLDSA_MU_BYTES);
      return Set::verify_mu(&key, signature, length, message);
    }
    ExpectLength(io.signature, Set::kSignatureBytes);
    return bcm_success(Set::verify_internal(&key, signature, message, size, nullptr, 0, nullptr, 0));
  }
};

// The library takes these keys as bytes.
template <typename Set>
class SlhDsa final : public Scheme<Bytes> {
 public:
  explicit SlhDsa(std::string name) : Scheme(std::move(name), Kind::kSignature, {"context", "internal"}) {}

 private:
  SecretKey Generate(Bytes& public_key) override {
    const SecretKey key = std::make_shared<Bytes>(Set::kSecretBytes);
    public_key.resize(Set::kPublicBytes);
    Set::generate(public_key.data(), key->data());
    return key;
  }

  bool ExportSecret(Bytes& key, Bytes& bytes) override {
    bytes = key;
    return true;
  }

  PublicKey ImportPublic(const Bytes& bytes) override {
    ExpectLength(bytes, Set::kPublicBytes);
    return std::make_shared<Bytes>(bytes);
  }

  SecretKey ImportSecret(const Bytes& bytes) override {
    ExpectLength(bytes, Set::kSecretBytes);
    return std::make_shared<Bytes>(bytes);
  }

  bool Sign(Bytes& key, Io& io) override {
    io.signature.resize(Set::kSignatureBytes);
    uint8_t* signature = io.signature.data();
    const uint8_t* message = Data(io.message);
    if (io.encoding == Encoding::kExternal) {
      return Set::sign(signature, key.data(), message, io.message.size(), Data(io.context),
                       io.context.size());
    }
    uint8_t hedge[Set::kPublicBytes / 2];
    pqlab_randombytes(hedge, sizeof hedge);
    Set::sign_internal(signature, key.data(), nullptr, nullptr, 0, message, io.message.size(), hedge);
    return true;
  }

  bool Verify(Bytes& key, Io& io) override {
    const uint8_t *signature = Data(io.signature), *message = Data(io.message);
    const size_t length = io.signature.size(), size = io.message.size();
    if (io.encoding == Encoding::kExternal) {
      return Set::verify(signature, length, key.data(), message, size, Data(io.context), io.context.size());
    }
    return bcm_success(
        Set::verify_internal(signature, length, key.data(), nullptr, nullptr, 0, message, size));
  }
};

}  // namespace

Library OpenLibrary() {
  LimitCpuFeatures();  // The library asks the CPU when it first needs to know.
  Library library{"API " + std::to_string(BORINGSSL_API_VERSION), {}};
#include "algorithms.inc"
  return library;
}

}  // namespace pqlab
