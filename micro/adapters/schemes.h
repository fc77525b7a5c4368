// The shape of a library that keeps each key in an object. A scheme says how to make one from bytes and how
// to use it; this file does the rest, so that every such library is timed on the same work.
#pragma once

#include <algorithm>

#include "algorithm.h"

namespace pqlab {

// For an API that takes a pointer with no length, and so cannot be asked to refuse a wrong one.
inline void ExpectLength(const Bytes& bytes, size_t length) {
  if (bytes.size() != length) throw Unsupported("the API takes this input in one length only");
}

// An empty vector's pointer is null, which a C library may take for a missing argument.
inline const uint8_t* Data(const Bytes& bytes) {
  static const uint8_t kNothing = 0;
  return bytes.empty() ? &kNothing : bytes.data();
}

// A big-endian exponent less its leading zeros, which would cost as much as its other digits.
inline Bytes Exponent(const Bytes& padded) {
  return {std::find_if(padded.begin(), padded.end(), [](uint8_t byte) { return byte != 0; }), padded.end()};
}

// A scheme overrides the operations of its kind. A null key is the library's refusal.
template <typename Public, typename Secret = Public>
class Scheme : public Algorithm {
 public:
  using PublicKey = std::shared_ptr<Public>;
  using SecretKey = std::shared_ptr<Secret>;

  Scheme(std::string name, Kind kind, std::vector<std::string> own_features)
      : Algorithm(std::move(name), kind) {
    features = std::move(own_features);
    features.push_back("prepared");
  }

  std::shared_ptr<void> PrepareKey(Operation operation, const Io& io) final {
    if (TakesPublicKey(operation)) return ImportPublic(io.public_key);
    return ImportSecret(io.secret_key);
  }

  bool Run(Operation operation, Io& io) final {
    if (operation == Operation::kKeygen) {
      const SecretKey key = Generate(io.public_key);
      return key && ExportSecret(*key, io.secret_key);
    }
    if (kind == Kind::kSignature) RequireInterface(io);
    const std::shared_ptr<void> imported = io.prepared_key ? nullptr : PrepareKey(operation, io);
    void* key = io.prepared_key ? io.prepared_key.get() : imported.get();
    if (!key) return false;
    switch (operation) {
      case Operation::kEncaps:
        return Encaps(*static_cast<Public*>(key), io);
      case Operation::kDecaps:
        return Decaps(*static_cast<Secret*>(key), io);
      case Operation::kSign:
        return Sign(*static_cast<Secret*>(key), io);
      case Operation::kVerify:
        return Verify(*static_cast<Public*>(key), io);
      case Operation::kEncrypt:
        return Encrypt(*static_cast<Secret*>(key), io);
      default:
        return Decrypt(*static_cast<Secret*>(key), io);
    }
  }

 protected:
  // Makes a key pair, and writes its public half.
  virtual SecretKey Generate(Bytes&) { Lacks(); }
  virtual bool ExportSecret(Secret&, Bytes&) { Lacks(); }
  virtual PublicKey ImportPublic(const Bytes&) { Lacks(); }
  virtual SecretKey ImportSecret(const Bytes&) = 0;

  virtual bool Encaps(Public&, Io&) { Lacks(); }
  virtual bool Decaps(Secret&, Io&) { Lacks(); }
  virtual bool Sign(Secret&, Io&) { Lacks(); }
  virtual bool Verify(Public&, Io&) { Lacks(); }
  virtual bool Encrypt(Secret&, Io&) { Lacks(); }
  virtual bool Decrypt(Secret&, Io&) { Lacks(); }

 private:
  [[noreturn]] static void Lacks() { throw Unsupported("no such operation"); }

  static bool TakesPublicKey(Operation operation) {
    return operation == Operation::kEncaps || operation == Operation::kVerify;
  }

  void RequireInterface(const Io& io) const {
    if (io.encoding == Encoding::kInternal) Require("internal");
    if (io.encoding == Encoding::kMu) Require("mu");
    if (!io.context.empty()) Require("context");
  }

  void Require(const std::string& feature) const {
    if (std::find(features.begin(), features.end(), feature) != features.end()) return;
    throw Unsupported("the algorithm has no " + feature + " interface");
  }
};

// Diffie-Hellman in a KEM's shape: its ciphertext is an ephemeral public key.
template <typename Public, typename Secret = Public>
class Exchange : public Scheme<Public, Secret> {
 public:
  Exchange(std::string name, std::vector<std::string> features)
      : Scheme<Public, Secret>(std::move(name), Kind::kKem, std::move(features)) {}

 protected:
  virtual bool Derive(Secret& own, Public& peer, Bytes& shared_secret) = 0;

 private:
  bool Encaps(Public& peer, Io& io) final {
    const auto ephemeral = this->Generate(io.ciphertext);
    return ephemeral && Derive(*ephemeral, peer, io.shared_secret);
  }

  bool Decaps(Secret& own, Io& io) final {
    const auto peer = this->ImportPublic(io.ciphertext);
    return peer && Derive(own, *peer, io.shared_secret);
  }
};

// A key that lives in a plain struct. Unlike make_shared, this does not spend time on clearing it.
template <typename Key>
std::shared_ptr<Key> Uninitialised() {
  return std::shared_ptr<Key>(new Key);
}

}  // namespace pqlab
