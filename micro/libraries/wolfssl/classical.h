// wolfSSL's classical algorithms. A key on a NIST curve is an uncompressed point or a big-endian scalar, and
// one of RSA is PKCS #1's DER.
#pragma once

#include <wolfssl/wolfcrypt/asn.h>
#include <wolfssl/wolfcrypt/curve25519.h>
#include <wolfssl/wolfcrypt/dh.h>
#include <wolfssl/wolfcrypt/ecc.h>
#include <wolfssl/wolfcrypt/ed25519.h>
#include <wolfssl/wolfcrypt/hash.h>
#include <wolfssl/wolfcrypt/rsa.h>

#include "wolfssl_keys.h"

namespace pqlab {

class X25519Exchange final : public Exchange<curve25519_key> {
 public:
  explicit X25519Exchange(std::string name) : Exchange(std::move(name), {"any-length"}) {}

 private:
  static constexpr int kOrder = EC25519_LITTLE_ENDIAN;  // RFC 7748's. The library's default is the other.

  static SecretKey New() {
    const SecretKey key = NewKey(wc_curve25519_free, wc_curve25519_init);
#ifdef WOLFSSL_CURVE25519_BLINDING
    wc_curve25519_set_rng(key.get(), Rng());
#endif
    return key;
  }

  SecretKey Generate(Bytes& public_key) override {
    const SecretKey key = New();
    const auto write = [&](byte* out, word32* length) {
      return wc_curve25519_export_public_ex(key.get(), out, length, kOrder);
    };
    if (wc_curve25519_make_key(Rng(), CURVE25519_KEYSIZE, key.get()) != 0) return nullptr;
    return Produce(public_key, CURVE25519_KEYSIZE, write) ? key : nullptr;
  }

  bool ExportSecret(curve25519_key& key, Bytes& bytes) override {
    return Produce(bytes, CURVE25519_KEYSIZE, [&](byte* out, word32* length) {
      return wc_curve25519_export_private_raw_ex(&key, out, length, kOrder);
    });
  }

  PublicKey ImportPublic(const Bytes& bytes) override {
    const PublicKey key = New();
    return wc_curve25519_import_public_ex(Data(bytes), bytes.size(), key.get(), kOrder) == 0 ? key : nullptr;
  }

  SecretKey ImportSecret(const Bytes& bytes) override {
    const SecretKey key = New();
    return wc_curve25519_import_private_ex(Data(bytes), bytes.size(), key.get(), kOrder) == 0 ? key : nullptr;
  }

  bool Derive(curve25519_key& own, curve25519_key& peer, Bytes& shared_secret) override {
    return Produce(shared_secret, CURVE25519_KEYSIZE, [&](byte* out, word32* length) {
      return wc_curve25519_shared_secret_ex(&own, &peer, out, length, kOrder);
    });
  }
};

class Ed25519 final : public Scheme<ed25519_key> {
 public:
  explicit Ed25519(std::string name) : Scheme(std::move(name), Kind::kSignature, {"any-length"}) {}

 private:
  static SecretKey New() { return NewKey(wc_ed25519_free, wc_ed25519_init); }

  SecretKey Generate(Bytes& public_key) override {
    const SecretKey key = New();
    const auto write = [&](byte* out, word32* length) {
      return wc_ed25519_export_public(key.get(), out, length);
    };
    if (wc_ed25519_make_key(Rng(), ED25519_KEY_SIZE, key.get()) != 0) return nullptr;
    return Produce(public_key, ED25519_PUB_KEY_SIZE, write) ? key : nullptr;
  }

  bool ExportSecret(ed25519_key& key, Bytes& bytes) override {
    return Produce(bytes, ED25519_KEY_SIZE, [&](byte* out, word32* length) {
      return wc_ed25519_export_private_only(&key, out, length);
    });
  }

  PublicKey ImportPublic(const Bytes& bytes) override {
    const PublicKey key = New();
    return wc_ed25519_import_public(Data(bytes), bytes.size(), key.get()) == 0 ? key : nullptr;
  }

  // Signing hashes the public key too, so it is made from the seed.
  SecretKey ImportSecret(const Bytes& bytes) override {
    const SecretKey key = New();
    if (wc_ed25519_import_private_only(Data(bytes), bytes.size(), key.get()) != 0) return nullptr;
    return wc_ed25519_make_public(key.get(), key->p, ED25519_PUB_KEY_SIZE) == 0 ? key : nullptr;
  }

