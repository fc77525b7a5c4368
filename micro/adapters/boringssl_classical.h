// The classical algorithms of BoringSSL and AWS-LC, by the calls that their own TLS makes. A key on a NIST
// curve is an uncompressed point or a big-endian scalar, and one of RSA is PKCS #1's DER.
#pragma once

#include <openssl/aead.h>
#include <openssl/bn.h>
#include <openssl/curve25519.h>
#include <openssl/digest.h>
#include <openssl/ec.h>
#include <openssl/ec_key.h>
#include <openssl/ecdh.h>
#include <openssl/ecdsa.h>
#include <openssl/mem.h>
#include <openssl/nid.h>
#include <openssl/rsa.h>
#include <openssl/sha.h>

#include <array>

#include "schemes.h"

namespace pqlab {

template <typename T>
std::shared_ptr<T> Own(T* object) {
  return bssl::UniquePtr<T>(object);
}

template <size_t kLength>
std::shared_ptr<std::array<uint8_t, kLength>> CopyOf(const Bytes& bytes) {
  ExpectLength(bytes, kLength);
  auto copy = std::make_shared<std::array<uint8_t, kLength>>();
  std::copy(bytes.begin(), bytes.end(), copy->begin());
  return copy;
}

using Bytes32 = std::array<uint8_t, 32>;

class X25519Exchange final : public Exchange<Bytes32> {
 public:
  explicit X25519Exchange(std::string name) : Exchange(std::move(name), {}) {}

 private:
  SecretKey Generate(Bytes& public_key) override {
    const SecretKey key = std::make_shared<Bytes32>();
    public_key.resize(X25519_PUBLIC_VALUE_LEN);
    X25519_keypair(public_key.data(), key->data());
    return key;
  }

  bool ExportSecret(Bytes32& key, Bytes& bytes) override {
    bytes.assign(key.begin(), key.end());
    return true;
  }

  PublicKey ImportPublic(const Bytes& bytes) override { return CopyOf<X25519_PUBLIC_VALUE_LEN>(bytes); }
  SecretKey ImportSecret(const Bytes& bytes) override { return CopyOf<X25519_PRIVATE_KEY_LEN>(bytes); }

  bool Derive(Bytes32& own, Bytes32& peer, Bytes& shared_secret) override {
    shared_secret.resize(X25519_SHARED_KEY_LEN);
    return X25519(shared_secret.data(), own.data(), peer.data());
  }
};

// The library's secret key is the seed and then the public key. Only the seed is stored, as RFC 8032 has it.
class Ed25519 final : public Scheme<Bytes32, std::array<uint8_t, ED25519_PRIVATE_KEY_LEN>> {
 public:
  explicit Ed25519(std::string name) : Scheme(std::move(name), Kind::kSignature, {}) {}

 private:
  using Pair = SecretKey::element_type;
  static constexpr size_t kSeedBytes = 32;

  SecretKey Generate(Bytes& public_key) override {
    const SecretKey key = std::make_shared<Pair>();
    public_key.resize(ED25519_PUBLIC_KEY_LEN);
    ED25519_keypair(public_key.data(), key->data());
    return key;
  }

  bool ExportSecret(Pair& key, Bytes& bytes) override {
    bytes.assign(key.begin(), key.begin() + kSeedBytes);
    return true;
  }

  PublicKey ImportPublic(const Bytes& bytes) override { return CopyOf<ED25519_PUBLIC_KEY_LEN>(bytes); }

  SecretKey ImportSecret(const Bytes& bytes) override {
    ExpectLength(bytes, kSeedBytes);
    const SecretKey key = std::make_shared<Pair>();
    Bytes32 public_key;
    ED25519_keypair_from_seed(public_key.data(), key->data(), bytes.data());
    return key;
  }

  bool Sign(Pair& key, Io& io) override {
    io.signature.resize(ED25519_SIGNATURE_LEN);
    return ED25519_sign(io.signature.data(), Data(io.message), io.message.size(), key.data());
  }

