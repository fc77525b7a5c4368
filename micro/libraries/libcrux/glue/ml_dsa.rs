//! Signing is hedged. With `is_internal`, the message is M' of FIPS 204, algorithm 7.

use core::slice;

/// As `Signed` in adapter.cc.
#[repr(C)]
pub struct Signed {
    message: *const u8,
    message_bytes: usize,
    context: *const u8,
    context_bytes: usize,
    is_internal: bool,
}

impl Signed {
    unsafe fn parts(&self) -> (&[u8], &[u8]) {
        let message = slice::from_raw_parts(self.message, self.message_bytes);
        (message, slice::from_raw_parts(self.context, self.context_bytes))
    }
}

/// As `MlDsaApi` in adapter.cc.
#[repr(C)]
pub struct Api {
    public_key_bytes: usize,
    secret_key_bytes: usize,
    signature_bytes: usize,
    keygen: unsafe extern "C" fn(*mut u8, *mut u8),
    sign: unsafe extern "C" fn(*const u8, &Signed, *mut u8) -> bool,
    verify: unsafe extern "C" fn(*const u8, &Signed, *const u8) -> bool,
}

macro_rules! parameter_set {
    ($set:ident, $api:ident, $public:literal, $secret:literal, $signature:literal) => {
        mod $set {
            use super::{Api, Signed};
            use crate::{give, random};
            use libcrux_ml_dsa::{$set as set, MLDSASignature, MLDSASigningKey, MLDSAVerificationKey};
            use_code!();

            unsafe extern "C" fn keygen(public: *mut u8, secret: *mut u8) {
                let pair = code::generate_key_pair(random());
                give(public, pair.verification_key.as_slice());
                give(secret, pair.signing_key.as_slice());
            }

            unsafe extern "C" fn sign(key: *const u8, signed: &Signed, output: *mut u8) -> bool {
                let key = MLDSASigningKey::<$secret>::new(*key.cast());
                let (message, context) = signed.parts();
                let made = match signed.is_internal {
                    true => code::sign_internal(&key, message, random()),
                    false => code::sign(&key, message, context, random()),
                };
                made.as_ref().map(|signature| give(output, signature.as_slice())).is_ok()
            }

            unsafe extern "C" fn verify(key: *const u8, signed: &Signed, signature: *const u8) -> bool {
                let key = MLDSAVerificationKey::<$public>::new(*key.cast());
                let signature = MLDSASignature::<$signature>::new(*signature.cast());
                let (message, context) = signed.parts();
                match signed.is_internal {
                    true => code::verify_internal(&key, message, &signature).is_ok(),
                    false => code::verify(&key, message, context, &signature).is_ok(),
                }
            }

            #[no_mangle]
            static $api: Api = Api {
                public_key_bytes: $public,
                secret_key_bytes: $secret,
                signature_bytes: $signature,
                keygen,
                sign,
                verify,
            };
        }
    };
}

// The lengths are those of FIPS 204, table 2. The compiler holds them to libcrux's own.
#[cfg(feature = "mldsa44")]
parameter_set!(ml_dsa_44, pqlab_mldsa44, 1312, 2560, 2420);
#[cfg(feature = "mldsa65")]
parameter_set!(ml_dsa_65, pqlab_mldsa65, 1952, 4032, 3309);
#[cfg(feature = "mldsa87")]
parameter_set!(ml_dsa_87, pqlab_mldsa87, 2592, 4896, 4627);
