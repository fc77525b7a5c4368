// OpenSSL 3.0 or later, or a provider for it, through EVP.
#define OPENSSL_SUPPRESS_DEPRECATED  // RAND_METHOD: the one hook that all of libcrypto's randomness passes
#include <openssl/crypto.h>
#include <openssl/dh.h>
#include <openssl/err.h>
#include <openssl/provider.h>
#include <openssl/rand.h>

#include <algorithm>

#include "hybrid.h"
#include "openssl_cpu.h"
#include "openssl_keys.h"

// Signing a whole message came in 3.4. A system's older libcrypto lacks it, and hashes through EVP_MD_CTX.
extern "C" {
[[gnu::weak]] int EVP_PKEY_sign_message_init(EVP_PKEY_CTX*, EVP_SIGNATURE*, const OSSL_PARAM*);
[[gnu::weak]] int EVP_PKEY_verify_message_init(EVP_PKEY_CTX*, EVP_SIGNATURE*, const OSSL_PARAM*);
}

namespace pqlab {
namespace {

#ifdef PQLAB_PROVIDER_MODULE
constexpr const char* kProperties = PQLAB_PROVIDER_PROPERTIES;
#else
constexpr const char* kProperties = nullptr;
#endif

// An exchange is Diffie-Hellman in a KEM's shape: its ciphertext is an ephemeral public key.
enum class Form { kem, exchange, hybrid, signature, lms, aead };

struct Entry {
  const char* name;
  Form form;
  const char *type, *group, *signature, *digest;  // OpenSSL's names
  std::vector<std::string> features;
};

const Entry kEntries[] = {
#include "algorithms.inc"
};

class PublicKeyScheme final : public Algorithm {
 public:
  explicit PublicKeyScheme(const Entry& entry)
      : Algorithm(entry.name, *entry.signature ? Kind::kSignature : Kind::kKem),
        form_(entry.form),
        digest_(*entry.digest ? entry.digest : nullptr),
        keys_(entry.type, entry.group, kProperties),
        signature_(*entry.signature ? EVP_SIGNATURE_fetch(nullptr, entry.signature, kProperties) : nullptr) {
    features = entry.features;
  }

  bool available() const {
    return keys_.available() && (kind == Kind::kKem || signature_ || !EVP_PKEY_sign_message_init);
  }

  std::shared_ptr<void> PrepareKey(Operation operation, const Io& io) override {
    return Import(operation, io);
  }

  bool Run(Operation operation, Io& io) override {
    if (Attempt(operation, io)) return true;
    ERR_clear_error();
    return false;
  }

 private:
  Key Import(Operation operation, const Io& io) {
    const bool is_public = operation == Operation::kEncaps || operation == Operation::kVerify;
    if (form_ == Form::lms) {
      const Bytes* key = WithoutLevels(io.public_key, 1);
      return key ? keys_.ImportPublic(*key) : nullptr;
    }
    return is_public ? keys_.ImportPublic(io.public_key) : keys_.ImportSecret(io.secret_key);
  }

  // OpenSSL has LMS alone. Other libraries give it as a hierarchy of one level, which begins with a count.
  const Bytes* WithoutLevels(const Bytes& bytes, uint8_t count) {
    const uint8_t prefix[] = {0, 0, 0, count};
    if (bytes.size() < sizeof prefix || !std::equal(std::begin(prefix), std::end(prefix), bytes.begin()))
      return nullptr;
    bare_.assign(bytes.begin() + sizeof prefix, bytes.end());
    return &bare_;
  }

  bool Attempt(Operation operation, Io& io) {
    if (form_ == Form::lms && operation != Operation::kVerify) throw Unsupported("OpenSSL only verifies LMS");
    if (operation == Operation::kKeygen) {
      const Key key = keys_.Generate();
      return key && keys_.ExportPublic(key.get(), io.public_key) &&
             keys_.ExportSecret(key.get(), io.secret_key);
    }
    const Key imported = io.prepared_key ? nullptr : Import(operation, io);
    EVP_PKEY* key = io.prepared_key ? static_cast<EVP_PKEY*>(io.prepared_key.get()) : imported.get();
    if (!key) return false;
    if (kind == Kind::kSignature && (operation == Operation::kSign || operation == Operation::kVerify)) {
      return SignOrVerify(operation == Operation::kSign, key, io);
    }
    if (kind == Kind::kSignature || (operation != Operation::kEncaps && operation != Operation::kDecaps)) {
      throw Unsupported("no such operation");
    }
    if (form_ == Form::kem)
      return operation == Operation::kEncaps ? Encapsulate(key, io) : Decapsulate(key, io);
    if (operation == Operation::kDecaps) return Derive(key, keys_.ImportPublic(io.ciphertext).get(), io);
    const Key ephemeral = keys_.Generate();
    return ephemeral && keys_.ExportPublic(ephemeral.get(), io.ciphertext) &&
           Derive(ephemeral.get(), key, io);
  }