  bool Verify(Bytes32& key, Io& io) override {
    ExpectLength(io.signature, ED25519_SIGNATURE_LEN);
    return ED25519_verify(Data(io.message), io.message.size(), io.signature.data(), key.data());
  }
};

// The keys of ECDH and of ECDSA.
template <typename Base>
class OnCurve : public Base {
 public:
  template <typename... Arguments>
  explicit OnCurve(const EC_GROUP* group, Arguments... arguments)
      : Base(std::move(arguments)...), group_(group), field_bytes_((EC_GROUP_get_degree(group) + 7) / 8) {}

 protected:
  using Key = std::shared_ptr<EC_KEY>;

  Key Generate(Bytes& public_key) final {
    const Key key = NewKey();
    if (!EC_KEY_generate_key(key.get())) return nullptr;
    public_key.resize(1 + 2 * field_bytes_);
    const size_t written =
        EC_POINT_point2oct(group_, EC_KEY_get0_public_key(key.get()), POINT_CONVERSION_UNCOMPRESSED,
                           public_key.data(), public_key.size(), nullptr);
    return written ? key : nullptr;
  }

  bool ExportSecret(EC_KEY& key, Bytes& bytes) final {
    bytes.resize(field_bytes_);
    return BN_bn2bin_padded(bytes.data(), bytes.size(), EC_KEY_get0_private_key(&key));
  }

  Key ImportPublic(const Bytes& bytes) final {
    const Key key = NewKey();
    const bssl::UniquePtr<EC_POINT> point(EC_POINT_new(group_));
    const bool is_on_curve = EC_POINT_oct2point(group_, point.get(), Data(bytes), bytes.size(), nullptr);
    return is_on_curve && EC_KEY_set_public_key(key.get(), point.get()) ? key : nullptr;
  }

  Key ImportSecret(const Bytes& bytes) final {
    ExpectLength(bytes, field_bytes_);
    const Key key = NewKey();
    const bssl::UniquePtr<BIGNUM> scalar(BN_bin2bn(bytes.data(), bytes.size(), nullptr));
    return EC_KEY_set_private_key(key.get(), scalar.get()) ? key : nullptr;
  }

  Key NewKey() const {
    const Key key = Own(EC_KEY_new());
    EC_KEY_set_group(key.get(), group_);
    return key;
  }

  const EC_GROUP* const group_;
  const size_t field_bytes_;
};

class Ecdh final : public OnCurve<Exchange<EC_KEY>> {
 public:
  Ecdh(std::string name, const EC_GROUP* group)
      : OnCurve(group, std::move(name), std::vector<std::string>{"any-length"}) {}

 private:
  bool Derive(EC_KEY& own, EC_KEY& peer, Bytes& shared_secret) override {
    shared_secret.resize(field_bytes_);
    const EC_POINT* point = EC_KEY_get0_public_key(&peer);
    return ECDH_compute_key(shared_secret.data(), field_bytes_, point, &own, nullptr) == int(field_bytes_);
  }
};

struct Digest {
  Digest(const EVP_MD* hash, const Bytes& message) {
    EVP_Digest(Data(message), message.size(), bytes, &length, hash, nullptr);
  }
  uint8_t bytes[EVP_MAX_MD_SIZE];
  unsigned length = 0;
};

class Ecdsa final : public OnCurve<Scheme<EC_KEY>> {
 public:
  Ecdsa(std::string name, const EC_GROUP* group, const EVP_MD* hash)
      : OnCurve(group, std::move(name), Kind::kSignature, std::vector<std::string>{"any-length"}),
        hash_(hash) {}

 private:
  bool Sign(EC_KEY& key, Io& io) override {
    const Digest digest(hash_, io.message);
    unsigned length = 0;
    io.signature.resize(ECDSA_size(&key));
    if (!ECDSA_sign(0, digest.bytes, digest.length, io.signature.data(), &length, &key)) return false;
    io.signature.resize(length);
    return true;
  }

