use super::*;
use crate::formats::extract;

#[tokio::test]
async fn struck_words_are_marked_and_underlined_ones_are_not() {
    let text = |y: i32| at(72, y, "Pay 40 pounds 55 pounds today");
    let page = text(100) + &line((92, 97), (138, 97)) + &text(112) + &line((92, 114), (138, 114)) + &text(124);
    let strike = "<</Subtype/StrikeOut/Rect[140 665 188 677]/QuadPoints[140 677 188 677 140 665 188 665]>>";
    assert_eq!(
        extract("a.pdf", annotated(page, &[strike], "")).await,
        "Pay ~~40 pounds~~ 55 pounds today\nPay 40 pounds 55 pounds today\nPay 40 pounds ~~55 pounds~~ today\n"
    );
}

#[tokio::test]
async fn links_keep_their_addresses() {
    let link =
        |rect: &str, path: &str| format!("<</Subtype/Link/Rect[{rect}]/A<</S/URI/URI(https://example.org/{path})>>>>");
    let links = [link("108 689 152 702", "times"), link("300 300 400 400", "logo")];
    assert_eq!(
        extract("a.pdf", annotated(at(72, 100, "See the timetable first"), &[&links[0], &links[1]], "")).await,
        "See the [timetable](https://example.org/times) first\n\nLinks:\n- https://example.org/logo\n"
    );
}

#[tokio::test]
async fn forms_values_stand_beside_their_labels() {
    let labels = at(72, 100, "Berth") + &at(90, 140, "Mains power") + &at(190, 140, "Fresh water");
    let check = |name: &str, x: i32, state: &str| {
        format!(
            "<</Subtype/Widget/FT/Btn/T({name})/Rect[{x} 650 {} 662]/V/{state}/AS/{state}/AP<</N<</Yes 4 0 R>>>>>>",
            x + 12
        )
    };
    let text = "<</Subtype/Widget/FT/Tx/T(Text1)/V(C14)/Rect[120 686 220 704]>>";
    let file = annotated(
        labels,
        &[text, &check("b1", 72, "Off"), &check("b2", 172, "Yes")],
        "/AcroForm<</Fields[5 0 R 6 0 R 7 0 R]>>",
    );
    assert_eq!(extract("a.pdf", file).await, "Berth C14\n\n☐ Mains power ☑ Fresh water\n");
}

#[tokio::test]
async fn xfa_values_are_read_and_what_else_a_file_holds_is_named() {
    let xml = "<x:datasets xmlns:x='urn:x'><x:data><claim><sum>310</sum></claim></x:data></x:datasets>";
    let packet = format!("<</Length {}>>\nstream\n{xml}\nendstream", xml.len());
    let clip = "<</Subtype/FileAttachment/Rect[0 0 9 9]/FS<</F(receipt.jpg)>>>>";
    let catalog = "/AcroForm<</Fields[]/XFA[(datasets)6 0 R]>>\
                   /Names<</EmbeddedFiles<</Names[(a)<</F(terms.txt)/EF<</F 6 0 R>>>>]>>>>";
    let file = annotated(at(72, 100, "Please wait"), &[clip, &packet], catalog);
    assert_has(extract("a.pdf", file.clone()).await, "XFA form values:\n- claim.sum: 310\n");
    assert_has(extract("a.pdf", file.clone()).await, "# File: terms.txt");
    let notices = notices_of(file).await;
    for omitted in ["the form's pages", "the attached file receipt.jpg"] {
        assert_has(&notices, omitted);
    }
}
