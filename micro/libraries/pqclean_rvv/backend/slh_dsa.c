// SLH-DSA (FIPS 205) from PQClean's SPHINCS+. With SHAKE they differ in two things: the order of the bits
// that choose the FORS leaves, and a prefix to the message.
#include "slh_dsa.h"

#include <stdlib.h>
#include <string.h>

#include "hash.h"

enum { MOST_CONTEXT_BYTES = 255, PREFIX_BYTES = 2 };

// base_2b (algorithm 4) reads each index from its highest bit down, and each byte likewise. PQClean reads
// both from the lowest bit up, so it is handed a digest with the bits where it looks for them.
static void hash_message_reordered(uint8_t* digest, uint64_t* tree, uint32_t* leaf, const uint8_t* randomizer,
                                   const uint8_t* pk, const uint8_t* message, size_t length,
                                   const spx_ctx* ctx) {
  uint8_t standard[SPX_FORS_MSG_BYTES];
  hash_message(standard, tree, leaf, randomizer, pk, message, length, ctx);
  memset(digest, 0, SPX_FORS_MSG_BYTES);
  for (size_t first = 0; first < SPX_FORS_TREES * SPX_FORS_HEIGHT; first += SPX_FORS_HEIGHT) {
    for (size_t j = 0; j < SPX_FORS_HEIGHT; ++j) {
      const size_t from = first + j, to = first + SPX_FORS_HEIGHT - 1 - j;
      digest[to / 8] |= (standard[from / 8] >> (7 - from % 8) & 1) << to % 8;
    }
  }
}

#undef hash_message
#define hash_message hash_message_reordered
#include "sign.c"

// M' of algorithms 22 and 24: a zero, the context's length, the context, and the message. The caller frees
// it.
static uint8_t* prefixed(const uint8_t* message, size_t length, const uint8_t* context,
                         size_t context_length) {
  uint8_t* whole =
      context_length <= MOST_CONTEXT_BYTES ? malloc(PREFIX_BYTES + context_length + length) : NULL;
  if (!whole) return NULL;
  whole[0] = 0;
  whole[1] = context_length;
  if (context_length) memcpy(whole + PREFIX_BYTES, context, context_length);
  if (length) memcpy(whole + PREFIX_BYTES + context_length, message, length);
  return whole;
}

int PQCLEAN(crypto_sign_signature_ctx)(uint8_t* signature, size_t* signature_length, const uint8_t* message,
                                       size_t length, const uint8_t* context, size_t context_length,
                                       const uint8_t* sk) {
  uint8_t* whole = prefixed(message, length, context, context_length);
  const size_t whole_length = PREFIX_BYTES + context_length + length;
  const int status = whole ? crypto_sign_signature(signature, signature_length, whole, whole_length, sk) : -1;
  free(whole);
  return status;
}

int PQCLEAN(crypto_sign_verify_ctx)(const uint8_t* signature, size_t signature_length, const uint8_t* message,
                                    size_t length, const uint8_t* context, size_t context_length,
                                    const uint8_t* pk) {
  uint8_t* whole = prefixed(message, length, context, context_length);
  const size_t whole_length = PREFIX_BYTES + context_length + length;
  const int status = whole ? crypto_sign_verify(signature, signature_length, whole, whole_length, pk) : -1;
  free(whole);
  return status;
}
