fn main() -> std::process::ExitCode {
    mapline::map_main::<mapline::jobs::Sort>("sort")
}
