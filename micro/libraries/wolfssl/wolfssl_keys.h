// What the schemes of wolfSSL's adapter share. Its calls return 0 for success.
#pragma once

#include "schemes.h"
#include "wolfssl_setup.h"

namespace pqlab {

// The library's calls take a generator, though all that they draw comes from pqlab_wolfssl_random.
inline WC_RNG* Rng() {
  static WC_RNG rng;
  static const bool is_ready = wc_InitRng(&rng) == 0;
  return is_ready ? &rng : nullptr;
}

// A key after `init(key, arguments...)`, which `free` ends. Null if the library refuses.
template <typename Key, typename Result, typename... Parameters, typename... Arguments>
std::shared_ptr<Key> NewKey(Result (*free)(Key*), int (*init)(Key*, Parameters...), Arguments... arguments) {
  std::unique_ptr<Key> key(new Key);
  if (init(key.get(), arguments...) != 0) return nullptr;
  return std::shared_ptr<Key>(key.release(), [free](Key* done) {
    free(done);
    delete done;
  });
}

// For a call that is told how much room it has, and says how much of it it wrote.
template <typename Call>
bool Produce(Bytes& output, size_t room, Call call) {
  word32 length = room;
  output.resize(room);
  if (call(output.data(), &length) != 0) return false;
  output.resize(length);
  return true;
}

}  // namespace pqlab
