// TLS in AWS-LC.
#include "libssl.h"

namespace pqlab::tls {

void Restrict(SSL_CTX* context, const Settings& settings) {
  std::vector<uint16_t> groups;
  for (const Named& group : settings.groups) {
    groups.push_back(group.number);
    Need(SSL_CTX_set1_group_ids(context, groups.data(), groups.size()), "the group " + group.name);
  }
  const Named& scheme = settings.signature;
  Need(SSL_CTX_set_signing_algorithm_prefs(context, &scheme.number, 1) &&
           SSL_CTX_set_verify_algorithm_prefs(context, &scheme.number, 1),
       "the signature scheme " + scheme.name);
}

}  // namespace pqlab::tls
