// A hybrid group of TLS 1.3, for a library that has it only inside its handshake. There too it is ML-KEM and
// a curve, called one after the other, and each key, ciphertext and secret is the two of theirs joined.
#pragma once

#include <array>

#include "algorithm.h"

namespace pqlab {

class Hybrid final : public Algorithm {
 public:
  enum Order { kLatticeFirst, kCurveFirst };

  Hybrid(std::string name, std::unique_ptr<Algorithm> lattice, std::unique_ptr<Algorithm> curve, Order order)
      : Algorithm(std::move(name), Kind::kKem),
        lengths_(lattice->name == "ML-KEM-768" ? kMlKem768 : kMlKem1024),
        lattice_(std::move(lattice)),
        curve_(std::move(curve)),
        order_(order) {
    features = {"prepared"};
  }

  std::shared_ptr<void> PrepareKey(Operation operation, const Io& io) override {
    SplitKey(operation, io);
    const Keys keys = {lattice_->PrepareKey(operation, lattice_io_),
                       curve_->PrepareKey(operation, curve_io_)};
    return keys[0] && keys[1] ? std::make_shared<Keys>(keys) : nullptr;
  }

  bool Run(Operation operation, Io& io) override {
    const Keys* prepared = static_cast<Keys*>(io.prepared_key.get());
    lattice_io_.prepared_key = prepared ? (*prepared)[0] : nullptr;
    curve_io_.prepared_key = prepared ? (*prepared)[1] : nullptr;
    if (!prepared && operation != Operation::kKeygen) SplitKey(operation, io);
    if (operation == Operation::kDecaps) Split(&Io::ciphertext, lengths_.ciphertext, io);

    if (!lattice_->Run(operation, lattice_io_) || !curve_->Run(operation, curve_io_)) return false;

    if (operation == Operation::kKeygen) {
      Join(&Io::public_key, io);
      Join(&Io::secret_key, io);
      return true;
    }
    if (operation == Operation::kEncaps) Join(&Io::ciphertext, io);
    Join(&Io::shared_secret, io);
    return true;
  }

 private:
  using Keys = std::array<std::shared_ptr<void>, 2>;
  using Field = Bytes Io::*;

  // FIPS 203, table 3.
  struct LatticeLengths {
    size_t public_key, secret_key, ciphertext;
  };
  static constexpr LatticeLengths kMlKem768 = {1184, 2400, 1088}, kMlKem1024 = {1568, 3168, 1568};

  void SplitKey(Operation operation, const Io& io) {
    if (operation == Operation::kEncaps) return Split(&Io::public_key, lengths_.public_key, io);
    Split(&Io::secret_key, lengths_.secret_key, io);
  }

  // The curve gets what is left, and so is the one to judge a wrong length.
  void Split(Field field, size_t lattice_length, const Io& io) {
    const Bytes& whole = io.*field;
    if (whole.size() <= lattice_length) throw Unsupported("the input is too short to be split in two");
    const auto middle =
        order_ == kLatticeFirst ? whole.begin() + lattice_length : whole.end() - lattice_length;
    (first().*field).assign(whole.begin(), middle);
    (second().*field).assign(middle, whole.end());
  }

  void Join(Field field, Io& io) {
    Bytes& whole = io.*field;
    whole = first().*field;
    whole.insert(whole.end(), (second().*field).begin(), (second().*field).end());
  }

  Io& first() { return order_ == kLatticeFirst ? lattice_io_ : curve_io_; }
  Io& second() { return order_ == kLatticeFirst ? curve_io_ : lattice_io_; }

  const LatticeLengths lengths_;
  const std::unique_ptr<Algorithm> lattice_, curve_;
  const Order order_;
  Io lattice_io_, curve_io_;  // Kept, so that a timed call does not allocate them.
};

}  // namespace pqlab