  bool Sign(ed25519_key& key, Io& io) override {
    return Produce(io.signature, ED25519_SIG_SIZE, [&](byte* out, word32* length) {
      return wc_ed25519_sign_msg(Data(io.message), io.message.size(), out, length, &key);
    });
  }

  bool Verify(ed25519_key& key, Io& io) override {
    int is_valid = 0;
    const int error = wc_ed25519_verify_msg(Data(io.signature), io.signature.size(), Data(io.message),
                                            io.message.size(), &is_valid, &key);
    return error == 0 && is_valid;
  }
};

// The keys of ECDH and of ECDSA.
template <typename Base>
class OnCurve : public Base {
 public:
  template <typename... Arguments>
  explicit OnCurve(int curve, Arguments... arguments)
      : Base(std::move(arguments)..., {"any-length"}),
        curve_(curve),
        field_bytes_(wc_ecc_get_curve_size_from_id(curve)) {}

 protected:
  using Key = std::shared_ptr<ecc_key>;

  static Key New() {
    const Key key = NewKey(wc_ecc_free, wc_ecc_init);
    wc_ecc_set_rng(key.get(), Rng());
    return key;
  }

  Key Generate(Bytes& public_key) final {
    const Key key = New();
    const auto write = [&](byte* out, word32* length) { return wc_ecc_export_x963(key.get(), out, length); };
    if (wc_ecc_make_key_ex(Rng(), field_bytes_, key.get(), curve_) != 0) return nullptr;
    return Produce(public_key, 1 + 2 * field_bytes_, write) ? key : nullptr;
  }

  bool ExportSecret(ecc_key& key, Bytes& bytes) final {
    return Produce(bytes, field_bytes_,
                   [&](byte* out, word32* length) { return wc_ecc_export_private_only(&key, out, length); });
  }

  Key ImportPublic(const Bytes& bytes) final {
    const Key key = New();
    return wc_ecc_import_x963_ex(Data(bytes), bytes.size(), key.get(), curve_) == 0 ? key : nullptr;
  }

  Key ImportSecret(const Bytes& bytes) final {
    ExpectLength(bytes, field_bytes_);
    const Key key = New();
    return wc_ecc_import_private_key_ex(bytes.data(), bytes.size(), nullptr, 0, key.get(), curve_) == 0
               ? key
               : nullptr;
  }

  const int curve_;
  const size_t field_bytes_;
};

class Ecdh final : public OnCurve<Exchange<ecc_key>> {
 public:
  Ecdh(std::string name, int curve) : OnCurve(curve, std::move(name)) {}

 private:
  bool Derive(ecc_key& own, ecc_key& peer, Bytes& shared_secret) override {
    return Produce(shared_secret, field_bytes_,
                   [&](byte* out, word32* length) { return wc_ecc_shared_secret(&own, &peer, out, length); });
  }
};

// Its hash is as long as the curve's field.
class Ecdsa final : public OnCurve<Scheme<ecc_key>> {
 public:
  using Hash = int (*)(const byte*, word32, byte*);

  Ecdsa(std::string name, int curve, Hash hash)
      : OnCurve(curve, std::move(name), Kind::kSignature), hash_(hash) {}

 private:
  bool Sign(ecc_key& key, Io& io) override {
    byte digest[WC_MAX_DIGEST_SIZE];
    hash_(Data(io.message), io.message.size(), digest);
    return Produce(io.signature, wc_ecc_sig_size(&key), [&](byte* out, word32* length) {
      return wc_ecc_sign_hash(digest, field_bytes_, out, length, Rng(), &key);
    });
  }

  bool Verify(ecc_key& key, Io& io) override {
    byte digest[WC_MAX_DIGEST_SIZE];
    hash_(Data(io.message), io.message.size(), digest);
    int is_valid = 0;
    const int error =
        wc_ecc_verify_hash(Data(io.signature), io.signature.size(), digest, field_bytes_, &is_valid, &key);
    return error == 0 && is_valid;
  }

  const Hash hash_;
};

// PKCS #1 v1.5 with SHA-256. These calls return a length, or an error below 0.
class Rsa final : public Scheme<RsaKey> {
 public:
  Rsa(std::string name, int bits) : Scheme(std::move(name), Kind::kSignature, {"any-length"}), bits_(bits) {}

