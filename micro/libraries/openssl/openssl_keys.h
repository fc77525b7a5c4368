// OpenSSL's keys, from bytes and to bytes.
#pragma once

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

#include "algorithm.h"

namespace pqlab {

template <typename T, void (*Free)(T*)>
struct Freeing {
  void operator()(T* object) const { Free(object); }
};
template <typename T, void (*Free)(T*)>
using Owned = std::unique_ptr<T, Freeing<T, Free>>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using KeyContext = Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free>;

inline OSSL_PARAM Octets(const char* name, const Bytes& bytes) {
  static uint8_t nothing;  // OpenSSL takes a null pointer for an absent parameter, not for an empty one.
  return OSSL_PARAM_construct_octet_string(
      name, bytes.empty() ? &nothing : const_cast<uint8_t*>(bytes.data()), bytes.size());
}

// Keys are raw bytes, as their standards give them. For a NIST curve that is an uncompressed point and a
// big-endian scalar; for a finite field, two numbers as long as its prime; for RSA it is PKCS #1's DER.
class KeyType {
 public:
  // Looks the algorithm up once, as a server would. `group` is a curve's or a field's name, RSA's bits, or
  // empty.
  KeyType(const std::string& type, std::string group, const char* properties)
      : is_rsa_(type == "RSA"),
        is_field_(type == "DH"),
        group_(std::move(group)),
        generator_(EVP_PKEY_CTX_new_from_name(nullptr, type.c_str(), properties)),
        importer_(EVP_PKEY_CTX_new_from_name(nullptr, type.c_str(), properties)) {
    size_t rsa_bits = is_rsa_ ? std::stoul(group_) : 0;
    const OSSL_PARAM size[] = {
        is_rsa_ ? OSSL_PARAM_construct_size_t(OSSL_PKEY_PARAM_RSA_BITS, &rsa_bits) : Group(), OSSL_PARAM_END};
    available_ = generator_ && importer_ && EVP_PKEY_fromdata_init(importer_.get()) > 0 &&
                 (type == "LMS" || EVP_PKEY_keygen_init(generator_.get()) > 0) &&
                 (!size[0].key || EVP_PKEY_CTX_set_params(generator_.get(), size) > 0);
  }

  bool available() const { return available_; }
  bool is_field() const { return is_field_; }

  Key Generate() {
    EVP_PKEY* key = nullptr;
    EVP_PKEY_generate(generator_.get(), &key);
    return Key(key);
  }

  Key ImportPublic(const Bytes& bytes) {
    const uint8_t* der = bytes.data();
    if (is_rsa_) return Key(d2i_PublicKey(EVP_PKEY_RSA, nullptr, &der, bytes.size()));
    if (is_field_) {  // As TLS does it, with the checks of RFC 8446, section 4.2.8.1.
      Key key = Import(EVP_PKEY_KEY_PARAMETERS, Group());
      const bool fits = key && size_t(EVP_PKEY_get_size(key.get())) == bytes.size();
      if (!fits || EVP_PKEY_set1_encoded_public_key(key.get(), bytes.data(), bytes.size()) <= 0)
        return nullptr;
      return key;
    }
    return Import(EVP_PKEY_PUBLIC_KEY, Octets(OSSL_PKEY_PARAM_PUB_KEY, bytes));
  }

  Key ImportSecret(const Bytes& bytes) {
    const uint8_t* der = bytes.data();
    if (is_rsa_) return Key(d2i_PrivateKey(EVP_PKEY_RSA, nullptr, &der, bytes.size()));
    if (group_.empty()) return Import(EVP_PKEY_KEYPAIR, Octets(OSSL_PKEY_PARAM_PRIV_KEY, bytes));
    Bytes little_endian(bytes.rbegin(), bytes.rend());  // An integer parameter is in the machine's order.
    return Import(EVP_PKEY_KEYPAIR, OSSL_PARAM_construct_BN(OSSL_PKEY_PARAM_PRIV_KEY, little_endian.data(),
                                                            little_endian.size()));
  }

  bool ExportPublic(EVP_PKEY* key, Bytes& bytes) const {
    if (is_rsa_) return ExportDer(i2d_PublicKey, key, bytes);
    // The hybrid KEMs and the finite fields give their public key as bytes only under the second name.
    return (!is_field_ && ExportOctets(OSSL_PKEY_PARAM_PUB_KEY, key, bytes)) ||
           ExportOctets(OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, key, bytes);
  }

  bool ExportSecret(EVP_PKEY* key, Bytes& bytes) const {
    if (is_rsa_) return ExportDer(i2d_PrivateKey, key, bytes);
    if (group_.empty()) return ExportOctets(OSSL_PKEY_PARAM_PRIV_KEY, key, bytes);
    BIGNUM* scalar = nullptr;
    if (!EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_PRIV_KEY, &scalar)) return false;
    const Owned<BIGNUM, BN_free> owner(scalar);
    bytes.resize((EVP_PKEY_get_bits(key) + 7) / 8);
    return BN_bn2binpad(scalar, bytes.data(), bytes.size()) > 0;
  }

 private:
  OSSL_PARAM Group() {
    if (group_.empty()) return OSSL_PARAM_END;
    return OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, group_.data(), 0);
  }

  Key Import(int selection, OSSL_PARAM material) {
    OSSL_PARAM params[] = {material, Group(), OSSL_PARAM_END};
    EVP_PKEY* key = nullptr;
    return Key(EVP_PKEY_fromdata(importer_.get(), &key, selection, params) > 0 ? key : nullptr);
  }

  // Once `bytes` has its length, from an earlier key, this is a single call.
  static bool ExportOctets(const char* name, EVP_PKEY* key, Bytes& bytes) {
    size_t length = bytes.size();
    if (length == 0 && !EVP_PKEY_get_octet_string_param(key, name, nullptr, 0, &length)) return false;
    bytes.resize(length);
    return EVP_PKEY_get_octet_string_param(key, name, bytes.data(), length, &length) &&
           length == bytes.size();
  }

  static bool ExportDer(int (*encode)(const EVP_PKEY*, uint8_t**), EVP_PKEY* key, Bytes& bytes) {
    uint8_t* der = nullptr;
    const int length = encode(key, &der);
    if (length > 0) bytes.assign(der, der + length);
    OPENSSL_free(der);
    return length > 0;
  }

  const bool is_rsa_, is_field_;
  std::string group_;
  KeyContext generator_, importer_;
  bool available_;
};

}  // namespace pqlab
