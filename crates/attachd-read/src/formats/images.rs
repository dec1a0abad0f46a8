//! The text in a picture.

use attachd_core::{
    Cause, Cid, Error, Omitted, Result, Sink,
    document::{Block, Text},
};

use crate::{
    limits::RETRY_TIME,
    ocr::{self, Ocr, Sheet, Unread},
    picture,
};

/// For a picture that was given to be read.
pub(crate) fn read(bytes: &[u8], ocr: &Ocr, max_pixels: u64, sink: &mut Sink<'_>) -> Result<()> {
    let pixels = ocr::greyed(&picture::decode(bytes, max_pixels)?);
    let sheet = ocr.read(&Cid::of(bytes), 0, || Ok(Some(pixels))).map_err(|unread| {
        let error = Error::unreadable(format!("The picture was not read: {}.", unread.reason));
        error.with_cause(unread.cause).with_retry_after(RETRY_TIME)
    })?;
    match &sheet.unread {
        Some(Unread { cause, reason }) if sheet.is_blank() => {
            Err(Error::unreadable(format!("OCR found no text in the image: {reason}.")).with_cause(*cause))
        }
        _ => {
            write(&sheet, "some of the picture's text", sink);
            Ok(())
        }
    }
}

/// For a picture that may be a photograph or a logo, which is not read.
pub(crate) fn read_if_print(bytes: &[u8], path: &str, ocr: &Ocr, max_pixels: u64, sink: &mut Sink<'_>) {
    let pixels = || Ok(picture::decode(bytes, max_pixels).ok().map(|it| ocr::greyed(&it)).filter(ocr::is_print));
    let what = format!("the text in {path}");
    match ocr.read(&Cid::of(bytes), 0, pixels) {
        Ok(sheet) => {
            if !sheet.is_blank() {
                sink.block(&Block::paragraph(Text::added("Its text, as OCR read it:")));
            }
            write(&sheet, &what, sink);
        }
        Err(Unread { cause: Cause::Pending, reason }) => {
            sink.omit_for(Cause::Pending, Omitted::Other("the text in some pictures".to_owned()), &reason);
        }
        Err(Unread { cause, reason }) => sink.omit_for(cause, Omitted::Other(what), &reason),
    }
}

/// `what` names whatever on it was not read.
pub(super) fn write(sheet: &Sheet, what: &str, sink: &mut Sink<'_>) {
    sheet.blocks().iter().for_each(|block| sink.block(block));
    if let Some(Unread { cause, reason }) = &sheet.unread {
        sink.omit_for(*cause, Omitted::Other(what.to_owned()), reason);
    }
}