 private:
  static SecretKey New() { return NewKey(wc_FreeRsaKey, wc_InitRsaKey, nullptr); }

  SecretKey Generate(Bytes& public_key) override {
    const SecretKey key = New();
    if (wc_MakeRsaKey(key.get(), bits_, WC_RSA_EXPONENT, Rng()) != 0) return nullptr;
    public_key.resize(bits_);  // In bytes, that is room enough for either key.
    const int length =
        wc_RsaKeyToPublicDer_ex(key.get(), public_key.data(), public_key.size(), /*with_header=*/0);
    return Shorten(public_key, length) ? key : nullptr;
  }

  bool ExportSecret(RsaKey& key, Bytes& bytes) override {
    bytes.resize(bits_);
    return Shorten(bytes, wc_RsaKeyToDer(&key, bytes.data(), bytes.size()));
  }

  PublicKey ImportPublic(const Bytes& der) override { return Import(wc_RsaPublicKeyDecode, der); }
  SecretKey ImportSecret(const Bytes& der) override { return Import(wc_RsaPrivateKeyDecode, der); }

  bool Sign(RsaKey& key, Io& io) override {
    const Bytes info = DigestInfo(io.message);
    io.signature.resize(wc_RsaEncryptSize(&key));
    return wc_RsaSSL_Sign(info.data(), info.size(), io.signature.data(), io.signature.size(), &key, Rng()) >
           0;
  }

  bool Verify(RsaKey& key, Io& io) override {
    Bytes opened(bits_ / 8);
    const int length =
        wc_RsaSSL_Verify(Data(io.signature), io.signature.size(), opened.data(), opened.size(), &key);
    return Shorten(opened, length) && opened == DigestInfo(io.message);
  }

  static SecretKey Import(int (*decode)(const byte*, word32*, RsaKey*, word32), const Bytes& der) {
    const SecretKey key = New();
    word32 position = 0;
    return decode(Data(der), &position, key.get(), der.size()) == 0 ? key : nullptr;
  }

  static Bytes DigestInfo(const Bytes& message) {
    byte digest[WC_SHA256_DIGEST_SIZE];
    wc_Sha256Hash(Data(message), message.size(), digest);
    Bytes info(MAX_DER_DIGEST_SZ);
    info.resize(wc_EncodeSignature(info.data(), digest, sizeof digest, SHA256h));
    return info;
  }

  static bool Shorten(Bytes& bytes, int length) {
    if (length > 0) bytes.resize(length);
    return length > 0;
  }

  const int bits_;
};

// The library keeps only the group in an object. A key is its bytes.
class Ffdhe final : public Exchange<Bytes> {
 public:
  Ffdhe(std::string name, int group)
      : Exchange(std::move(name), {}), group_(NewKey(wc_FreeDhKey, wc_InitDhKey)) {
    if (wc_DhSetNamedKey(group_.get(), group) != 0) throw std::runtime_error("wolfSSL lacks " + this->name);
    length_ = mp_unsigned_bin_size(&group_->p);
  }

 private:
  SecretKey Generate(Bytes& public_key) override {
    const SecretKey key = std::make_shared<Bytes>(length_);
    word32 exponent_bytes = length_;
    const auto write = [&](byte* out, word32* length) {
      return wc_DhGenerateKeyPair(group_.get(), Rng(), key->data(), &exponent_bytes, out, length);
    };
    if (!Produce(public_key, length_, write)) return nullptr;
    Pad(public_key);
    key->resize(exponent_bytes);
    return key;
  }

  bool ExportSecret(Bytes& key, Bytes& bytes) override {
    bytes = key;
    Pad(bytes);
    return true;
  }

  PublicKey ImportPublic(const Bytes& bytes) override {
    ExpectLength(bytes, length_);
    return std::make_shared<Bytes>(bytes);
  }

  SecretKey ImportSecret(const Bytes& bytes) override { return std::make_shared<Bytes>(Exponent(bytes)); }

  bool Derive(Bytes& own, Bytes& peer, Bytes& shared_secret) override {
    return Produce(shared_secret, length_, [&](byte* out, word32* length) {
      return wc_DhAgree_ct(group_.get(), out, length, Data(own), own.size(), peer.data(), peer.size());
    });
  }

  void Pad(Bytes& number) const { number.insert(number.begin(), length_ - number.size(), 0); }

  const std::shared_ptr<DhKey> group_;
  size_t length_;
};

}  // namespace pqlab
