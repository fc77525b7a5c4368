// TLS in wolfSSL, through its own API. Only its OpenSSL layer has calls for the signature scheme, and that
// layer makes every handshake dearer, so the scheme is set and read in the library's structs.
#include <wolfssl/wolfcrypt/settings.h>
extern "C" {  // This header does not say so itself, and others include it, so it comes first.
#include <wolfssl/wolfcrypt/wc_slhdsa.h>
}
#include <wolfssl/internal.h>

#include "tls_library.h"

namespace pqlab::tls {
namespace {

void Need(int result, const std::string& what) {
  if (result == WOLFSSL_SUCCESS) return;
  throw Unsupported("the library does not take " + what + " (" + wolfSSL_ERR_reason_error_string(result) +
                    ")");
}

int Receive(WOLFSSL*, char* output, int most, void* pipe) {
  const int length = static_cast<Pipe*>(pipe)->Read(output, most);
  return length ? length : WOLFSSL_CBIO_ERR_WANT_READ;
}

int Send(WOLFSSL*, char* input, int length, void* pipe) {
  static_cast<Pipe*>(pipe)->Write(input, length);
  return length;
}

using Session = std::unique_ptr<WOLFSSL_SESSION, decltype(&wolfSSL_SESSION_free)>;

class WolfConnection final : public Connection {
 public:
  WolfConnection(WOLFSSL_CTX* context, const Settings& settings, Pipe& pipe, Session& session)
      : ssl_(wolfSSL_new(context), wolfSSL_free), session_(session) {
    WOLFSSL* ssl = ssl_.get();
    if (!ssl) throw Refusal("it cannot make a connection");
    wolfSSL_SetIOReadCtx(ssl, &pipe);
    wolfSSL_SetIOWriteCtx(ssl, &pipe);
    if (settings.is_server) return;
    if (const std::string& name = settings.server_name; !name.empty()) {
      Need(wolfSSL_UseSNI(ssl, WOLFSSL_SNI_HOST_NAME, name.data(), name.size()), "the server's name");
      Need(wolfSSL_check_domain_name(ssl, name.c_str()), "the server's name");
    }
    if (session) wolfSSL_set_session(ssl, session.get());
    Need(wolfSSL_UseKeyShare(ssl, settings.groups[0].number), "the group " + settings.groups[0].name);
  }

  bool Handshake() override { return Progress(wolfSSL_negotiate(ssl_.get())); }
  size_t Read(void* output, size_t most) override { return Progress(wolfSSL_read(ssl_.get(), output, most)); }
  void Write(const void* input, size_t length) override {
    Progress(wolfSSL_write(ssl_.get(), input, length));
  }

  bool has_verified_peer() const override {
    return !ssl_->options.verifyNone && ssl_->options.havePeerCert && ssl_->options.havePeerVerify;
  }

  uint16_t peer_signature() const override {
    if (!ssl_->options.havePeerVerify) return 0;
    const uint8_t hash = ssl_->options.peerHashAlgo;  // It has TLS's own number for it.
    switch (ssl_->options.peerSigAlgo) {
      case ecc_dsa_sa_algo:
        return hash << 8 | 0x03;
      case rsa_pss_sa_algo:
        return 0x0800 | hash;
      case ed25519_sa_algo:
        return 0x0807;
      case mldsa_44_sa_algo:
        return 0x0904;
      case mldsa_65_sa_algo:
        return 0x0905;
      case mldsa_87_sa_algo:
        return 0x0906;
      default:
        return 0;
    }
  }

  void KeepSession() override { session_.reset(wolfSSL_get1_session(ssl_.get())); }

 private:
  size_t Progress(int result) const {
    if (result > 0) return result;
    const int error = wolfSSL_get_error(ssl_.get(), result);
    if (error == WOLFSSL_ERROR_WANT_READ) return 0;
    throw Refusal(wolfSSL_ERR_reason_error_string(error));
  }

  const std::unique_ptr<WOLFSSL, decltype(&wolfSSL_free)> ssl_;
  Session& session_;
};

class WolfContext final : public Context {
 public:
  explicit WolfContext(const Settings& settings)
      : settings_(settings),
        context_(
            wolfSSL_CTX_new(settings.is_server ? wolfTLSv1_3_server_method() : wolfTLSv1_3_client_method()),
            wolfSSL_CTX_free) {
    WOLFSSL_CTX* context = context_.get();
    if (!context) throw std::runtime_error("wolfSSL cannot make a context");
    wolfSSL_CTX_SetIORecv(context, Receive);
    wolfSSL_CTX_SetIOSend(context, Send);
    if (!settings.key.empty()) UseChain();
    if (!settings.root.empty()) Trust();
    Restrict();
    if (settings.is_server) wolfSSL_CTX_set_session_cache_mode(context, WOLFSSL_SESS_CACHE_OFF);
    if (settings.is_server && !settings.uses_tickets) wolfSSL_CTX_no_ticket_TLSv13(context);
  }

  std::unique_ptr<Connection> Open(Pipe& pipe) override {
    return std::make_unique<WolfConnection>(context_.get(), settings_, pipe, session_);
  }

 private:
  void Restrict() {
    std::vector<int> groups;
    for (const Named& group : settings_.groups) {
      groups.push_back(group.number);
      Need(wolfSSL_CTX_set_groups(context_.get(), groups.data(), groups.size()), "the group " + group.name);
    }
    Need(wolfSSL_CTX_set_cipher_list(context_.get(), "TLS13-AES256-GCM-SHA384"), "AES-256-GCM");
    Suites& suites = *context_->suites;
    suites.hashSigAlgo[0] = settings_.signature.number >> 8;
    suites.hashSigAlgo[1] = settings_.signature.number & 0xff;
    suites.hashSigAlgoSz = 2;
  }

  void UseChain() {
    Bytes chain;
    for (const Bytes& each : settings_.chain) chain.insert(chain.end(), each.begin(), each.end());
    const Bytes& key = settings_.key;
    constexpr int kDer = WOLFSSL_FILETYPE_ASN1;
    Need(wolfSSL_CTX_use_certificate_chain_buffer_format(context_.get(), chain.data(), chain.size(), kDer),
         "the chain");
    Need(wolfSSL_CTX_use_PrivateKey_buffer(context_.get(), key.data(), key.size(), kDer), "the key");
  }

  void Trust() {
    const Bytes& root = settings_.root;
    Need(wolfSSL_CTX_load_verify_buffer(context_.get(), root.data(), root.size(), WOLFSSL_FILETYPE_ASN1),
         "the root");
    wolfSSL_CTX_set_verify(context_.get(), WOLFSSL_VERIFY_PEER | WOLFSSL_VERIFY_FAIL_IF_NO_PEER_CERT,
                           nullptr);
  }

  const Settings settings_;
  const std::unique_ptr<WOLFSSL_CTX, decltype(&wolfSSL_CTX_free)> context_;
  Session session_{nullptr, wolfSSL_SESSION_free};
};

}  // namespace

std::unique_ptr<Context> MakeContext(const Settings& settings) {
  static const int started = wolfSSL_Init();
  Need(started, "its own start");
  return std::make_unique<WolfContext>(settings);
}

}  // namespace pqlab::tls
