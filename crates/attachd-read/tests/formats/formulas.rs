//! A workbook's formulas.

use super::*;

#[test]
fn a_run_is_given_once_with_the_value_that_was_typed_over_it() {
    let row = |row: u32| {
        let formula = if row == 4 { String::new() } else { format!("<f>A{row}*2</f>") };
        format!("<row><c><v>{row}</v></c><c>{formula}<v>{}</v></c></row>", 2 * row)
    };
    let text =
        extract("a.xlsx", xlsx(&format!("<sheetData>{}</sheetData>", (1..=6).map(row).collect::<String>()), &[]));
    assert_has(&text, "- B1:B6: =A1*2 [but a value is typed in its place in B4]\n");
    assert_lacks(&text, "A2*2");
}