  static KeyContext ContextFor(EVP_PKEY* key) {
    return KeyContext(EVP_PKEY_CTX_new_from_pkey(nullptr, key, kProperties));
  }

  static bool Encapsulate(EVP_PKEY* key, Io& io) {
    const KeyContext context = ContextFor(key);
    size_t ciphertext = 0, secret = 0;
    if (!context || EVP_PKEY_encapsulate_init(context.get(), nullptr) <= 0 ||
        EVP_PKEY_encapsulate(context.get(), nullptr, &ciphertext, nullptr, &secret) <= 0) {
      return false;
    }
    io.ciphertext.resize(ciphertext);
    io.shared_secret.resize(secret);
    return EVP_PKEY_encapsulate(context.get(), io.ciphertext.data(), &ciphertext, io.shared_secret.data(),
                                &secret) > 0;
  }

  static bool Decapsulate(EVP_PKEY* key, Io& io) {
    const KeyContext context = ContextFor(key);
    return context && EVP_PKEY_decapsulate_init(context.get(), nullptr) > 0 &&
           Produce(io.shared_secret, [&](uint8_t* output, size_t* length) {
             return EVP_PKEY_decapsulate(context.get(), output, length, io.ciphertext.data(),
                                         io.ciphertext.size());
           });
  }

  // Importing a point has checked that it is on the curve, which is all that TLS asks (RFC 8446, 4.2.8.2).
  bool Derive(EVP_PKEY* own, EVP_PKEY* peer, Io& io) {
    const KeyContext context = ContextFor(own);
    return peer && context && EVP_PKEY_derive_init(context.get()) > 0 &&
           (!keys_.is_field() || EVP_PKEY_CTX_set_dh_pad(context.get(), 1) > 0) &&
           EVP_PKEY_derive_set_peer_ex(context.get(), peer, /*validate_peer=*/0) > 0 &&
           Produce(io.shared_secret, [&](uint8_t* output, size_t* length) {
             return EVP_PKEY_derive(context.get(), output, length);
           });
  }

  bool SignOrVerify(bool sign, EVP_PKEY* key, Io& io) {
    int no = 0, yes = 1;
    OSSL_PARAM params[] = {OSSL_PARAM_END, OSSL_PARAM_END};
    if (io.encoding == Encoding::kInternal) {
      Need("internal");
      params[0] = OSSL_PARAM_construct_int("message-encoding", &no);
    } else if (io.encoding == Encoding::kMu) {
      Need("mu");
      params[0] = OSSL_PARAM_construct_int("mu", &yes);
    } else if (!io.context.empty()) {
      Need("context");
      params[0] = Octets("context-string", io.context);
    }
    const auto* message = static_cast<const uint8_t*>(Octets("", io.message).data);
    if (!EVP_PKEY_sign_message_init) return ThroughADigest(sign, key, message, io);
    const KeyContext context = ContextFor(key);
    if (!context) return false;
    if (!sign) {
      const Bytes* signature = form_ == Form::lms ? WithoutLevels(io.signature, 0) : &io.signature;
      return signature && EVP_PKEY_verify_message_init(context.get(), signature_.get(), params) > 0 &&
             EVP_PKEY_verify(context.get(), signature->data(), signature->size(), message,
                             io.message.size()) == 1;
    }
    return EVP_PKEY_sign_message_init(context.get(), signature_.get(), params) > 0 &&
           Produce(io.signature, [&](uint8_t* output, size_t* length) {
             return EVP_PKEY_sign(context.get(), output, length, message, io.message.size());
           });
  }

  bool ThroughADigest(bool sign, EVP_PKEY* key, const uint8_t* message, Io& io) const {
    const Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
    const auto init = sign ? EVP_DigestSignInit_ex : EVP_DigestVerifyInit_ex;
    if (!context || init(context.get(), nullptr, digest_, nullptr, kProperties, key, nullptr) <= 0)
      return false;
    if (!sign) {
      return EVP_DigestVerify(context.get(), io.signature.data(), io.signature.size(), message,
                              io.message.size()) == 1;
    }
    return Produce(io.signature, [&](uint8_t* output, size_t* length) {
      return EVP_DigestSign(context.get(), output, length, message, io.message.size());
    });
  }

  // OpenSSL ignores a parameter that an algorithm does not know, and would answer another question.
  void Need(const std::string& feature) const {
    for (const std::string& known : features) {
      if (known == feature) return;
    }
    throw Unsupported("the algorithm has no " + feature + " interface");
  }

  // EVP's way: one call for the length, and one for the bytes.
  template <typename Call>
  static bool Produce(Bytes& output, Call call) {
    size_t length = 0;
    if (call(nullptr, &length) <= 0) return false;
    output.resize(length);
    if (call(output.data(), &length) <= 0) return false;
    output.resize(length);
    return true;
  }

