// TLS through the API that OpenSSL and its forks share. The file that includes this defines `Restrict`.
#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509.h>

#include "tls_library.h"

namespace pqlab::tls {

// Leaves the context only the settings' groups and signature scheme, or throws Unsupported.
void Restrict(SSL_CTX* context, const Settings& settings);

// The library's oldest error. It empties the queue.
inline std::string LibraryError() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return reason ? reason : "no reason given";
}

inline void Need(bool succeeded, const std::string& what) {
  if (!succeeded) throw Unsupported("the library does not take " + what + " (" + LibraryError() + ")");
}

inline BIO* NewBio(Pipe& pipe) {
  static BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "pipe");
    BIO_meth_set_write(made, [](BIO* bio, const char* input, int length) {
      static_cast<Pipe*>(BIO_get_data(bio))->Write(input, length);
      return length;
    });
    BIO_meth_set_read(made, [](BIO* bio, char* output, int most) {
      const int length = static_cast<Pipe*>(BIO_get_data(bio))->Read(output, most);
      BIO_clear_retry_flags(bio);
      if (length == 0) BIO_set_retry_read(bio);
      return length ? length : -1;
    });
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return long{command == BIO_CTRL_FLUSH}; });
    return made;
  }();
  BIO* bio = BIO_new(method);
  BIO_set_data(bio, &pipe);
  BIO_set_init(bio, 1);
  return bio;
}

using Session = std::unique_ptr<SSL_SESSION, decltype(&SSL_SESSION_free)>;

class SslConnection final : public Connection {
 public:
  SslConnection(SSL_CTX* context, const Settings& settings, Pipe& pipe, Session& session)
      : ssl_(SSL_new(context)), session_(session) {
    if (!ssl_) throw Refusal(LibraryError());
    BIO* bio = NewBio(pipe);
    SSL_set_bio(ssl_, bio, bio);
    SSL_set_msg_callback(ssl_, OnMessage);
    SSL_set_msg_callback_arg(ssl_, this);
    if (settings.is_server) {
      SSL_set_accept_state(ssl_);
      return;
    }
    SSL_set_connect_state(ssl_);
    if (!settings.server_name.empty()) SSL_set_tlsext_host_name(ssl_, settings.server_name.c_str());
    if (settings.uses_tickets) SSL_set_app_data(ssl_, this);
    if (session) SSL_set_session(ssl_, session.get());
  }

  ~SslConnection() override {
    SSL_set_shutdown(ssl_, SSL_SENT_SHUTDOWN | SSL_RECEIVED_SHUTDOWN);  // Or its session would be spoilt.
    SSL_free(ssl_);
  }

  bool Handshake() override { return Progress(SSL_do_handshake(ssl_)); }
  size_t Read(void* output, size_t most) override { return Progress(SSL_read(ssl_, output, most)); }
  void Write(const void* input, size_t length) override { Progress(SSL_write(ssl_, input, length)); }

  bool has_verified_peer() const override {
    return peer_signature_ && SSL_get_verify_result(ssl_) == X509_V_OK;
  }

  uint16_t peer_signature() const override { return peer_signature_; }

#ifdef OPENSSL_IS_AWSLC
  // It hands a ticket only to a callback. OpenSSL has that too, but then spoils each ticket at its first use.
  void KeepSession() override {}
  static int OnTicket(SSL* ssl, SSL_SESSION* session) {
    static_cast<SslConnection*>(SSL_get_app_data(ssl))->session_.reset(session);
    return 1;
  }
#else
  void KeepSession() override { session_.reset(SSL_get1_session(ssl_)); }
#endif

 private:
  static void OnMessage(int is_sent, int, int type, const void* message, size_t length, SSL*, void* self) {
    const auto* bytes = static_cast<const uint8_t*>(message);
    if (!is_sent && type == SSL3_RT_HANDSHAKE && length >= 6 && bytes[0] == SSL3_MT_CERTIFICATE_VERIFY) {
      static_cast<SslConnection*>(self)->peer_signature_ = bytes[4] << 8 | bytes[5];
    }
  }

  size_t Progress(int result) const {
    if (result > 0) return result;
    if (SSL_get_error(ssl_, result) == SSL_ERROR_WANT_READ) return 0;
    const long verdict = SSL_get_verify_result(ssl_);
    const std::string error = LibraryError();
    throw Refusal(verdict == X509_V_OK ? error : error + ": " + X509_verify_cert_error_string(verdict));
  }

  SSL* const ssl_;
  Session& session_;
  uint16_t peer_signature_ = 0;
};

class SslContext final : public Context {
 public:
  explicit SslContext(const Settings& settings) : settings_(settings) {
    SSL_CTX* context = context_.get();
    Need(context && SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION), "TLS 1.3");
    Need(SSL_CTX_set_ciphersuites(context, "TLS_AES_256_GCM_SHA384"), "AES-256-GCM");
    Restrict(context, settings);
    SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, settings.uses_tickets);
#ifdef OPENSSL_IS_AWSLC
    if (settings.uses_tickets && !settings.is_server) {
      SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT);
      SSL_CTX_sess_set_new_cb(context, SslConnection::OnTicket);
    }
#endif
    if (!settings.key.empty()) UseChain();
    if (!settings.root.empty()) Trust();
  }

  std::unique_ptr<Connection> Open(Pipe& pipe) override {
    return std::make_unique<SslConnection>(context_.get(), settings_, pipe, session_);
  }

 private:
  static std::unique_ptr<X509, decltype(&X509_free)> Parse(const Bytes& der) {
    const uint8_t* start = der.data();
    X509* certificate = d2i_X509(nullptr, &start, der.size());
    Need(certificate, "a certificate");
    return {certificate, X509_free};
  }

  void UseChain() {
    const uint8_t* start = settings_.key.data();
    const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
        d2i_AutoPrivateKey(nullptr, &start, settings_.key.size()), EVP_PKEY_free);
    Need(bool(key), "the key");
    Need(SSL_CTX_use_certificate(context_.get(), Parse(settings_.chain[0]).get()), "the leaf");
    Need(SSL_CTX_use_PrivateKey(context_.get(), key.get()), "the key");
    for (size_t i = 1; i < settings_.chain.size(); ++i) {
      Need(SSL_CTX_add1_chain_cert(context_.get(), Parse(settings_.chain[i]).get()), "an intermediate");
    }
  }

  void Trust() {
    SSL_CTX* context = context_.get();
    Need(X509_STORE_add_cert(SSL_CTX_get_cert_store(context), Parse(settings_.root).get()), "the root");
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    X509_VERIFY_PARAM* checks = SSL_CTX_get0_param(context);
    X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN);  // A user's root may be cross-signed.
    const std::string& name = settings_.server_name;
    if (!settings_.is_server && !name.empty()) {
      Need(X509_VERIFY_PARAM_set1_host(checks, name.c_str(), name.size()), "the server's name");
    }
  }

  const Settings settings_;
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context_{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  Session session_{nullptr, SSL_SESSION_free};
};

std::unique_ptr<Context> MakeContext(const Settings& settings) {
  return std::make_unique<SslContext>(settings);
}

}  // namespace pqlab::tls
