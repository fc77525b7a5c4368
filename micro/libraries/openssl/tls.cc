// TLS in OpenSSL 3.0 or later.
#include "libssl.h"

namespace pqlab::tls {

void Restrict(SSL_CTX* context, const Settings& settings) {
  std::string groups;
  for (const Named& group : settings.groups) {
    groups += (groups.empty() ? "" : ":") + group.name;
    Need(SSL_CTX_set1_groups_list(context, groups.c_str()), "the group " + group.name);
  }
  const std::string& scheme = settings.signature.name;
  Need(SSL_CTX_set1_sigalgs_list(context, scheme.c_str()), "the signature scheme " + scheme);
  // SSL_OP_NO_TX_CERTIFICATE_COMPRESSION and its RX twin. A newer library may run under older headers.
  SSL_CTX_set_options(context, uint64_t{1} << 32 | uint64_t{1} << 33);
}

}  // namespace pqlab::tls
