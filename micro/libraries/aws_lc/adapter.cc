// AWS-LC. Its ML-KEM and ML-DSA are public only through EVP, so that is what is timed.
#include <openssl/dh.h>
#include <openssl/evp.h>

#include "aws_lc_setup.h"
#include "boringssl_classical.h"
#include "crypto/fipsmodule/ml_dsa/ml_dsa.h"
#include "hybrid.h"

namespace pqlab {
namespace {

using KeyContext = bssl::UniquePtr<EVP_PKEY_CTX>;

class EvpScheme : public Scheme<EVP_PKEY> {
 protected:
  // Looks the algorithm up once, as a server would.
  EvpScheme(std::string name, Kind kind, std::vector<std::string> features, int type, int nid,
            int (*set_params)(EVP_PKEY_CTX*, int))
      : Scheme(std::move(name), kind, std::move(features)),
        nid_(nid),
        generator_(EVP_PKEY_CTX_new_id(type, nullptr)) {
    if (!generator_ || !set_params(generator_.get(), nid) || !EVP_PKEY_keygen_init(generator_.get())) {
      throw std::runtime_error("AWS-LC cannot set up " + this->name);
    }
  }

  const int nid_;

 private:
  SecretKey Generate(Bytes& public_key) final {
    EVP_PKEY* made = nullptr;
    if (!EVP_PKEY_keygen(generator_.get(), &made)) return nullptr;
    const SecretKey key = Own(made);
    return Export(EVP_PKEY_get_raw_public_key, *key, public_key) ? key : nullptr;
  }

  bool ExportSecret(EVP_PKEY& key, Bytes& bytes) final {
    return Export(EVP_PKEY_get_raw_private_key, key, bytes);
  }

  static bool Export(int (*get)(const EVP_PKEY*, uint8_t*, size_t*), const EVP_PKEY& key, Bytes& bytes) {
    size_t length = 0;
    if (!get(&key, nullptr, &length)) return false;
    bytes.resize(length);
    return get(&key, bytes.data(), &length);
  }

  const KeyContext generator_;
};

class MlKem final : public EvpScheme {
 public:
  MlKem(std::string name, int nid)
      : EvpScheme(std::move(name), Kind::kKem, {"any-length"}, EVP_PKEY_KEM, nid,
                  EVP_PKEY_CTX_kem_set_params) {}

 private:
  static constexpr size_t kSecretBytes = 32;

  PublicKey ImportPublic(const Bytes& bytes) override {
    return Own(EVP_PKEY_kem_new_raw_public_key(nid_, Data(bytes), bytes.size()));
  }

  SecretKey ImportSecret(const Bytes& bytes) override {
    return Own(EVP_PKEY_kem_new_raw_secret_key(nid_, Data(bytes), bytes.size()));
  }

  bool Encaps(EVP_PKEY& key, Io& io) override {
    const KeyContext context(EVP_PKEY_CTX_new(&key, nullptr));
    size_t ciphertext = 0, secret = 0;
    if (!EVP_PKEY_encapsulate(context.get(), nullptr, &ciphertext, nullptr, &secret)) return false;
    io.ciphertext.resize(ciphertext);
    io.shared_secret.resize(secret);
    return EVP_PKEY_encapsulate(context.get(), io.ciphertext.data(), &ciphertext, io.shared_secret.data(),
                                &secret);
  }

  bool Decaps(EVP_PKEY& key, Io& io) override {
    const KeyContext context(EVP_PKEY_CTX_new(&key, nullptr));
    size_t length = kSecretBytes;
    io.shared_secret.resize(length);
    return EVP_PKEY_decapsulate(context.get(), io.shared_secret.data(), &length, Data(io.ciphertext),
                                io.ciphertext.size());
  }
};

// The internal interface has no public call. It is asked only by test vectors, and is never timed.
class MlDsa final : public EvpScheme {
 public:
  using SignInternal = decltype(&ml_dsa_44_sign_internal);
  using VerifyInternal = decltype(&ml_dsa_44_verify_internal);

  MlDsa(std::string name, int nid, SignInternal sign, VerifyInternal verify)
      : EvpScheme(std::move(name), Kind::kSignature, {"any-length", "context", "internal", "mu"},
                  EVP_PKEY_PQDSA, nid, EVP_PKEY_CTX_pqdsa_set_params),
        sign_internal_(sign),
        verify_internal_(verify) {}

 private:
  PublicKey ImportPublic(const Bytes& bytes) override {
    return Own(EVP_PKEY_pqdsa_new_raw_public_key(nid_, Data(bytes), bytes.size()));
  }

  SecretKey ImportSecret(const Bytes& bytes) override {
    return Own(EVP_PKEY_pqdsa_new_raw_private_key(nid_, Data(bytes), bytes.size()));
  }

