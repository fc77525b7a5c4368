// wolfSSL's ciphers. A ciphertext ends with its tag, and `context` is the associated data.
#pragma once

#include <wolfssl/wolfcrypt/aes.h>
#include <wolfssl/wolfcrypt/chacha20_poly1305.h>

#include "wolfssl_keys.h"

namespace pqlab {

constexpr size_t kTagBytes = 16;

class AesGcm final : public Scheme<Aes> {
 public:
  AesGcm(std::string name, size_t bits)
      : Scheme(std::move(name), Kind::kAead, {"any-length"}), key_bytes_(bits / 8) {}

 private:
  SecretKey ImportSecret(const Bytes& bytes) override {
    if (bytes.size() != key_bytes_) return nullptr;  // It would be another AES.
    const SecretKey key = NewKey(wc_AesFree, wc_AesInit, nullptr, INVALID_DEVID);
    return wc_AesGcmSetKey(key.get(), bytes.data(), bytes.size()) == 0 ? key : nullptr;
  }

  bool Encrypt(Aes& key, Io& io) override {
    const size_t length = io.message.size();
    io.ciphertext.resize(length + kTagBytes);
    byte* out = io.ciphertext.data();
    return wc_AesGcmEncrypt(&key, out, Data(io.message), length, Data(io.nonce), io.nonce.size(),
                            out + length, kTagBytes, Data(io.context), io.context.size()) == 0;
  }

  bool Decrypt(Aes& key, Io& io) override {
    if (io.ciphertext.size() < kTagBytes) return false;
    const size_t length = io.ciphertext.size() - kTagBytes;
    io.message.resize(length);
    const byte* in = io.ciphertext.data();
    return wc_AesGcmDecrypt(&key, io.message.data(), in, length, Data(io.nonce), io.nonce.size(), in + length,
                            kTagBytes, Data(io.context), io.context.size()) == 0;
  }

  const size_t key_bytes_;
};

// By the calls for a key that serves many packets, which its TLS makes too.
class ChaChaPoly final : public Scheme<ChaCha> {
 public:
  explicit ChaChaPoly(std::string name) : Scheme(std::move(name), Kind::kAead, {}) {}

 private:
  SecretKey ImportSecret(const Bytes& bytes) override {
    ExpectLength(bytes, CHACHA20_POLY1305_AEAD_KEYSIZE);
    const SecretKey key = std::make_shared<ChaCha>();
    return wc_Chacha_SetKey(key.get(), bytes.data(), bytes.size()) == 0 ? key : nullptr;
  }

  bool Encrypt(ChaCha& key, Io& io) override {
    ExpectLength(io.nonce, CHACHA20_POLY1305_AEAD_IV_SIZE);
    const size_t length = io.message.size();
    io.ciphertext.resize(length + kTagBytes);
    byte* out = io.ciphertext.data();
    return wc_ChaCha20Poly1305_Encrypt_ex(&key, &authenticator_, out, Data(io.message), length,
                                          io.nonce.data(), out + length, Data(io.context),
                                          io.context.size()) == 0;
  }

  bool Decrypt(ChaCha& key, Io& io) override {
    ExpectLength(io.nonce, CHACHA20_POLY1305_AEAD_IV_SIZE);
    if (io.ciphertext.size() < kTagBytes) return false;
    const size_t length = io.ciphertext.size() - kTagBytes;
    io.message.resize(length);
    const byte* in = io.ciphertext.data();
    return wc_ChaCha20Poly1305_Decrypt_ex(&key, &authenticator_, io.message.data(), in, length,
                                          io.nonce.data(), in + length, Data(io.context),
                                          io.context.size()) == 0;
  }

  Poly1305 authenticator_ = {};
};

}  // namespace pqlab
