// SLH-DSA's NIST API: that of PQClean's SPHINCS+, and two functions that take a context.
#include "api.h"
#include "namespace.h"

int PQCLEAN(crypto_sign_signature_ctx)(uint8_t* signature, size_t* signature_length, const uint8_t* message,
                                       size_t length, const uint8_t* context, size_t context_length,
                                       const uint8_t* sk);
int PQCLEAN(crypto_sign_verify_ctx)(const uint8_t* signature, size_t signature_length, const uint8_t* message,
                                    size_t length, const uint8_t* context, size_t context_length,
                                    const uint8_t* pk);