  bool Sign(EVP_PKEY& key, Io& io) override {
    size_t length = EVP_PKEY_size(&key);
    io.signature.resize(length);
    uint8_t* signature = io.signature.data();
    const uint8_t* message = Data(io.message);
    if (io.encoding == Encoding::kInternal) {
      uint8_t hedge[32];
      pqlab_randombytes(hedge, sizeof hedge);
      return sign_internal_(io.secret_key.data(), signature, &length, message, io.message.size(), nullptr, 0,
                            hedge);
    }
    if (io.encoding == Encoding::kMu) {
      const KeyContext context(EVP_PKEY_CTX_new(&key, nullptr));
      return EVP_PKEY_sign_init(context.get()) &&
             EVP_PKEY_sign(context.get(), signature, &length, message, io.message.size());
    }
    bssl::ScopedEVP_MD_CTX signer;
    EVP_PKEY_CTX* context = nullptr;
    return EVP_DigestSignInit(signer.get(), &context, nullptr, nullptr, &key) &&
           SetContext(context, io.context) &&
           EVP_DigestSign(signer.get(), signature, &length, message, io.message.size());
  }

  bool Verify(EVP_PKEY& key, Io& io) override {
    const uint8_t *signature = Data(io.signature), *message = Data(io.message);
    const size_t length = io.signature.size();
    if (io.encoding == Encoding::kInternal) {
      return verify_internal_(io.public_key.data(), signature, length, message, io.message.size(), nullptr,
                              0);
    }
    if (io.encoding == Encoding::kMu) {
      const KeyContext context(EVP_PKEY_CTX_new(&key, nullptr));
      return EVP_PKEY_verify_init(context.get()) &&
             EVP_PKEY_verify(context.get(), signature, length, message, io.message.size());
    }
    bssl::ScopedEVP_MD_CTX verifier;
    EVP_PKEY_CTX* context = nullptr;
    return EVP_DigestVerifyInit(verifier.get(), &context, nullptr, nullptr, &key) &&
           SetContext(context, io.context) &&
           EVP_DigestVerify(verifier.get(), signature, length, message, io.message.size());
  }

  static bool SetContext(EVP_PKEY_CTX* context, const Bytes& string) {
    return string.empty() || EVP_PKEY_CTX_set_signature_context(context, string.data(), string.size());
  }

  const SignInternal sign_internal_;
  const VerifyInternal verify_internal_;
};

// AWS-LC's named group has its order too, and then draws an exponent as long as the prime and raises each
// peer's value to that order. The other libraries do neither, so the order is left out here.
class Ffdhe final : public Exchange<BIGNUM, DH> {
 public:
  Ffdhe(std::string name, int nid)
      : Exchange(std::move(name), {"any-length"}),
        group_(DH_new_by_nid(nid)),
        length_(DH_size(group_.get())) {}

 private:
  static constexpr unsigned kExponentBits = 275;  // RFC 7919, appendix A.2

  SecretKey Generate(Bytes& public_key) override {
    const SecretKey key = NewKey();
    return DH_generate_key(key.get()) && Export(DH_get0_pub_key(key.get()), public_key) ? key : nullptr;
  }

  bool ExportSecret(DH& key, Bytes& bytes) override { return Export(DH_get0_priv_key(&key), bytes); }

  PublicKey ImportPublic(const Bytes& bytes) override {
    ExpectLength(bytes, length_);
    return Own(BN_bin2bn(bytes.data(), bytes.size(), nullptr));
  }

  SecretKey ImportSecret(const Bytes& bytes) override {
    const Bytes exponent = Exponent(bytes);
    const SecretKey key = NewKey();
    DH_set0_key(key.get(), nullptr, BN_bin2bn(Data(exponent), exponent.size(), nullptr));
    return key;
  }

  bool Derive(DH& own, BIGNUM& peer, Bytes& shared_secret) override {
    shared_secret.resize(length_);
    return DH_compute_key_padded(shared_secret.data(), &peer, &own) > 0;
  }

  SecretKey NewKey() const {
    const SecretKey key = Own(DH_new());
    DH_set0_pqg(key.get(), BN_dup(DH_get0_p(group_.get())), nullptr, BN_dup(DH_get0_g(group_.get())));
    DH_set_length(key.get(), kExponentBits);
    return key;
  }

  bool Export(const BIGNUM* number, Bytes& bytes) const {
    bytes.resize(length_);
    return BN_bn2bin_padded(bytes.data(), length_, number);
  }

  const bssl::UniquePtr<DH> group_;
  const size_t length_;
};

}  // namespace

Library OpenLibrary() {
  SetUpAwsLc();
  Library library{AWSLC_VERSION_NUMBER_STRING, {}};
#include "algorithms.inc"
  return library;
}

}  // namespace pqlab
