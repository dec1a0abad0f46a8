//! attachd with one more format: SubRip subtitles, read as a transcript.
//!
//!     cargo run --example ingester -- extract film.srt
//!     cargo run --example ingester -- serve

use attachd_core::{Error, Ingester, Input, Result};

struct Subtitles;

impl Ingester for Subtitles {
    fn id(&self) -> &str {
        "subrip"
    }

    fn accepts(&self) -> Vec<String> {
        vec!["application/x-subrip".to_owned()]
    }

    fn ingest(&self, input: Input<'_>) -> Result<String> {
        let text = str::from_utf8(input.bytes).map_err(|_| Error::unreadable("The subtitles are not UTF-8."))?;
        let cue = |block: &str| {
            let mut lines = block.lines().skip_while(|line| !line.contains("-->"));
            let start = lines.next()?.split(',').next()?;
            Some(format!("[{start}] {}\n", lines.collect::<Vec<_>>().join(" ")))
        };
        Ok(text.replace('\r', "").split("\n\n").filter_map(cue).collect())
    }
}

fn main() -> std::process::ExitCode {
    attachd::Builder::new().ingester(Subtitles).main()
}
