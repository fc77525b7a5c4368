//! libcrux leaves the key checks of FIPS 203 (sections 7.2 and 7.3) to its caller, so they are made here.

use core::mem::size_of;

/// As `MlKemApi` in adapter.cc.
#[repr(C)]
pub struct Api {
    public_key_bytes: usize,
    secret_key_bytes: usize,
    ciphertext_bytes: usize,
    prepared_bytes: usize,
    keygen: unsafe extern "C" fn(*mut u8, *mut u8),
    encaps: unsafe extern "C" fn(*const u8, *mut u8, *mut u8) -> bool,
    decaps: unsafe extern "C" fn(*const u8, *const u8, *mut u8) -> bool,
    prepare_public: unsafe extern "C" fn(*const u8, *mut u8) -> bool,
    prepare_secret: unsafe extern "C" fn(*const u8, *mut u8) -> bool,
    encaps_prepared: unsafe extern "C" fn(*const u8, *mut u8, *mut u8) -> bool,
    decaps_prepared: unsafe extern "C" fn(*const u8, *const u8, *mut u8) -> bool,
}

macro_rules! parameter_set {
    ($set:ident, $api:ident, $public:literal, $secret:literal, $ciphertext:literal, $unpacked:ident) => {
        mod $set {
            use super::{size_of, Api};
            use crate::{give, random};
            use libcrux_ml_kem::{$set as set, MlKemCiphertext, MlKemPrivateKey, MlKemPublicKey};
            use_code!();

            unsafe fn public_key(bytes: *const u8) -> Option<MlKemPublicKey<$public>> {
                let key = MlKemPublicKey::from(&*bytes.cast::<[u8; $public]>());
                code::validate_public_key(&key).then_some(key)
            }

            unsafe fn secret_key(bytes: *const u8) -> Option<MlKemPrivateKey<$secret>> {
                let key = MlKemPrivateKey::from(&*bytes.cast::<[u8; $secret]>());
                code::validate_private_key_only(&key).then_some(key)
            }

            unsafe fn sealed(bytes: *const u8) -> MlKemCiphertext<$ciphertext> {
                MlKemCiphertext::from(&*bytes.cast::<[u8; $ciphertext]>())
            }

            unsafe extern "C" fn keygen(public: *mut u8, secret: *mut u8) {
                let pair = code::generate_key_pair(random());
                give(public, pair.pk());
                give(secret, pair.sk());
            }

            unsafe extern "C" fn encaps(key: *const u8, ciphertext: *mut u8, secret: *mut u8) -> bool {
                let Some(key) = &public_key(key) else { return false };
                let made = code::encapsulate(key, random());
                give(ciphertext, made.0.as_slice());
                give(secret, &made.1);
                true
            }

            unsafe extern "C" fn decaps(key: *const u8, ciphertext: *const u8, secret: *mut u8) -> bool {
                let Some(key) = &secret_key(key) else { return false };
                give(secret, &code::decapsulate(key, &sealed(ciphertext)));
                true
            }

            unsafe fn place<'a, Key>(room: *mut u8, blank: Key) -> &'a mut Key {
                room.cast::<Key>().write(blank);
                &mut *room.cast()
            }

            unsafe extern "C" fn prepare_public(key: *const u8, room: *mut u8) -> bool {
                let Some(key) = &public_key(key) else { return false };
                code::unpacked::unpacked_public_key(key, place(room, code::unpacked::init_public_key()));
                true
            }

            unsafe extern "C" fn prepare_secret(key: *const u8, room: *mut u8) -> bool {
                let Some(key) = &secret_key(key) else { return false };
                code::unpacked::key_pair_from_private_mut(key, place(room, code::unpacked::init_key_pair()));
                true
            }

            unsafe extern "C" fn encaps_prepared(key: *const u8, output: *mut u8, secret: *mut u8) -> bool {
                let made = code::unpacked::encapsulate(&*key.cast(), random());
                give(output, made.0.as_slice());
                give(secret, &made.1);
                true
            }

            unsafe extern "C" fn decaps_prepared(key: *const u8, input: *const u8, secret: *mut u8) -> bool {
                give(secret, &code::unpacked::decapsulate(&*key.cast(), &sealed(input)));
                true
            }

            #[no_mangle]
            static $api: Api = Api {
                public_key_bytes: $public,
                secret_key_bytes: $secret,
                ciphertext_bytes: $ciphertext,
                prepared_bytes: size_of::<code::unpacked::$unpacked>(),
                keygen,
                encaps,
                decaps,
                prepare_public,
                prepare_secret,
                encaps_prepared,
                decaps_prepared,
            };
        }
    };
}

// The lengths are those of FIPS 203, table 3. The compiler holds them to libcrux's own.
#[cfg(feature = "mlkem512")]
parameter_set!(mlkem512, pqlab_mlkem512, 800, 1632, 768, MlKem512KeyPairUnpacked);
#[cfg(feature = "mlkem768")]
parameter_set!(mlkem768, pqlab_mlkem768, 1184, 2400, 1088, MlKem768KeyPairUnpacked);
#[cfg(feature = "mlkem1024")]
parameter_set!(mlkem1024, pqlab_mlkem1024, 1568, 3168, 1568, MlKem1024KeyPairUnpacked);
