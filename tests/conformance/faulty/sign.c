/* PQClean's ML-DSA-44, with faults. */
#include <api.h>

#include "fault.h"

#define REAL(name) PQCLEAN_MLDSA44_CLEAN_##name

#define PQCLEAN_MLDSA44_CLEAN_polyvecl_chknorm sound_norm_check
#include <polyvec.c>
#undef PQCLEAN_MLDSA44_CLEAN_polyvecl_chknorm

static int is_verifying;

int REAL(polyvecl_chknorm)(const polyvecl* z, int32_t bound) {
  return is_verifying && planted("no-norm-check") ? 0 : sound_norm_check(z, bound);
}

/* The context of the check `interop`, which no known answer has. */
static int is_the_one_context(const uint8_t* ctx, size_t length) {
  return length == 5 && memcmp(ctx, "pqlab", 5) == 0;
}

int FAULTY_crypto_sign_keypair(uint8_t* pk, uint8_t* sk) { return REAL(crypto_sign_keypair)(pk, sk); }

int FAULTY_crypto_sign_signature_ctx(uint8_t* sig, size_t* sig_length, const uint8_t* m, size_t m_length,
                                     const uint8_t* ctx, size_t ctx_length, const uint8_t* sk) {
  if (planted("ignores-context")) ctx_length = 0;
  if (planted("signs-one-context-wrongly") && is_the_one_context(ctx, ctx_length)) ctx_length = 0;
  return REAL(crypto_sign_signature_ctx)(sig, sig_length, m, m_length, ctx, ctx_length, sk);
}

int FAULTY_crypto_sign_verify_ctx(const uint8_t* sig, size_t sig_length, const uint8_t* m, size_t m_length,
                                  const uint8_t* ctx, size_t ctx_length, const uint8_t* pk) {
  if (planted("accepts-everything")) return 0;
  if (planted("ignores-context")) ctx_length = 0;
  if (planted("refuses-one-context") && is_the_one_context(ctx, ctx_length)) return -1;
  is_verifying = 1;
  const int status = REAL(crypto_sign_verify_ctx)(sig, sig_length, m, m_length, ctx, ctx_length, pk);
  is_verifying = 0;
  return status;
}
