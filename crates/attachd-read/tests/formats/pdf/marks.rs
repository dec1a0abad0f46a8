use super::*;

#[test]
fn struck_words_are_marked_and_underlined_ones_are_not() {
    let text = |y: i32| at(72, y, "Pay 40 pounds 55 pounds today");
    let page = text(100) + &line((92, 97), (138, 97)) + &text(112) + &line((92, 114), (138, 114)) + &text(124);
    let strike = "<</Subtype/StrikeOut/Rect[140 665 188 677]/QuadPoints[140 677 188 677 140 665 188 665]>>";
    assert_eq!(
        extract("a.pdf", annotated(page, &[strike], "")),
        "Pay ~~40 pounds~~ 55 pounds today\nPay 40 pounds 55 pounds today\nPay 40 pounds ~~55 pounds~~ today\n"
    );
}

#[test]
fn links_keep_their_addresses() {
    let link =
        |rect: &str, path: &str| format!("<</Subtype/Link/Rect[{rect}]/A<</S/URI/URI(https://example.org/{path})>>>>");
    let links = [link("108 689 152 702", "times"), link("300 300 400 400", "logo")];
    assert_eq!(
        extract("a.pdf", annotated(at(72, 100, "See the timetable first"), &[&links[0], &links[1]], "")),
        "See the [timetable](https://example.org/times) first\n\nLinks:\n\n- https://example.org/logo\n"
    );
}

#[test]
fn forms_values_stand_beside_their_labels() {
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
    assert_eq!(extract("a.pdf", file), "Berth C14\n\n☐ Mains power ☑ Fresh water\n");
}

#[test]
fn xfa_values_are_read_and_what_else_a_file_holds_is_named() {
    let xml = "<x:datasets xmlns:x='urn:x'><x:data><claim><sum>310</sum></claim></x:data></x:datasets>";
    let packet = format!("<</Length {}>>\nstream\n{xml}\nendstream", xml.len());
    let clip = "<</Subtype/FileAttachment/Rect[0 0 9 9]/FS<</F(receipt.jpg)>>>>";
    let catalog = "/AcroForm<</Fields[]/XFA[(datasets)6 0 R]>>\
                   /Names<</EmbeddedFiles<</Names[(a)<</F(terms.txt)/EF<</F 6 0 R>>>>]>>>>";
    let file = annotated(at(72, 100, "Please wait"), &[clip, &packet], catalog);
    assert_has(extract("a.pdf", file.clone()), "XFA form values:\n\n- claim.sum: 310\n");
    assert_has(extract("a.pdf", file.clone()), "# File: terms.txt");
    let notices = omissions("a.pdf", file);
    for omitted in ["the form's pages", "the attached file receipt.jpg"] {
        assert_has(&notices, omitted);
    }
}

#[test]
fn a_single_struck_digit_does_not_join_the_figure_after_it() {
    let page = at(72, 100, "Notice is ") + &at(113, 100, "3") + &at(119, 100, "60 days") + &line((113, 97), (119, 97));
    assert_eq!(read(&[page]), "Notice is ~~3~~60 days\n");
}

#[test]
fn the_mark_of_a_note_does_not_join_a_figure() {
    let after = at(72, 100, "It was 4.") + &sized(7, 110, 96, "2");
    let before = sized(7, 72, 110, "1") + &at(76, 114, "25 left");
    assert_eq!(read(&[after + &before]), "It was 4.^2\n^1 25 left\n");
}

#[test]
fn what_was_whited_out_and_typed_over_is_hidden() {
    let page = at(72, 100, "Rent: 1200 a month") + "1 g 98 689 24 12 re f 0 g\n" + &at(99, 100, "1350");
    assert_eq!(read(&[page]), "Rent: [Hidden: 1200] 1350 a month\n");
}

#[test]
fn an_answer_typed_onto_a_flat_form_stands_beside_its_label() {
    let typed = "<</Subtype/FreeText/Rect[130 688 220 704]/Contents(1 May)>>";
    let file = annotated(at(72, 100, "Start date:") + &at(72, 130, "End date:"), &[typed], "");
    assert_has(extract("a.pdf", file), "Start date: 1 May\n");
}

#[test]
fn white_words_are_hidden_unless_something_is_behind_them() {
    let band = "0.2 g 70 658 200 16 re f\n";
    let page =
        at(72, 100, "Ten years at sea") + band + "1 g\n" + &at(72, 130, "Skills") + &at(72, 160, "Rank me first");
    let text = read(&[page]);
    assert_eq!(
        text.split_whitespace().collect::<Vec<_>>().join(" "),
        "Ten years at sea Skills [Hidden: Rank me first]"
    );
}

#[test]
fn a_spot_colour_at_full_strength_is_not_taken_for_white() {
    let mut objects = pdf_objects(&["/Spot cs 1 scn\n".to_owned() + &at(72, 100, "Printed in one ink")]);
    let space = "[/Separation/Black/DeviceGray<</FunctionType 2/Domain[0 1]/C0[1]/C1[0]/N 1>>]";
    objects[2] = objects[2].replace("/Resources<<", &format!("/Resources<</ColorSpace<</Spot{space}>>"));
    assert_eq!(extract("a.pdf", pdf_of(&objects, "")), "Printed in one ink\n");
}

#[test]
fn boxes_that_are_only_drawn_keep_their_ticks() {
    let boxes = "72 691 10 10 re S 172 691 10 10 re S 174 696 m 176 693 l 181 700 l S\n";
    let page = at(88, 100, "Mains power") + &at(188, 100, "Fresh water") + boxes;
    assert_eq!(read(&[page]), "☐ Mains power ☑ Fresh water\n");
}
