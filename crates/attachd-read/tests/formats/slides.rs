//! PowerPoint's presentations. Charts of each kind, notes and tables are in `e2e/`.

use super::*;

fn shape(text: &str, left: u32, top: u32, attributes: &str) -> String {
    format!(
        r#"<p:sp><p:nvSpPr><p:cNvPr id="1" {attributes}/></p:nvSpPr>
           <p:spPr><a:xfrm><a:off x="{left}" y="{top}"/><a:ext cx="400" cy="90"/></a:xfrm></p:spPr>
           <p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"#
    )
}

fn pptx(attributes: &str, shapes: &str, others: &[(&str, &str)]) -> Vec<u8> {
    let main = r#"<p:presentation><p:sldIdLst><p:sldId id="256" r:id="r1"/></p:sldIdLst></p:presentation>"#;
    let slide = format!("<p:sld {attributes}><p:cSld><p:spTree>{shapes}</p:spTree></p:cSld></p:sld>");
    package("ppt", linked("officeDocument", "presentation.xml", main), &[linked("slide", "slide1.xml", &slide)], others)
}

#[test]
fn shapes_are_read_by_their_places_and_hidden_ones_are_marked() {
    let group = format!("<p:grpSp>{}{}</p:grpSp>", shape("Third", 0, 400, ""), shape("Second", 0, 200, ""));
    let shapes = [shape("Unseen", 0, 600, r#"hidden="1""#), group, shape("First", 0, 0, "")].concat();
    let expected = "# Slide 1 (hidden)\n\nFirst\n\nSecond\n\nThird\n\n[Hidden: Unseen]\n";
    assert_eq!(extract("a.pptx", pptx(r#"show="0""#, &shapes, &[])), expected);
}

#[test]
fn a_bubble_chart_gives_each_point() {
    let frame = r#"<p:graphicFrame><a:graphic><a:graphicData><c:chart r:id="r1"/></a:graphicData></a:graphic>
        </p:graphicFrame>"#;
    let points = [("xVal", 1), ("yVal", 20), ("bubbleSize", 300)];
    let points =
        points.map(|(name, value)| format!(r#"<{name}><numLit><pt idx="0"><v>{value}</v></pt></numLit></{name}>"#));
    let chart = format!(
        "<chartSpace><chart><plotArea><bubbleChart><ser>{}</ser></bubbleChart></plotArea></chart></chartSpace>",
        points.concat()
    );
    let others = [("ppt/_rels/slide1.xml.rels", &*links(&[("chart", "chart.xml")])), ("ppt/chart.xml", &*chart)];
    assert_has(extract("a.pptx", pptx("", frame, &others)), "| Series 1 | 1 | 20 | 300 |");
}

#[test]
fn numbers_begin_anew_with_their_scheme_and_ticks_are_kept() {
    let bullets = [
        r#"<a:buAutoNum type="arabicPeriod"/>"#,
        r#"<a:buAutoNum type="arabicPeriod" startAt="7"/>"#,
        r#"<a:buAutoNum type="alphaLcParenR"/>"#,
        r#"<a:buFont typeface="Wingdings"/><a:buChar char="û"/>"#,
        r#"<a:buFont typeface="Wingdings"/><a:buChar char="q"/>"#,
    ];
    let items = bullets.map(|bullet| format!("<a:p><a:pPr>{bullet}</a:pPr><a:r><a:t>Item</a:t></a:r></a:p>"));
    let shapes = format!("<p:sp><p:txBody>{}</p:txBody></p:sp>", items.concat());
    assert_has(extract("a.pptx", pptx("", &shapes, &[])), "1. Item\n7. Item\na) Item\n- ✗ Item\n- Item\n");
}

#[test]
fn a_grid_of_text_boxes_keeps_its_blanks() {
    let mut shapes = String::new();
    for (row, top) in ["Plan|Basic|Pro", "SSO||Yes", "Phone|Yes|"].into_iter().zip([0, 100, 200]) {
        let cells = row.split('|').zip([0, 500, 1000]).filter(|(text, _)| !text.is_empty());
        shapes.extend(cells.map(|(text, left)| shape(text, left, top, "")));
    }
    assert_has(extract("a.pptx", pptx("", &shapes, &[])), "| SSO |  | Yes |\n| Phone | Yes |  |\n");
}
