//! Whether a picture's file goes on to its end. Nothing is decoded.

use std::io::{self, BufRead, BufReader, Read};

use attachd_core::{Error, Result};

/// Refuses a file that begins as a picture does, and stops short. Any other fault is the decoder's to find.
pub(crate) fn check_whole(file: &mut dyn Read) -> Result<()> {
    let mut file = BufReader::with_capacity(64 << 10, file);
    let walked = match file.fill_buf()? {
        [0x89, b'P', b'N', b'G', ..] => png(&mut file),
        [0xff, 0xd8, ..] => jpeg(&mut file),
        [b'G', b'I', b'F', ..] => gif(&mut file),
        [b'R', b'I', b'F', b'F', ..] => skip(&mut file, 4).and_then(|()| {
            let length = u32::from_le_bytes(take(&mut file)?);
            skip(&mut file, length.into())
        }),
        _ => Ok(()),
    };
    match walked {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            Err(Error::unreadable("The image is cut off: its file ends too soon. Send it again."))
        }
        other => Ok(other?),
    }
}

fn take<const N: usize>(file: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).map(|()| bytes)
}

fn skip(file: &mut impl Read, count: u64) -> io::Result<()> {
    if io::copy(&mut file.take(count), &mut io::sink())? < count {
        Err(io::ErrorKind::UnexpectedEof.into())
    } else {
        Ok(())
    }
}

fn png(file: &mut impl Read) -> io::Result<()> {
    skip(file, 8)?;
    loop {
        let length = u32::from_be_bytes(take(file)?);
        let kind: [u8; 4] = take(file)?;
        if &kind == b"IEND" || !kind.iter().all(u8::is_ascii_alphabetic) {
            return Ok(());
        }
        skip(file, u64::from(length) + 4)?;
    }
}

fn jpeg(file: &mut impl BufRead) -> io::Result<()> {
    const SCAN: u8 = 0xda;
    const END: u8 = 0xd9;
    skip(file, 2)?;
    // The segments before the scan may hold a thumbnail, with an end of its own.
    loop {
        match take(file)? {
            [0xff, SCAN] => break,
            [0xff, 0xc0..=0xcf | 0xdb..=0xfe] => {
                let length = u16::from_be_bytes(take(file)?);
                skip(file, length.saturating_sub(2).into())?;
            }
            _ => return Ok(()),
        }
    }
    file.skip_until(0xff)?;
    loop {
        match take(file)? {
            [END] => return Ok(()),
            [0xff] => {}
            _ => drop(file.skip_until(0xff)?),
        }
    }
}

/// Only its first frame is used.
fn gif(file: &mut impl Read) -> io::Result<()> {
    let colours = |flags: u8| if flags & 0x80 == 0 { 0 } else { 6 << (flags & 7) };
    let head: [u8; 13] = take(file)?;
    skip(file, colours(head[10]))?;
    loop {
        let [kind] = take(file)?;
        match kind {
            b'!' => skip(file, 1)?,
            b',' => {
                let frame: [u8; 9] = take(file)?;
                skip(file, colours(frame[8]) + 1)?;
            }
            _ => return Ok(()),
        }
        while let [length @ 1..=255] = take(file)? {
            skip(file, length.into())?;
        }
        if kind == b',' {
            return Ok(());
        }
    }
}
