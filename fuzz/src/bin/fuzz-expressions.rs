#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| mapline::fuzzing::fuzz_expressions(data));
