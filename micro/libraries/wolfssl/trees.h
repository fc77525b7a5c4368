// wolfSSL's LMS and XMSS. It reads and writes a secret key through two callbacks.
#pragma once

#include <wolfssl/wolfcrypt/wc_lms.h>
#include <wolfssl/wolfcrypt/wc_xmss.h>

#include "stateful.h"
#include "wolfssl_keys.h"

namespace pqlab {

struct KeyStore {
  const Bytes* stored;
  Bytes* updated;

  template <typename Status, Status kDone>
  static Status Write(const byte* key, word32 length, void* store) {
    static_cast<KeyStore*>(store)->updated->assign(key, key + length);
    return kDone;
  }

  template <typename Status, Status kDone, Status kFailed>
  static Status Read(byte* key, word32 length, void* store) {
    const Bytes& stored = *static_cast<KeyStore*>(store)->stored;
    if (stored.size() != length) return kFailed;
    std::copy(stored.begin(), stored.end(), key);
    return kDone;
  }
};

// The two have the same calls, under their own prefixes.
#define PQLAB_TREE_CALLS(Key)                                    \
  static constexpr auto kSetContext = wc_##Key##_SetContext;     \
  static constexpr auto kMakeKey = wc_##Key##_MakeKey;           \
  static constexpr auto kReload = wc_##Key##_Reload;             \
  static constexpr auto kExport = wc_##Key##_ExportPubRaw;       \
  static constexpr auto kImport = wc_##Key##_ImportPubRaw;       \
  static constexpr auto kSignatureLength = wc_##Key##_GetSigLen; \
  static constexpr auto kSign = wc_##Key##_Sign;                 \
  static constexpr auto kVerify = wc_##Key##_Verify

struct LmsCalls {
  PQLAB_TREE_CALLS(LmsKey);

  static std::shared_ptr<LmsKey> New(const std::string& name, unsigned height) {
    const int width = name.back() - '0', hash = name.find("-192-") == name.npos ? LMS_SHA256 : LMS_SHA256_192;
    auto key = NewKey(wc_LmsKey_Free, wc_LmsKey_Init, nullptr, INVALID_DEVID);
    const bool is_ready =
        key && wc_LmsKey_SetParameters_ex(key.get(), 1, height, width, hash) == 0 &&
        wc_LmsKey_SetWriteCb(key.get(), KeyStore::Write<int, WC_LMS_RC_SAVED_TO_NV_MEMORY>) == 0 &&
        wc_LmsKey_SetReadCb(key.get(), KeyStore::Read<int, WC_LMS_RC_READ_TO_MEMORY, WC_LMS_RC_READ_FAIL>) ==
            0;
    return is_ready ? key : nullptr;
  }
};

struct XmssCalls {
  PQLAB_TREE_CALLS(XmssKey);

  static std::shared_ptr<XmssKey> New(const std::string& name, unsigned) {
    auto key = NewKey(wc_XmssKey_Free, wc_XmssKey_Init, nullptr, INVALID_DEVID);
    const bool is_ready =
        key && wc_XmssKey_SetParamStr(key.get(), name.c_str()) == 0 &&
        wc_XmssKey_SetWriteCb(key.get(), KeyStore::Write<wc_XmssRc, WC_XMSS_RC_SAVED_TO_NV_MEMORY>) == 0 &&
        wc_XmssKey_SetReadCb(key.get(),
                             KeyStore::Read<wc_XmssRc, WC_XMSS_RC_READ_TO_MEMORY, WC_XMSS_RC_READ_FAIL>) == 0;
    return is_ready ? key : nullptr;
  }
};

template <typename Calls>
class Tree final : public Stateful {
 public:
  Tree(const char* name, unsigned height, bool only_verifies)
      : Stateful({name, height, only_verifies}), height_(height) {}

 private:
  bool Keygen(Io& io) override {
    constexpr size_t kLongestPublicKey = 68;
    KeyStore store{&io.secret_key, &io.secret_key};
    const auto key = Calls::New(name, height_);
    return key && Calls::kSetContext(key.get(), &store) == 0 && Calls::kMakeKey(key.get(), Rng()) == 0 &&
           Produce(io.public_key, kLongestPublicKey,
                   [&](byte* output, word32* length) { return Calls::kExport(key.get(), output, length); });
  }

  bool Sign(Io& io, Bytes& updated) override {
    KeyStore store{&io.secret_key, &updated};
    const auto key = Calls::New(name, height_);
    word32 room = 0;
    return key && Calls::kSetContext(key.get(), &store) == 0 && Calls::kReload(key.get()) == 0 &&
           Calls::kSignatureLength(key.get(), &room) == 0 &&
           Produce(io.signature, room, [&](byte* output, word32* length) {
             return Calls::kSign(key.get(), output, length, MessageOf(io), io.message.size());
           });
  }

  bool Verify(const Io& io) override {
    const auto key = Calls::New(name, height_);
    return key && Calls::kImport(key.get(), Data(io.public_key), io.public_key.size()) == 0 &&
           Calls::kVerify(key.get(), Data(io.signature), io.signature.size(), MessageOf(io),
                          io.message.size()) == 0;
  }

  const unsigned height_;
};

using Lms = Tree<LmsCalls>;
using Xmss = Tree<XmssCalls>;

}  // namespace pqlab
