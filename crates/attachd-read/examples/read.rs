//! Prints each file that it is given as Markdown: `cargo run --example read report.pdf`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for path in std::env::args().skip(1) {
        let document = attachd_read::read(&std::fs::read(&path)?, &path)?;
        println!("{}", document.markdown());
        document.omissions().iter().for_each(|omission| eprintln!("Not read: {omission}"));
    }
    Ok(())
}
