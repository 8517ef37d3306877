fn main() -> std::process::ExitCode {
    mapline::reduce_main::<mapline::jobs::Common>("common")
}
