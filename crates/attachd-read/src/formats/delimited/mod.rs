//! CSV and TSV, in any dialect.

pub(crate) mod large;
mod table;

use attachd_core::{Input, Result, Sink, document::Syntax};

use self::table::{Table, filled_width};
use super::{text, write_verbatim};

pub(super) const TYPES: &[&str] = &["text/csv", "text/tab-separated-values"];
const DELIMITERS: [u8; 4] = *b",;\t|";
/// A file with a longer line is no table, and is given as it is.
const LONGEST_ROW_BYTES: usize = 2 << 20;
const SAMPLE_BYTES: usize = 32 << 10;

#[derive(Clone, Copy)]
struct Dialect {
    delimiter: u8,
    quoting: bool,
}

impl Dialect {
    fn reader<R: std::io::Read>(self, text: R) -> csv::Reader<R> {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(self.delimiter).quoting(self.quoting).has_headers(false).flexible(true).from_reader(text)
    }
}

pub(super) fn read(input: Input<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let text = text::read(input.bytes)?;
    if text.split('\n').any(|line| line.len() > LONGEST_ROW_BYTES) {
        write_verbatim(text, Syntax::Plain, sink);
        return Ok(());
    }
    let (delimiter, body) = declared_delimiter(&text).unwrap_or_else(|| (sniff(&text), text.as_str()));
    // One stray quote would swallow every row after it.
    let quotes = body.bytes().filter(|&byte| byte == b'"').count();
    let quoting = quotes.is_multiple_of(2) || !swallows_the_end(body, delimiter);
    let dialect = Dialect { delimiter, quoting };

    let mut width: usize = 0;
    let mut cells: usize = 0;
    let mut rows: usize = 0;
    each_row(body, dialect, &mut |_, row| {
        width = width.max(filled_width(row));
        cells += row.len();
        rows += 1;
    });
    // Padding every row to one very long row would multiply the file.
    if width * rows > 4 * cells + 100_000 {
        write_verbatim(text, Syntax::Plain, sink);
        return Ok(());
    }
    let mut table = Table::new(width, sink);
    each_row(body, dialect, &mut |number, row| table.push(number, row));
    table.finish();
    Ok(())
}

/// Excel's own way to name the separator is a first line of `sep=;`. Gives that, and the other lines.
fn declared_delimiter(text: &str) -> Option<(u8, &str)> {
    let (first, rest) = text.split_once('\n')?;
    match first.trim_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter] => Some((*delimiter, rest)),
        _ => None,
    }
}

/// Each row comes with its number in a spreadsheet, from 0.
fn each_row(text: &str, dialect: Dialect, visit: &mut dyn FnMut(u32, &[&str])) {
    let mut reader = dialect.reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    let mut number = 0;
    // A flexible reader of valid UTF-8 in memory has no errors.
    while reader.read_record(&mut record).unwrap_or(false) {
        let start = record.position().map_or(0, |position| position.byte() as usize);
        // The library passes over empty lines.
        number += text.as_bytes()[start..].iter().take_while(|&&byte| byte == b'\n').count() as u32;
        visit(number, &record.iter().collect::<Vec<_>>());
        number += 1;
    }
}

fn swallows_the_end(text: &str, delimiter: u8) -> bool {
    let mut last_spans_lines = false;
    each_row(text, Dialect { delimiter, quoting: true }, &mut |_, row| {
        last_spans_lines = row.last().is_some_and(|cell| cell.trim_end().contains('\n'))
    });
    last_spans_lines && !text.trim_end().ends_with('"')
}

/// The library also considers spaces, colons and the like, which would split a column of prose.
fn sniff(text: &str) -> u8 {
    let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    if let Some(delimiter) = beside_decimal_commas(sample) {
        return delimiter;
    }
    let sniffed = csv_nose::Sniffer::new().sniff_bytes(sample.as_bytes()).map(|found| found.dialect.delimiter);
    let rows_split = |delimiter: &u8| sample.lines().filter(|line| line.contains(char::from(*delimiter))).count();
    let commonest = DELIMITERS.into_iter().rev().max_by_key(rows_split).unwrap_or(b',');
    // Decimal commas split every row but the header.
    let header = sample.lines().find(|line| line.contains(char::from(commonest))).unwrap_or_default();
    let splits_header = |found: &u8| {
        header.contains(char::from(*found)) || sample.lines().take(1).any(|line| line.contains(char::from(*found)))
    };
    let is_likely = |found: &u8| {
        DELIMITERS.contains(found) && splits_header(found) && 2 * rows_split(found) > rows_split(&commonest)
    };
    sniffed.ok().filter(is_likely).unwrap_or(commonest)
}