  bool Verify(EC_KEY& key, Io& io) override {
    const Digest digest(hash_, io.message);
    return ECDSA_verify(0, digest.bytes, digest.length, Data(io.signature), io.signature.size(), &key) == 1;
  }

  const EVP_MD* const hash_;
};

// PKCS #1 v1.5 with SHA-256.
class Rsa final : public Scheme<RSA> {
 public:
  Rsa(std::string name, int bits) : Scheme(std::move(name), Kind::kSignature, {"any-length"}), bits_(bits) {}

 private:
  SecretKey Generate(Bytes& public_key) override {
    const SecretKey key = Own(RSA_new());
    const bssl::UniquePtr<BIGNUM> exponent(BN_new());
    const bool is_made =
        BN_set_word(exponent.get(), RSA_F4) && RSA_generate_key_ex(key.get(), bits_, exponent.get(), nullptr);
    return is_made && Export(RSA_public_key_to_bytes, *key, public_key) ? key : nullptr;
  }

  bool ExportSecret(RSA& key, Bytes& bytes) override { return Export(RSA_private_key_to_bytes, key, bytes); }

  PublicKey ImportPublic(const Bytes& der) override {
    return Own(RSA_public_key_from_bytes(Data(der), der.size()));
  }

  SecretKey ImportSecret(const Bytes& der) override {
    return Own(RSA_private_key_from_bytes(Data(der), der.size()));
  }

  bool Sign(RSA& key, Io& io) override {
    const Digest digest(EVP_sha256(), io.message);
    unsigned length = 0;
    io.signature.resize(RSA_size(&key));
    return RSA_sign(NID_sha256, digest.bytes, digest.length, io.signature.data(), &length, &key);
  }

  bool Verify(RSA& key, Io& io) override {
    const Digest digest(EVP_sha256(), io.message);
    return RSA_verify(NID_sha256, digest.bytes, digest.length, Data(io.signature), io.signature.size(), &key);
  }

  static bool Export(int (*encode)(uint8_t**, size_t*, const RSA*), const RSA& key, Bytes& bytes) {
    uint8_t* der = nullptr;
    size_t length = 0;
    if (!encode(&der, &length, &key)) return false;
    bytes.assign(der, der + length);
    OPENSSL_free(der);
    return true;
  }

  const int bits_;
};

// The ciphertext ends with the tag, and `context` is the associated data.
class Aead final : public Scheme<EVP_AEAD_CTX> {
 public:
  Aead(std::string name, const EVP_AEAD* cipher)
      : Scheme(std::move(name), Kind::kAead, {"any-length"}), cipher_(cipher) {}

 private:
  static constexpr size_t kTagBytes = 16;

  SecretKey ImportSecret(const Bytes& bytes) override {
    return Own(EVP_AEAD_CTX_new(cipher_, Data(bytes), bytes.size(), kTagBytes));
  }

  bool Encrypt(EVP_AEAD_CTX& key, Io& io) override {
    size_t written = 0;
    io.ciphertext.resize(io.message.size() + kTagBytes);
    return EVP_AEAD_CTX_seal(&key, io.ciphertext.data(), &written, io.ciphertext.size(), Data(io.nonce),
                             io.nonce.size(), Data(io.message), io.message.size(), Data(io.context),
                             io.context.size());
  }

  bool Decrypt(EVP_AEAD_CTX& key, Io& io) override {
    size_t written = 0;
    io.message.resize(std::max(io.ciphertext.size(), kTagBytes) - kTagBytes);
    return EVP_AEAD_CTX_open(&key, io.message.data(), &written, io.message.size(), Data(io.nonce),
                             io.nonce.size(), Data(io.ciphertext), io.ciphertext.size(), Data(io.context),
                             io.context.size());
  }

  const EVP_AEAD* const cipher_;
};

}  // namespace pqlab
