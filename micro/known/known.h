// A stand-in for a KEM, whose operations take a known number of cycles.
#include <stdint.h>

#define KNOWN_CRYPTO_PUBLICKEYBYTES 8
#define KNOWN_CRYPTO_SECRETKEYBYTES 8
#define KNOWN_CRYPTO_CIPHERTEXTBYTES 8
#define KNOWN_CRYPTO_BYTES 8

int KNOWN_crypto_kem_keypair(uint8_t* pk, uint8_t* sk);
int KNOWN_crypto_kem_enc(uint8_t* ct, uint8_t* ss, const uint8_t* pk);
int KNOWN_crypto_kem_dec(uint8_t* ss, const uint8_t* ct, const uint8_t* sk);