/// The separator of a file whose commas are within its figures, if another one parts all its rows alike.
fn beside_decimal_commas(sample: &str) -> Option<u8> {
    let is_decimal = |bytes: &[u8]| bytes[0].is_ascii_digit() && bytes[1] == b',' && bytes[2].is_ascii_digit();
    let mut lines: Vec<&str> = sample.lines().collect();
    // The sample may end within a line.
    lines.pop_if(|_| sample.len() + 4 > SAMPLE_BYTES);
    if !lines.iter().any(|line| line.as_bytes().windows(3).any(is_decimal)) {
        return None;
    }
    let is_one_figure = |line: &&str| {
        line.matches(',').count() == 1 && line.trim().chars().all(|c| c.is_ascii_digit() || "+-.,".contains(c))
    };
    if lines.len() > 1 && !lines[0].contains([',', ';', '\t', '|']) && lines[1..].iter().all(is_one_figure) {
        return Some(b';');
    }
    lines.retain(|line| line.contains([',', ';', '\t']));
    b";\t".iter().copied().find(|&delimiter| {
        let count = |line: &&str| line.split('"').step_by(2).flat_map(str::bytes).filter(|&it| it == delimiter).count();
        count(&lines[0]) > 0 && lines.iter().all(|line| count(line) == count(&lines[0]))
    })
}

#[cfg(test)]
mod tests {
    use attachd_core::{FileName, MediaType};
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    fn table(csv: &[u8]) -> String {
        let mut sink = Sink::new(&|_| {});
        read(Input::new(csv, &MediaType::TEXT, &FileName::default()), &mut sink).unwrap();
        sink.finish().0
    }

    #[test]
    fn files_as_people_save_them_give_the_same_table() {
        let clean = "| item | price |\n| --- | --- |\n| café | 1,50 |\n| tea | 2,00 |\n";
        for saved in [
            &b"item;price\r\ncaf\xe9;1,50\r\n;\r\n\r\ntea;2,00\r\n"[..],
            "\u{feff}item,price,\ncafé,\"1,50\",\ntea,\"2,00\",".as_bytes(),
            "sep=|\nitem|price\ncafé|1,50\ntea|2,00\n".as_bytes(),
            "item\tprice\rcafé\t1,50\rtea\t2,00\r".as_bytes(),
        ] {
            assert_eq!(table(saved), clean);
        }
        assert_eq!(table("Prices\n\nitem;price\ncafé;1,50\ntea;2,00\n".as_bytes()), format!("Prices\n\n{clean}"));
        assert_eq!(table(b"a,b\n\"x,1\ny,2\n"), "| a | b |\n| --- | --- |\n| \"x | 1 |\n| y | 2 |\n");
    }

    #[test]
    fn decimal_commas_part_no_columns() {
        assert!(
            table(b"01.01.2025;Rent, May;-800,00\n02.01.2025;Pay, May;2500,00\n").ends_with("| Pay, May | 2500,00 |\n")
        );
        assert!(table(b"Name;Price, net\nTea 1;1,50\nTea 2;2,50\n").ends_with("| Tea 2 | 2,50 |\n"));
        assert!(table(b"Price\n1,50\n2,50\n").ends_with("| 2,50 |\n"));
        assert!(table(b"id,size,tags\n1,5,a;b\n2,6,c;d\n").ends_with("| 2 | 6 | c;d |\n"));
    }

    #[test]
    fn a_header_may_name_only_its_last_column() {
        assert_eq!(table(b",count\nNorth,5\n"), "|  | count |\n| --- | --- |\n| North | 5 |\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn no_row_or_column_is_lost(rows in vec(vec("[a-z0-9]{1,6}( [a-z]{1,4})?", 3), 2..20), delimiter in "[,;\t]") {
            let csv: String = rows.iter().map(|row| row.join(&delimiter) + "\n").collect();
            let mut lines: Vec<String> = rows.iter().map(|row| format!("| {} |\n", row.join(" | "))).collect();
            lines.insert(1, "| --- | --- | --- |\n".to_owned());
            prop_assert_eq!(table(csv.as_bytes()), lines.concat());
        }
    }
}