  const Form form_;
  const char* const digest_;
  Bytes bare_;
  KeyType keys_;
  const Owned<EVP_SIGNATURE, EVP_SIGNATURE_free> signature_;
};

// The ciphertext ends with the tag, and `context` is the associated data.
class Aead final : public Algorithm {
 public:
  explicit Aead(const Entry& entry)
      : Algorithm(entry.name, Kind::kAead), cipher_(EVP_CIPHER_fetch(nullptr, entry.type, kProperties)) {
    features = entry.features;
  }

  bool available() const { return bool(cipher_); }

  std::shared_ptr<void> PrepareKey(Operation operation, const Io& io) override {
    if (io.secret_key.size() != size_t(EVP_CIPHER_get_key_length(cipher_.get()))) return nullptr;
    Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> context(EVP_CIPHER_CTX_new());
    const bool keyed = EVP_CipherInit_ex2(context.get(), cipher_.get(), io.secret_key.data(), nullptr,
                                          operation == Operation::kEncrypt, nullptr);
    return keyed ? std::move(context) : nullptr;
  }

  bool Run(Operation operation, Io& io) override {
    const bool encrypt = operation == Operation::kEncrypt;
    if (!encrypt && operation != Operation::kDecrypt) throw Unsupported("no such operation");
    if (io.nonce.size() != kNonceBytes) throw Unsupported("the adapter takes nonces of 12 bytes");
    if (!encrypt && io.ciphertext.size() < kTagBytes) return false;
    const std::shared_ptr<void> made = io.prepared_key ? nullptr : PrepareKey(operation, io);
    auto* context = static_cast<EVP_CIPHER_CTX*>(made ? made.get() : io.prepared_key.get());
    const size_t length = encrypt ? io.message.size() : io.ciphertext.size() - kTagBytes;
    io.message.resize(length);
    io.ciphertext.resize(length + kTagBytes);
    uint8_t* input = encrypt ? io.message.data() : io.ciphertext.data();
    uint8_t* output = encrypt ? io.ciphertext.data() : io.message.data();
    uint8_t* tag = io.ciphertext.data() + length;
    int written;
    return context && EVP_CipherInit_ex2(context, nullptr, nullptr, io.nonce.data(), encrypt, nullptr) &&
           (io.context.empty() ||
            EVP_CipherUpdate(context, nullptr, &written, io.context.data(), io.context.size())) &&
           (length == 0 || EVP_CipherUpdate(context, output, &written, input, length)) &&
           (encrypt || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, kTagBytes, tag) > 0) &&
           EVP_CipherFinal_ex(context, tag, &written) &&
           (!encrypt || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, kTagBytes, tag) > 0);
  }

 private:
  static constexpr size_t kNonceBytes = 12, kTagBytes = 16;
  const Owned<EVP_CIPHER, EVP_CIPHER_free> cipher_;
};

int DrawRandomBytes(unsigned char* output, int length) {
  pqlab_randombytes(output, length);
  return 1;
}

template <typename Scheme>
void AddIfAvailable(Library& library, const Entry& entry) {
  auto scheme = std::make_unique<Scheme>(entry);
  if (scheme->available()) library.algorithms.push_back(std::move(scheme));
  ERR_clear_error();
}

// OpenSSL cannot give the secret key of a hybrid with a NIST curve as bytes. So its two parts are called
// here, one after the other, as OpenSSL's own code for that hybrid calls them.
void AddHybridIfAvailable(Library& library, const Entry& entry) {
  auto lattice = std::make_unique<PublicKeyScheme>(Entry{entry.type, Form::kem, entry.type, "", "", "", {}});
  auto curve =
      std::make_unique<PublicKeyScheme>(Entry{entry.group, Form::exchange, "EC", entry.group, "", "", {}});
  if (lattice->available() && curve->available()) {
    library.algorithms.push_back(
        std::make_unique<Hybrid>(entry.name, std::move(lattice), std::move(curve), Hybrid::kCurveFirst));
  }
  ERR_clear_error();
}

}  // namespace

Library OpenLibrary() {
  LimitCpuFeatures();
  // Without the machine's openssl.cnf, which could swap the code under test for another provider's.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  static const RAND_METHOD kTape = {nullptr, DrawRandomBytes, nullptr,
                                    nullptr, DrawRandomBytes, [] { return 1; }};
  if (!RAND_set_rand_method(&kTape)) throw std::runtime_error("cannot replace OpenSSL's random numbers");
#ifdef PQLAB_PROVIDER_MODULE
  if (!OSSL_PROVIDER_load(nullptr, "default") || !OSSL_PROVIDER_load(nullptr, PQLAB_PROVIDER_MODULE)) {
    ERR_print_errors_fp(stderr);
    throw std::runtime_error("cannot load the provider");
  }
#endif
  Library library{OpenSSL_version(OPENSSL_VERSION_STRING), {}};
  for (const Entry& entry : kEntries) {
    if (entry.form == Form::aead) {
      AddIfAvailable<Aead>(library, entry);
    } else if (entry.form == Form::hybrid) {
      AddHybridIfAvailable(library, entry);
    } else {
      AddIfAvailable<PublicKeyScheme>(library, entry);
    }
  }
  return library;
}

}  // namespace pqlab
