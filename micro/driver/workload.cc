#include "workload.h"

#include <algorithm>

#include "counter.h"

namespace pqlab {
namespace {

using Fields = std::vector<Bytes Io::*>;

constexpr size_t kAeadNonceBytes = 12;
constexpr size_t kEspHeaderBytes = 8;  // The associated data of an ESP packet (RFC 4106, section 5).

Fields KeyFields(Operation operation) {
  if (operation == Operation::kKeygen) return {};
  const bool is_public = operation == Operation::kEncaps || operation == Operation::kVerify;
  return {is_public ? &Io::public_key : &Io::secret_key};
}

Fields ReadFields(Operation operation) {
  switch (operation) {
    case Operation::kDecaps:
      return {&Io::ciphertext};
    case Operation::kSign:
      return {&Io::message};
    case Operation::kVerify:
      return {&Io::message, &Io::signature};
    case Operation::kEncrypt:
      return {&Io::message, &Io::nonce, &Io::context};
    case Operation::kDecrypt:
      return {&Io::ciphertext, &Io::nonce, &Io::context};
    default:
      return {};
  }
}

Fields WrittenFields(Operation operation) {
  switch (operation) {
    case Operation::kKeygen:
      return {&Io::public_key, &Io::secret_key};
    case Operation::kEncaps:
      return {&Io::ciphertext, &Io::shared_secret};
    case Operation::kDecaps:
      return {&Io::shared_secret};
    case Operation::kSign:
      return {&Io::signature};
    case Operation::kEncrypt:
      return {&Io::ciphertext};
    case Operation::kDecrypt:
      return {&Io::message};
    default:
      return {};
  }
}

// The two halves of a round trip.
std::pair<Operation, Operation> Halves(Kind kind) {
  if (kind == Kind::kKem) return {Operation::kEncaps, Operation::kDecaps};
  if (kind == Kind::kSignature) return {Operation::kSign, Operation::kVerify};
  return {Operation::kEncrypt, Operation::kDecrypt};
}

void Copy(const Fields& fields, const Io& from, Io& to) {
  for (const auto field : fields) to.*field = from.*field;
}

bool Equal(const Fields& fields, const Io& a, const Io& b) {
  return std::all_of(fields.begin(), fields.end(), [&](auto field) { return a.*field == b.*field; });
}

void Blank(const Fields& fields, Io& io) {
  for (const auto field : fields) std::fill((io.*field).begin(), (io.*field).end(), 0);
}

}  // namespace

Workload::Workload(Algorithm& algorithm, const Request& request)
    : algorithm_(algorithm),
      operation_(request.operation()),
      is_stateful_(operation_ == Operation::kSign && algorithm.signatures_of_a_key),
      key_fields_(KeyFields(operation_)),
      read_fields_(ReadFields(operation_)),
      written_fields_(WrittenFields(operation_)) {
  const size_t count = request.Number("inputs");
  const size_t keys = std::min<size_t>(request.Number("keys", count), count);
  if (keys == 0) throw std::runtime_error("a workload needs an input and a key");
  if (request.Has("given")) {
    TakeSignatures(request, count);
    return;
  }
  Stream seeds(request.Number("seed"));
  Stream key_seeds(seeds.Next());
  while (keys_.size() < (operation_ == Operation::kKeygen || is_stateful_ ? 1 : keys)) {
    MakeKey(key_seeds.Next(), request.Number("key_bytes", 32));
  }
  if (is_stateful_) UseUp(seeds.Next() % algorithm.signatures_of_a_key);
  while (inputs_.size() < count) {
    MakeInput(Stream(seeds.Next()), request.Number("message_bytes", 32), request.Number("prepared", 0));
    // A round trip can cost far more than the keygen that it checks, so only `keys` of those get one.
    if (operation_ != Operation::kKeygen || inputs_.size() <= keys) CheckByRoundTrip(inputs_.size() - 1);
  }
}

// The request has so many public keys, messages and signatures, each kind in one row.
void Workload::TakeSignatures(const Request& request, size_t count) {
  std::vector<Io> given(request.Number("given"));
  for (const auto& [name, field] :
       {std::pair{"public_key", &Io::public_key}, {"message", &Io::message}, {"signature", &Io::signature}}) {
    const Bytes row = request.Hex(name);
    const size_t length = row.size() / given.size();
    for (size_t index = 0; index < given.size(); ++index) {
      (given[index].*field).assign(row.begin() + index * length, row.begin() + (index + 1) * length);
    }
  }
  keys_ = given;
  for (Io& key : keys_) {
    if (request.Number("prepared", 0)) key.prepared_key = algorithm_.PrepareKey(operation_, key);
  }
  for (size_t index = 0; index < count; ++index) {
    inputs_.push_back({0, given[index % given.size()]});
    WarmUp(index);
  }
}

// The inputs begin at a random point of the key's life, so that launches average over all of it.
void Workload::UseUp(uint64_t signatures) {
  state_ = keys_[0].secret_key;
  while (signatures--) {
    Io io;
    io.secret_key = state_;
    io.message = {0};
    Require(Operation::kSign, io);
    MoveOn(io.secret_key);
  }
}

// A key that is spent begins again. It guards nothing.
void Workload::MoveOn(const Bytes& secret_key) {
  state_ = ++signatures_made_ % algorithm_.signatures_of_a_key ? secret_key : keys_[0].secret_key;
}

void Workload::MakeKey(uint64_t seed, size_t cipher_key_bytes) {
  Io& key = keys_.emplace_back();
  const uint64_t start = Nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  if (algorithm_.kind == Kind::kAead) {
    key.secret_key = Stream(seed).Take(cipher_key_bytes);
  } else {
    SeedTape(seed);
    Require(Operation::kKeygen, key);
  }
  keygen_nanoseconds_ += Nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;
}

void Workload::MakeInput(Stream stream, size_t message_bytes, bool prepared) {
  const size_t index = inputs_.size();
  Input& input = inputs_.emplace_back(Input{stream.Next(), {}});
  input.io.message = stream.Take(message_bytes);
  if (algorithm_.kind == Kind::kAead) {
    input.io.nonce = stream.Take(kAeadNonceBytes);
    input.io.context = stream.Take(kEspHeaderBytes);
  }
  const auto [first, second] = Halves(algorithm_.kind);
  if (operation_ == second) {
    Io whole = input.io;
    Copy(KeyFields(first), key(index), whole);
    SeedTape(stream.Next());
    Require(first, whole);
    Copy(WrittenFields(first), whole, input.io);
  }
  Io& its_key = keys_[index % keys_.size()];
  if (prepared && !its_key.prepared_key) its_key.prepared_key = algorithm_.PrepareKey(operation_, its_key);
  if (is_stateful_) input.io.secret_key = state_;
  WarmUp(index);
  if (is_stateful_) MoveOn(work_.secret_key);
  if (operation_ != second) Copy(written_fields_, work_, input.io);
}

void Workload::WarmUp(size_t index) {
  Load(index);
  const uint64_t start = Nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  Require(operation_, work_);
  run_nanoseconds_ += Nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;
  draws_randomness_ = !Draws().empty();
}

void Workload::Require(Operation operation, Io& io) {
  if (!algorithm_.Run(operation, io)) throw WrongAnswer("the library reported an error on a valid input");
  if (operation == Operation::kKeygen) algorithm_.ExpandSecretKey(io);
}

// Holds the answer in work_ to the other half of the algorithm.
void Workload::CheckByRoundTrip(size_t index) {
  const auto [first, second] = Halves(algorithm_.kind);
  Io sent = input(index), received = work_;
  if (operation_ != second) {
    Copy({&Io::public_key, &Io::secret_key}, key(index), sent);
    Copy(written_fields_, work_, sent);
    if (operation_ == Operation::kKeygen) Require(first, sent);
    received = sent;
    Blank(WrittenFields(second), received);
    if (!algorithm_.Run(second, received)) throw WrongAnswer("the library rejected its own output");
  }
  if (!Equal(WrittenFields(second), sent, received)) throw WrongAnswer("a round trip gave another secret");
}

// Copies into the same buffers every time, so that the input is in the cache however many there are.
void Workload::Load(size_t index) {
  algorithm_.Rest();
  Copy(key_fields_, key(index), work_);
  Copy(read_fields_, input(index), work_);
  if (is_stateful_) work_.secret_key = input(index).secret_key;
  Blank(written_fields_, work_);
  work_.prepared_key = key(index).prepared_key;
  SeedTape(inputs_[index].tape_seed);
}

void Workload::Check(size_t index, bool succeeded) {
  if (!succeeded) throw WrongAnswer("the library reported an error on a valid input");
  if (operation_ == Operation::kKeygen) algorithm_.ExpandSecretKey(work_);
  if (Equal(written_fields_, work_, input(index))) return;
  CheckByRoundTrip(index);
  repeatable_ = false;
}

}  // namespace pqlab
