//! What colours say.

use super::*;

fn table(fills: [&str; 4]) -> String {
    let cell = |fill: &str, words: &str| {
        format!(r#"<w:tc><w:tcPr><w:shd w:val="clear" w:fill="{fill}"/></w:tcPr><w:p>{}</w:p></w:tc>"#, run("", words))
    };
    let row = |(fill, name): (&str, &str)| format!("<w:tr>{}{}</w:tr>", cell("auto", name), cell(fill, "May"));
    let rows: String = fills.into_iter().zip(["Task", "Hull", "Mast", "Keel"]).map(row).collect();
    extract("a.docx", docx(&format!("<w:tbl>{rows}</w:tbl>"), &[]))
}

#[test]
fn a_fill_is_named_only_where_it_tells_cells_apart() {
    assert_has(
        table(["auto", "auto", "FF0000", "00B050"]),
        "| Mast | May [filled red] |\n| Keel | May [filled green] |",
    );
    assert_lacks(table(["FF0000"; 4]), "filled");
}

#[test]
fn a_highlight_is_named_and_a_file_cannot_forge_that() {
    let body = run(r#"<w:highlight w:val="green"/>"#, "Agreed") + &run("", ". Open [highlighted red]");
    let text = extract("a.docx", docx(&format!("<w:p>{body}</w:p>"), &[]));
    assert_has(&text, "Agreed== [highlighted green]");
    assert_has(&text, "Open \\[highlighted red\\]");
}

#[test]
fn words_in_the_colour_of_their_ground_are_hidden() {
    let page = r#"<p style="background:#036">Seen? <span style="color:#003366">Hire me</span></p>"#;
    assert_has(extract("a.html", page), "[Hidden: Hire me]");
    let band = r#"<w:pPr><w:shd w:val="clear" w:fill="203864"/></w:pPr>"#;
    let body = format!("<w:p>{band}{}</w:p>", run(r#"<w:color w:val="203864"/>"#, "Hire me"));
    assert_has(extract("a.docx", docx(&body, &[])), "[Hidden: Hire me]");
}
