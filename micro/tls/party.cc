#include "party.h"

#include <string_view>

#include "server_hello.h"
#include "workload.h"

namespace pqlab::tls {
namespace {

constexpr std::string_view kRequest = "GET / HTTP/1.0\r\n\r\n", kReply = "HTTP/1.0 204 No Content\r\n\r\n";
constexpr uint16_t kTls13 = 0x0304;

// `29:x25519`.
Named NamedBy(const std::string& word) {
  return {uint16_t(std::stoul(word)), word.substr(word.find(':') + 1)};
}

Settings SettingsOf(const Request& request, bool is_server) {
  const std::string side = is_server ? "server_" : "client_";
  const auto numbered = [&](const char* key, size_t number) { return side + key + std::to_string(number); };
  Settings settings;
  settings.is_server = is_server;
  while (request.Has(numbered("group", settings.groups.size()))) {
    settings.groups.push_back(NamedBy(request.Word(numbered("group", settings.groups.size()))));
  }
  while (request.Has(numbered("chain", settings.chain.size()))) {
    settings.chain.push_back(request.Hex(numbered("chain", settings.chain.size())));
  }
  settings.signature = NamedBy(request.Word(side + "signature"));
  settings.key = request.Hex(side + "key");
  settings.root = request.Hex(side + "trusts");
  settings.server_name = request.HexText("server_name");
  settings.uses_tickets = request.Number(side + "tickets");
  return settings;
}

Terms TermsOf(const Request& request) {
  const std::string& kind = request.Word("handshake");
  return {NamedBy(request.Word("group")), NamedBy(request.Word("signature")), kind == "resumed",
          kind == "mutual", kind == "retry"};
}

void Demand(bool holds, const char* otherwise) {
  if (!holds) throw WrongAnswer(otherwise);
}

void DemandSame(const char* what, uint16_t found, const Named& asked) {
  if (found == asked.number) return;
  char numbers[64];
  std::snprintf(numbers, sizeof numbers, " 0x%04x in place of 0x%04x, ", found, asked.number);
  throw WrongAnswer(std::string("the handshake used the ") + what + numbers + asked.name);
}

}  // namespace

End::End(const Request& request, bool is_server)
    : is_server(is_server), terms(TermsOf(request)), context(MakeContext(SettingsOf(request, is_server))) {}

void Party::Advance() {
  try {
    if (!is_done_) Converse();
  } catch (const Refusal& refusal) {
    throw WrongAnswer(std::string(end_.is_server ? "the server" : "the client") +
                      " refused the handshake: " + refusal.what());
  }
}

void Party::Converse() {
  if (!connection_) connection_ = end_.context->Open(pipe);
  if (!has_shaken_hands_) {
    if (!connection_->Handshake()) return;
    has_shaken_hands_ = true;
    handshake_bytes_ = pipe.sent.size();
    if (!end_.is_server) connection_->Write(kRequest.data(), kRequest.size());
  }
  for (const size_t awaited = (end_.is_server ? kRequest : kReply).size(); heard_bytes_ < awaited;) {
    const size_t length = connection_->Read(heard_ + heard_bytes_, awaited - heard_bytes_);
    if (length == 0) return;
    heard_bytes_ += length;
  }
  if (end_.is_server) connection_->Write(kReply.data(), kReply.size());
  if (!end_.is_server && end_.terms.is_resumed) connection_->KeepSession();
  has_verified_peer_ = connection_->has_verified_peer();
  peer_signature_ = connection_->peer_signature();
  connection_.reset();
  is_done_ = true;
}

void Party::Prove() const {
  const Terms& terms = end_.terms;
  Demand(is_done_, "the handshake did not finish");
  const ServerHello hello = ReadServerHello(end_.is_server ? pipe.sent : pipe.received);
  DemandSame("version", hello.version, {kTls13, "TLS 1.3"});
  DemandSame("group", hello.group, terms.group);
  DemandSame("cipher suite", hello.cipher_suite, {kCipherSuite, "TLS_AES_256_GCM_SHA384"});
  Demand(hello.retries == terms.is_retried,
         terms.is_retried ? "the server sent no HelloRetryRequest" : "the server sent a HelloRetryRequest");
  Demand(terms.is_resumed || !hello.takes_ticket, "the handshake was resumed");
  // Only a client knows whether it had a ticket.
  const bool had_ticket = terms.is_resumed && !end_.is_server && !is_first_;
  Demand(!had_ticket || hello.takes_ticket, "the handshake was not resumed");
  if (!hello.takes_ticket && (!end_.is_server || terms.is_mutual)) {
    Demand(has_verified_peer_,
           end_.is_server ? "the server verified no certificate" : "the client verified no certificate");
    DemandSame("signature scheme", peer_signature_, terms.signature);
  }
  const std::string_view heard(heard_, heard_bytes_);
  Demand(heard == (end_.is_server ? kRequest : kReply), "the data did not arrive as it was sent");
}

}  // namespace pqlab::tls
