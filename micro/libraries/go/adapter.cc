// Go's standard library, through the C archive that is made of glue/.
#include <map>

#include "glue/call.h"
#include "hybrid.h"

extern "C" {
char* pqlab_go_version();
uintptr_t pqlab_go_scheme(const char* name);
uintptr_t pqlab_go_prepare(pqlab_go_call*);
void pqlab_go_release(uintptr_t key);
int pqlab_go_run(pqlab_go_call*);
void pqlab_go_rest();
void pqlab_go_cross();
}

namespace pqlab {
namespace {

constexpr size_t kLongestOutput = 8192;  // ML-DSA-87's secret key has 4,896 bytes.
constexpr size_t kNonceBytes = 12, kTagBytes = 16;

pqlab_go_bytes View(const Bytes& bytes) { return {const_cast<uint8_t*>(bytes.data()), bytes.size()}; }

class GoScheme final : public Algorithm {
 public:
  GoScheme(const char* name, Kind kind)
      : Algorithm(name, kind),
        scheme_(pqlab_go_scheme(name)),
        is_ml_dsa_(this->name.rfind("ML-DSA", 0) == 0) {
    if (!scheme_) throw std::runtime_error("this Go has no " + this->name);
    features = {"prepared", "any-length", "runtime"};
    if (is_ml_dsa_) features.insert(features.end(), {"context", "mu"});
  }

  void Rest() override { pqlab_go_rest(); }

  int Cross() override {
    pqlab_go_cross();
    return 1;
  }

  void ExpandSecretKey(Io& io) override {
    if (!is_ml_dsa_) return;
    Bytes& expanded = expanded_[io.secret_key];
    pqlab_go_call call = Call(Operation::kKeygen, io);
    call.operation = PQLAB_GO_EXPAND;
    if (expanded.empty() && !Produce(call, &expanded)) throw std::runtime_error("Go refused its own seed");
    io.secret_key = expanded;
  }

  std::shared_ptr<void> PrepareKey(Operation operation, const Io& io) override {
    pqlab_go_call call = Call(operation, io);
    const uintptr_t key = pqlab_go_prepare(&call);
    if (!key) return nullptr;
    return {reinterpret_cast<void*>(key), [key](void*) { pqlab_go_release(key); }};
  }

  bool Run(Operation operation, Io& io) override {
    pqlab_go_call call = Call(operation, io);
    call.prepared_key = reinterpret_cast<uintptr_t>(io.prepared_key.get());
    switch (operation) {
      case Operation::kKeygen:
        return Produce(call, &io.public_key, &io.secret_key);
      case Operation::kEncaps:
        return Produce(call, &io.shared_secret, &io.ciphertext);
      case Operation::kDecaps:
        return Produce(call, &io.shared_secret);
      case Operation::kSign:
        return Produce(call, &io.signature);
      case Operation::kVerify:
        return Produce(call);
      case Operation::kEncrypt:
        return InPlace(call, io.ciphertext, io.message.size() + kTagBytes);
      default:
        return io.ciphertext.size() >= kTagBytes &&
               InPlace(call, io.message, io.ciphertext.size() - kTagBytes);
    }
  }

 private:
  pqlab_go_call Call(Operation operation, const Io& io) const {
    const bool is_public = operation == Operation::kEncaps || operation == Operation::kVerify;
    pqlab_go_call call{};
    call.scheme = scheme_;
    call.operation = OperationOf(operation, io);
    call.key = View(is_public ? io.public_key : io.secret_key);
    call.message = View(io.message);
    call.context = View(io.context);
    call.nonce = View(io.nonce);
    call.sealed = View(kind == Kind::kSignature ? io.signature : io.ciphertext);
    return call;
  }

  pqlab_go_operation OperationOf(Operation operation, const Io& io) const {
    if (operation == Operation::kKeygen && kind != Kind::kAead) return PQLAB_GO_KEYGEN;
    if (operation == Operation::kEncaps && kind == Kind::kKem) return PQLAB_GO_ENCAPS;
    if (operation == Operation::kDecaps && kind == Kind::kKem) return PQLAB_GO_DECAPS;
    if (operation == Operation::kEncrypt && kind == Kind::kAead) return PQLAB_GO_ENCRYPT;
    if (operation == Operation::kDecrypt && kind == Kind::kAead) return PQLAB_GO_DECRYPT;
    if (kind != Kind::kSignature || (operation != Operation::kSign && operation != Operation::kVerify)) {
      throw Unsupported("no such operation");
    }
    if (!io.context.empty() && !is_ml_dsa_) throw Unsupported("the algorithm has no context");
    if (io.encoding == Encoding::kExternal)
      return operation == Operation::kSign ? PQLAB_GO_SIGN : PQLAB_GO_VERIFY;
    if (io.encoding == Encoding::kMu && operation == Operation::kSign && is_ml_dsa_) return PQLAB_GO_SIGN_MU;
    throw Unsupported("Go has the external interface, and an external mu for signing alone");
  }

  bool Produce(pqlab_go_call& call, Bytes* first = nullptr, Bytes* second = nullptr) {
    call.first = {room_[0], kLongestOutput};
    call.second = {room_[1], kLongestOutput};
    if (!pqlab_go_run(&call)) return false;
    if (first) first->assign(room_[0], room_[0] + call.first.length);
    if (second) second->assign(room_[1], room_[1] + call.second.length);
    return true;
  }

  // A cipher writes straight into its output, since one more copy of a packet would show.
  static bool InPlace(pqlab_go_call& call, Bytes& output, size_t length) {
    if (call.nonce.length != kNonceBytes) throw Unsupported("the adapter takes nonces of 12 bytes");
    output.resize(length);
    call.first = View(output);
    return pqlab_go_run(&call);
  }

  const uintptr_t scheme_;
  const bool is_ml_dsa_;
  std::map<Bytes, Bytes> expanded_;  // By seed. A measurement of energy would count each new expansion.
  uint8_t room_[2][kLongestOutput];
};

std::unique_ptr<Algorithm> Single(const char* name, Kind kind = Kind::kKem) {
  return std::make_unique<GoScheme>(name, kind);
}

// crypto/tls joins the two in the same way.
class GoHybrid final : public Algorithm {
 public:
  GoHybrid(const char* name, const char* lattice, const char* curve, Hybrid::Order order)
      : Algorithm(name, Kind::kKem), hybrid_(name, Single(lattice), Single(curve), order) {
    features = {"prepared", "runtime"};
  }

  void Rest() override { pqlab_go_rest(); }

  int Cross() override {
    pqlab_go_cross();
    return 2;
  }

  std::shared_ptr<void> PrepareKey(Operation operation, const Io& io) override {
    return hybrid_.PrepareKey(operation, io);
  }

  bool Run(Operation operation, Io& io) override { return hybrid_.Run(operation, io); }

 private:
  Hybrid hybrid_;
};

}  // namespace

Library OpenLibrary() {
  Library library{pqlab_go_version(), {}};
  std::unique_ptr<Algorithm> made[] = {
#include "algorithms.inc"
  };
  for (auto& algorithm : made) library.algorithms.push_back(std::move(algorithm));
  return library;
}

}  // namespace pqlab
