#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| tokensieve_fuzz::tag(input));
