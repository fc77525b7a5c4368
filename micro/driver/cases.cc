// `case`: one operation on given bytes and given randomness. The controller judges the answer.
#include "verbs.h"

namespace pqlab {
namespace {

const std::pair<const char*, Bytes Io::*> kFields[] = {
    {"public_key", &Io::public_key}, {"secret_key", &Io::secret_key},
    {"ciphertext", &Io::ciphertext}, {"shared_secret", &Io::shared_secret},
    {"message", &Io::message},       {"signature", &Io::signature},
    {"context", &Io::context},       {"nonce", &Io::nonce}};

Encoding EncodingOf(const Request& request) {
  const std::string name = request.Has("encoding") ? request.Word("encoding") : "external";
  if (name == "external") return Encoding::kExternal;
  if (name == "internal") return Encoding::kInternal;
  if (name == "mu") return Encoding::kMu;
  throw std::runtime_error("no encoding " + name);
}

}  // namespace

Io InputsOf(const Request& request) {
  Io io;
  for (const auto& [key, field] : kFields) io.*field = request.Hex(key);
  io.encoding = EncodingOf(request);
  return io;
}

Reply Case(State& state, const Request& request) {
  Algorithm& algorithm = state.algorithm(request);
  Io io = InputsOf(request);
  LoadTape(request.Hex("random"));

  Reply reply;
  try {
    const bool succeeded = algorithm.Run(request.operation(), io);
    if (succeeded && request.operation() == Operation::kKeygen) algorithm.ExpandSecretKey(io);
    reply.Text("status", succeeded ? "ok" : "rejected");
  } catch (const Unsupported& error) {
    return reply.Text("status", "unsupported").Text("reason", error.what());
  }
  for (const auto& [key, field] : kFields) {
    if (!request.Has(key) && !(io.*field).empty()) reply.Hex(key, io.*field);
  }
  return reply.Numbers("draws", Draws()).Flag("from_system", DrewFromSystem());
}

}  // namespace pqlab
