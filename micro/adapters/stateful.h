// LMS and XMSS, bytes in and bytes out: to sign is to load the stored key, sign, and store it again.
#pragma once

#include "algorithm.h"

namespace pqlab {

struct StatefulSet {
  const char* name;
  unsigned height;
  bool only_verifies;  // Its tree is too tall to make.
};

class Stateful : public Algorithm {
 public:
  explicit Stateful(const StatefulSet& set) : Algorithm(set.name, Kind::kSignature), set_(set) {
    if (set.only_verifies) features.push_back("verify-only");
    // A stored LMS key has no tree, so each signature builds it again, and all cost the same. An XMSS key
    // carries part of its tree along, at a cost that depends on the leaf. Libraries leave its last leaf out.
    if (name.rfind("XMSS", 0) == 0) signatures_of_a_key = (uint64_t(1) << set.height) - 1;
  }

  bool Run(Operation operation, Io& io) final {
    if (io.encoding != Encoding::kExternal || !io.context.empty()) throw Unsupported("it takes no context");
    if (operation == Operation::kVerify) return Verify(io);
    if (set_.only_verifies) throw Unsupported("its tree is too tall to make");
    if (operation == Operation::kKeygen) return Keygen(io);
    if (operation != Operation::kSign) throw Unsupported("no such operation");
    if (signatures_of_a_key) return Sign(io, io.secret_key);
    return Sign(io, updated_);
  }

 protected:
  // Libraries take a null pointer for a missing message, not for an empty one.
  static const uint8_t* MessageOf(const Io& io) {
    return io.message.empty() ? reinterpret_cast<const uint8_t*>("") : io.message.data();
  }

 private:
  virtual bool Keygen(Io& io) = 0;
  virtual bool Sign(Io& io, Bytes& updated_secret_key) = 0;
  virtual bool Verify(const Io& io) = 0;

  const StatefulSet set_;
  Bytes updated_;
};

}  // namespace pqlab
