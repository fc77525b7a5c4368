// libcrux, through the C functions of glue/.
#include <cstdlib>

#include "schemes.h"

namespace pqlab {

struct MlKemApi {
  size_t public_key_bytes, secret_key_bytes, ciphertext_bytes, prepared_bytes;
  void (*keygen)(uint8_t* public_key, uint8_t* secret_key);
  bool (*encaps)(const void* key, uint8_t* ciphertext, uint8_t* secret);
  bool (*decaps)(const void* key, const uint8_t* ciphertext, uint8_t* secret);
  bool (*prepare_public)(const uint8_t* key, void* room);
  bool (*prepare_secret)(const uint8_t* key, void* room);
  decltype(encaps) encaps_prepared;
  decltype(decaps) decaps_prepared;
};

struct Signed {
  const uint8_t* message;
  size_t message_bytes;
  const uint8_t* context;
  size_t context_bytes;
  bool is_internal;
};

struct MlDsaApi {
  size_t public_key_bytes, secret_key_bytes, signature_bytes;
  void (*keygen)(uint8_t* public_key, uint8_t* secret_key);
  bool (*sign)(const uint8_t* key, const Signed&, uint8_t* signature);
  bool (*verify)(const uint8_t* key, const Signed&, const uint8_t* signature);
};

#define PQLAB_ALGORITHM(Class, name, api) extern "C" const Class##Api api;
#include "algorithms.inc"
#undef PQLAB_ALGORITHM

namespace {

template <typename Api>
bool Keygen(const Api& api, Io& io) {
  io.public_key.resize(api.public_key_bytes);
  io.secret_key.resize(api.secret_key_bytes);
  api.keygen(io.public_key.data(), io.secret_key.data());
  return true;
}

// libcrux's types have one length each, so its key is refused or taken only for what it holds.
template <typename Api>
const uint8_t* KeyFor(const Api& api, Operation operation, const Io& io) {
  const bool is_public = operation == Operation::kEncaps || operation == Operation::kVerify;
  const Bytes& key = is_public ? io.public_key : io.secret_key;
  ExpectLength(key, is_public ? api.public_key_bytes : api.secret_key_bytes);
  return key.data();
}

// A prepared key is what libcrux calls unpacked.
class MlKem final : public Algorithm {
 public:
  MlKem(const char* name, const MlKemApi& api) : Algorithm(name, Kind::kKem), api_(api) {
    features = {"prepared"};
  }

  std::shared_ptr<void> PrepareKey(Operation operation, const Io& io) override {
    const uint8_t* key = KeyFor(api_, operation, io);
    const size_t lines = (api_.prepared_bytes + kLineBytes - 1) / kLineBytes;
    const std::shared_ptr<void> room(std::aligned_alloc(kLineBytes, lines * kLineBytes), std::free);
    const auto prepare = operation == Operation::kEncaps ? api_.prepare_public : api_.prepare_secret;
    return room && prepare(key, room.get()) ? room : nullptr;
  }

  bool Run(Operation operation, Io& io) override {
    if (operation == Operation::kKeygen) return Keygen(api_, io);
    if (operation != Operation::kEncaps && operation != Operation::kDecaps)
      throw Unsupported("no such operation");
    const void* key = io.prepared_key ? io.prepared_key.get() : KeyFor(api_, operation, io);
    io.shared_secret.resize(kSecretBytes);
    if (operation == Operation::kEncaps) {
      io.ciphertext.resize(api_.ciphertext_bytes);
      const auto encaps = io.prepared_key ? api_.encaps_prepared : api_.encaps;
      return encaps(key, io.ciphertext.data(), io.shared_secret.data());
    }
    ExpectLength(io.ciphertext, api_.ciphertext_bytes);
    const auto decaps = io.prepared_key ? api_.decaps_prepared : api_.decaps;
    return decaps(key, io.ciphertext.data(), io.shared_secret.data());
  }

 private:
  static constexpr size_t kSecretBytes = 32, kLineBytes = 64;
  const MlKemApi& api_;
};

class MlDsa final : public Algorithm {
 public:
  MlDsa(const char* name, const MlDsaApi& api) : Algorithm(name, Kind::kSignature), api_(api) {
    features = {"context", "internal"};
  }

  bool Run(Operation operation, Io& io) override {
    if (operation == Operation::kKeygen) return Keygen(api_, io);
    if (operation != Operation::kSign && operation != Operation::kVerify)
      throw Unsupported("no such operation");
    if (io.encoding == Encoding::kMu) throw Unsupported("the API takes no external mu");
    const uint8_t* key = KeyFor(api_, operation, io);
    const Signed what = {Data(io.message), io.message.size(), Data(io.context), io.context.size(),
                         io.encoding == Encoding::kInternal};
    if (operation == Operation::kVerify) {
      ExpectLength(io.signature, api_.signature_bytes);
      return api_.verify(key, what, io.signature.data());
    }
    io.signature.resize(api_.signature_bytes);
    return api_.sign(key, what, io.signature.data());
  }

 private:
  const MlDsaApi& api_;
};

}  // namespace

Library OpenLibrary() {
  Library library;  // A crate does not say its version when it runs.
#define PQLAB_ALGORITHM(Class, name, api) library.algorithms.push_back(std::make_unique<Class>(name, api));
#include "algorithms.inc"
  return library;
}

}  // namespace pqlab
