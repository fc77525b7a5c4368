// wolfSSL's configuration. It is the same for every choice of algorithms, so an algorithm's code is too.
// It gives the algorithms what this command gives them:
//   ./configure --enable-sp=yes,4096 --enable-keygen --enable-curve25519 --enable-ed25519 --enable-mldsa
//               --enable-slhdsa=yes,sha2 --enable-experimental --enable-falcon
// PQLAB_TUNED adds --enable-sp-asm, and --enable-intelasm --enable-falcon=avx2 or their like for Arm.
#pragma once

#define WOLFSSL_HAVE_ATOMIC_H
#define HAVE_C___ATOMIC 1
#define HAVE_LIMITS_H 1
#define HAVE_THREAD_LS
#define HAVE___UINT128_T 1
#define WOLFSSL_USE_ALIGN
#define WOLFSSL_ASN_TEMPLATE
#define WOLFSSL_EXPERIMENTAL_SETTINGS

// Its defences against timing attacks, which are on unless a user turns them off.
#define TFM_TIMING_RESISTANT
#define ECC_TIMING_RESISTANT
#define WC_RSA_BLINDING

#define NO_DES3
#define NO_DSA
#define NO_MD4
#define NO_MD5
#define NO_OLD_TLS
#define NO_PSK
#define NO_RC4

#define WOLFSSL_SHA224
#define WOLFSSL_SHA384
#define WOLFSSL_SHA512
#define WOLFSSL_SHA3
#define WOLFSSL_SHAKE128
#define WOLFSSL_SHAKE256
#define HAVE_HKDF

#define WOLFSSL_HAVE_MLKEM
#define WOLFSSL_HAVE_MLDSA
#define WOLFSSL_MLDSA_NO_CTX  // It adds the calls that take no context, which are FIPS 204's internal ones.
#define WOLFSSL_HAVE_SLHDSA
#define WOLFSSL_WC_SLHDSA
#define WOLFSSL_SLHDSA_SHA2
#define HAVE_FALCON

#define HAVE_CURVE25519
#define HAVE_ED25519
#define HAVE_ECC
#define HAVE_ECC384
#define ECC_SHAMIR
#define ECC_MIN_KEY_SZ 224
#define HAVE_DH
#define HAVE_FFDHE_2048
#define HAVE_FFDHE_3072
#define WOLFSSL_KEY_GEN
#define WC_RSA_PSS
#define WOLFSSL_PSS_LONG_SALT

#define HAVE_AESGCM
#define GCM_TABLE_4BIT
#define HAVE_CHACHA
#define HAVE_POLY1305

#define WOLFSSL_SP_MATH_ALL
#define WOLFSSL_SP_LARGE_CODE
#define WOLFSSL_HAVE_SP_RSA
#define WOLFSSL_HAVE_SP_DH
#define WOLFSSL_HAVE_SP_ECC
#define WOLFSSL_SP_384
#define WOLFSSL_SP_4096

#define WOLFSSL_TLS13
#define WOLFSSL_PQC_HYBRIDS
#define HAVE_TLS_EXTENSIONS
#define HAVE_SUPPORTED_CURVES

#if defined(PQLAB_TUNED) && defined(__x86_64__)
#define WOLFSSL_X86_64_BUILD
#define USE_INTEL_SPEEDUP
#define WOLFSSL_AESNI
#define WOLFSSL_SP_ASM
#define WOLFSSL_SP_X86_64
#define WOLFSSL_SP_X86_64_ASM
#define WOLFSSL_FALCON_FPR_DOUBLE
#define WOLFSSL_FALCON_FFT_AVX2
#elif defined(PQLAB_TUNED) && defined(__aarch64__)
#define WOLFSSL_AARCH64_BUILD
#define WOLFSSL_ARMASM
#define WOLFSSL_AARCH64_NO_SQRDMLSH
#define WOLFSSL_SP_ASM
#define WOLFSSL_SP_ARM64
#define WOLFSSL_SP_ARM64_ASM
#define WOLFSSL_FALCON_FPR_DOUBLE
#define WOLFSSL_FALCON_FFT_NEON
#define falcon_FFT \
  falcon_FFT_neon  // It has the name of the C that it replaces. Samples must tell them apart.
#else
#define SP_WORD_SIZE 64
#endif

// wolfssl_setup.h defines it.
#define CUSTOM_RAND_GENERATE_BLOCK pqlab_wolfssl_random
#ifndef __ASSEMBLER__
#ifdef __cplusplus
extern "C"
#endif
    int pqlab_wolfssl_random(unsigned char* output, unsigned int length);
#endif
