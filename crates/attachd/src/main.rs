fn main() -> std::process::ExitCode {
    attachd::Builder::new().main()
}
