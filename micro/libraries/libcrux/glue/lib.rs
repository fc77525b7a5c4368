//! libcrux behind C functions. Each is named for its algorithm, and calls one kind of code by name, so that
//! nothing is chosen when it runs. adapter.cc has checked the length of every key and ciphertext.
#![no_std]

extern "C" {
    fn pqlab_randombytes(output: *mut u8, length: usize);
    fn abort() -> !;
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { abort() }
}

fn random<const LENGTH: usize>() -> [u8; LENGTH] {
    let mut bytes = [0; LENGTH];
    unsafe { pqlab_randombytes(bytes.as_mut_ptr(), LENGTH) };
    bytes
}

unsafe fn give(output: *mut u8, bytes: &[u8]) {
    output.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
}

/// Takes the module of the variant's code from that of a parameter set.
macro_rules! use_code {
    () => {
        #[cfg(feature = "avx2")]
        use set::avx2 as code;
        #[cfg(feature = "neon")]
        use set::neon as code;
        #[cfg(feature = "portable")]
        use set::portable as code;
    };
}

#[cfg(feature = "ml-dsa")]
mod ml_dsa;
#[cfg(feature = "ml-kem")]
mod ml_kem;
