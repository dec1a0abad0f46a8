//! The colours that a workbook names by number.

use crate::formats::colour::Colour;

/// The first eight numbers repeat the next eight.
pub(super) const FIRST: usize = 8;
/// Those of a workbook that has not changed them. See [MS-XLS], 2.5.161.
const USUAL: [u32; 56] = [
    0x000000, 0xffffff, 0xff0000, 0x00ff00, 0x0000ff, 0xffff00, 0xff00ff, 0x00ffff, 0x800000, 0x008000, 0x000080,
    0x808000, 0x800080, 0x008080, 0xc0c0c0, 0x808080, 0x9999ff, 0x993366, 0xffffcc, 0xccffff, 0x660066, 0xff8080,
    0x0066cc, 0xccccff, 0x000080, 0xff00ff, 0xffff00, 0x00ffff, 0x800080, 0x800000, 0x008080, 0x0000ff, 0x00ccff,
    0xccffff, 0xccffcc, 0xffff99, 0x99ccff, 0xff99cc, 0xcc99ff, 0xffcc99, 0x3366ff, 0x33cccc, 0x99cc00, 0xffcc00,
    0xff9900, 0xff6600, 0x666699, 0x969696, 0x003366, 0x339966, 0x003300, 0x333300, 0x993300, 0x993366, 0x333399,
    0x333333,
];

/// `own` are the workbook's, from number 8 on, if it has any.
pub(super) fn numbered(number: usize, own: &[Colour]) -> Option<Colour> {
    let index = number.checked_sub(FIRST).unwrap_or(number);
    let usual = USUAL.get(index).copied().map(Colour::of_number);
    own.get(index).copied().filter(|_| number >= FIRST).or(usual)
}
