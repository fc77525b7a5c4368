// What an adapter gives the driver. One executable links exactly one adapter and its library.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace pqlab {

using Bytes = std::vector<uint8_t>;

enum class Kind { kKem, kSignature, kAead };
enum class Operation { kKeygen, kEncaps, kDecaps, kSign, kVerify, kEncrypt, kDecrypt };

// What `message` holds, in the terms of FIPS 204: M itself (Algorithm 2), M' (Algorithm 7), or mu.
enum class Encoding { kExternal, kInternal, kMu };

// An operation reads some of these and writes others: bytes in, bytes out.
struct Io {
  Bytes public_key, secret_key, ciphertext, shared_secret, message, signature, context, nonce;
  Encoding encoding = Encoding::kExternal;
  std::shared_ptr<void> prepared_key;  // If set, it is used in place of the key's bytes.
};

// The library's API has no way to say this case, such as a key of another length.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Algorithm {
 public:
  Algorithm(std::string name, Kind kind) : name(std::move(name)), kind(kind) {}
  virtual ~Algorithm() = default;

  // Returns false if the library reports an error or rejects the input.
  virtual bool Run(Operation operation, Io& io) = 0;

  // The key that `operation` needs, as the library's own object. Only with the feature "prepared".
  virtual std::shared_ptr<void> PrepareKey(Operation, const Io&) {
    throw Unsupported("the library has no prepared keys");
  }

  // After a keygen, and outside its timing: for a library whose secret key is a seed, and which can give the
  // standard's expanded key only by work that none of its users does.
  virtual void ExpandSecretKey(Io&) {}

  // For a library with a runtime of its own, which has the feature "runtime". Before each timed run, it may
  // collect its garbage.
  virtual void Rest() {}

  // Calls into that runtime and back, doing nothing there. It returns how many such calls one Run makes.
  virtual int Cross() { return 0; }

  const std::string name;
  const Kind kind;
  std::vector<std::string> features;  // of: context, internal, mu, any-length, prepared, verify-only, runtime
  // Of a stateful key whose signatures differ in cost: how many it can make. Each updates `secret_key`.
  uint64_t signatures_of_a_key = 0;
};

struct Library {
  std::string version;
  std::vector<std::unique_ptr<Algorithm>> algorithms;
};

// Defined by the adapter.
Library OpenLibrary();

}  // namespace pqlab

// The adapter routes all of its library's randomness here.
extern "C" void pqlab_randombytes(uint8_t* output, size_t length);
