use super::*;

const XS: [i32; 5] = [72, 140, 280, 360, 440];
const LEDGER: [&str; 4] = [
    "Date|Details|Out|In|Balance",
    "1 June|Rope|18.00||482.00",
    "2 June|Mooring fee||60.00|542.00",
    "3 June|Paint|7.50||534.50",
];

/// These rows, whose cells are parted by `|`, as a Markdown table.
fn markdown(rows: &[&str]) -> String {
    let mut lines: Vec<String> = rows.iter().map(|row| format!("| {} |\n", row.replace('|', " | "))).collect();
    lines.insert(1, format!("|{}\n", " --- |".repeat(rows[0].split('|').count())));
    lines.concat()
}

#[test]
fn same_table_is_read_with_all_rules_some_or_none_and_in_any_direction() {
    let text = rows(&XS, 100, &LEDGER);
    let level = |ys: &[i32]| -> String { ys.iter().map(|&y| line((68, y), (500, y))).collect() };
    let upright: String = XS.iter().chain(&[504]).map(|x| line((x - 4, 90), (x - 4, 146))).collect();
    let stripes = "0.9 g 68 674 432 14 re f 68 646 432 14 re f 0 g\n".to_owned();
    let all = level(&[90, 104, 118, 132, 146]) + &upright;
    for backdrop in [String::new(), level(&[90, 104, 146]), level(&[90, 104, 146]) + &upright, all, stripes] {
        for turn in ["", "0 1 -1 0 792 0 cm ", "-1 0 0 -1 612 792 cm ", "0 -1 1 0 -300 700 cm "] {
            assert_eq!(read(&[format!("{turn}{backdrop}{text}")]), markdown(&LEDGER), "{turn}{backdrop}");
        }
    }
}

#[test]
fn table_that_goes_on_over_a_page_keeps_its_columns_and_header() {
    let credits = ["4 June|Grant||90.00|624.50", "5 June|Gift||10.00|634.50", "6 June|Sale||5.00|639.50"];
    let last = "7 June|Refund||1.00|640.50";
    let text = read(&[rows(&XS, 700, &LEDGER), rows(&XS, 72, &credits), rows(&XS, 72, &[last])]);
    let expected = [markdown(&LEDGER), markdown(&[&LEDGER[..1], &credits].concat()), markdown(&[LEDGER[0], last])];
    assert_eq!(text, expected.join("\u{c}"));
}

#[test]
fn header_of_several_rows_wrapped_labels_and_currency_signs_are_put_together() {
    let header = at(285, 86, "First half") + &line((250, 90), (370, 90)) + &at(425, 86, "Whole");
    let body = [
        "Item||Spring||Summer||year",
        "Wages|$|1,200|$|1,350|$|5,100",
        "Repairs to the slipway and",
        "the winch||310||95||640",
        "Fuel||80||120||390",
    ];
    assert_eq!(
        read(&[header + &rows(&[72, 250, 270, 320, 335, 405, 428], 100, &body)]),
        markdown(&[
            "|First half|First half|",
            "Item|Spring|Summer|Whole year",
            "Wages|$1,200|$1,350|$5,100",
            "Repairs to the slipway and the winch|310|95|640",
            "Fuel|80|120|390",
        ])
    );
}

#[test]
fn ruled_cells_may_span_and_wrap_and_tables_may_stand_side_by_side() {
    let table = |x: i32, name: &str| {
        let level = [(90, 0), (104, 0), (132, 60), (146, 0)].map(|(y, from)| line((x + from, y), (x + 200, y)));
        let upright = [(0, 90), (60, 90), (150, 104), (200, 90)].map(|(dx, top)| line((x + dx, top), (x + dx, 146)));
        let cells = ["Pier|Works", &format!("{name}|New decking and|40"), "|handrails", "|Lamps|6"];
        level.concat() + &upright.concat() + &rows(&[x + 4, x + 64, x + 154], 100, &cells)
    };
    let expected = |name: &str| {
        markdown(&["Pier|Works|Works", &format!("{name}|New decking and handrails|40"), &format!("{name}|Lamps|6")])
    };
    assert_eq!(read(&[table(320, "East") + &table(72, "West")]), expected("West") + "\n" + &expected("East"));
}

#[test]
fn table_beside_prose_is_kept_apart_from_it() {
    let prose = [
        "The harbour was busier this year than",
        "in any since the breakwater was built",
        "and most of the growth came from the",
        "small boats that call in the summer for",
        "fuel and water on their way to the isles.",
    ];
    let table = ["Month|Boats", "June|210", "July|340", "August|395"];
    let text = read(&[rows(&[72], 100, &prose) + &rows(&[300, 380], 100, &table)]);
    assert_eq!(text, format!("{}\n\n{}", prose.join(" "), markdown(&table)));
}

#[test]
fn charts_labels_are_no_table() {
    let bars: String = [150, 90, 210, 40]
        .iter()
        .zip(0..)
        .map(|(length, row)| format!("140 {} {length} 10 re f\n", 690 - 14 * row))
        .collect();
    let text = read(&[bars + &rows(&[72, 400], 100, &["Cod|150", "Hake|90", "Sole|210", "Ling|40"])]);
    assert_eq!(text, "Cod 150\nHake 90\nSole 210\nLing 40\n");
}

#[test]
fn rows_in_doubt_stay_lines_and_their_page_is_shown_while_a_plain_table_costs_no_picture() {
    let ragged = [[72, 150, 230], [72, 190, 300], [72, 171, 262], [72, 214, 281]];
    let scattered: String =
        ragged.iter().zip(0..).map(|(xs, row)| rows(xs, 100 + 14 * row, &["Lot|1,204.50|3,310.25"])).collect();
    let file = of_pages(&[scattered, sized(14, 72, 60, "Ledger") + &rows(&XS, 100, &LEDGER)]);
    assert_has(extract("a.pdf", file.clone()), &"Lot 1,204.50 3,310.25\n".repeat(4));
    assert_eq!(pages_to_show(&file), [1]);
}

#[test]
fn statements_rows_keep_their_columns_however_they_begin() {
    let first = [LEDGER[0], "|Opening balance|||500.00", LEDGER[1], LEDGER[2]];
    let second = [
        "4 June|Grant||90.00|624.50",
        "5 June|Gift||10.00|634.50",
        "6 June|Oil|4.00||630.50",
        "7 June|Ice|1.00||629.50",
    ];
    let third =
        ["8 June|Card payment", "|Chandlers|9.00||620.50", "9 June|Fee|0.50||620.00", "10 June|Tar|2.00||618.00"];
    let text = read(&[rows(&XS, 700, &first), rows(&XS, 72, &second)]);
    assert_eq!(text, markdown(&first) + "\u{c}" + &markdown(&[&LEDGER[..1], &second].concat()));
    assert_has(
        read(&[rows(&XS, 100, &[&LEDGER[..], &third].concat())]),
        "| 8 June | Card payment Chandlers | 9.00 |  | 620.50 |",
    );
}

#[test]
fn table_of_words_keeps_its_wrapped_column() {
    let table = [
        "Risk|Owner|Answer",
        "Storm|Ada|Move all the boats to the inner basin",
        "||and double each of their lines first",
        "Fire|Bea|Keep two pumps on the fuel pontoon",
        "||and test them both every month",
    ];
    assert_eq!(
        read(&[rows(&[72, 140, 220], 100, &table)]),
        markdown(&[
            table[0],
            "Storm|Ada|Move all the boats to the inner basin and double each of their lines first",
            "Fire|Bea|Keep two pumps on the fuel pontoon and test them both every month",
        ])
    );
}

#[test]
fn values_under_labels_and_turned_titles_keep_their_columns() {
    let form = ["Town|County|Postcode", "Rye||TN31"];
    assert_eq!(read(&[rows(&[72, 200, 330], 100, &form)]), markdown(&form));

    let grid = [40, 90, 104, 118].map(|y| line((68, y), (200, y))).concat()
        + &[68, 140, 170, 200].map(|x| line((x, 40), (x, 118))).concat();
    let turned = |x: i32, text: &str| format!("BT /F1 10 Tf 0 1 -1 0 {x} 706 Tm ({text}) Tj ET\n");
    let page = grid
        + &turned(158, "Oars")
        + &turned(188, "Sails")
        + &rows(&[72, 144, 174], 86, &["Kind of boat", "Skiff|2|0", "Yawl|4|3"]);
    assert_eq!(read(&[page]), markdown(&["Kind of boat|Oars|Sails", "Skiff|2|0", "Yawl|4|3"]));
}

#[test]
fn entry_whose_amount_is_on_its_last_line_takes_the_lines_above() {
    let body = [
        "1 June|Chandlery",
        "|Oban|18.00",
        "|Fuel dock",
        "|Mallaig|7.50||474.50",
        "2 June|Grant",
        "|Trust||60.00|534.50",
    ];
    assert_eq!(
        read(&[rows(&XS, 100, &[&LEDGER[..1], &body].concat())]),
        markdown(&[
            LEDGER[0],
            "1 June|Chandlery Oban|18.00||",
            "|Fuel dock Mallaig|7.50||474.50",
            "2 June|Grant Trust||60.00|534.50"
        ])
    );
}

#[test]
fn table_goes_on_under_a_letterhead() {
    let letterhead = rows(&[72], 60, &["Harbour Bank", "Account holder", "Current account", "Statement, continued"]);
    let credits = ["4 June|Grant||90.00|624.50", "5 June|Gift||10.00|634.50", "6 June|Sale||5.00|639.50"];
    let text = read(&[rows(&XS, 700, &LEDGER), letterhead + &rows(&XS, 160, &credits)]);
    assert_has(text, &markdown(&[&LEDGER[..1], &credits].concat()));
}

#[test]
fn rota_with_one_entry_in_each_row_keeps_its_columns() {
    let rota = [
        "Crew|Mon|Tue|Wed|Thu|Fri|Sat",
        "Cook|8|||||",
        "Mate||8||||",
        "Bosun|||8|||",
        "Purser||||8||",
        "Pilot|||||8|",
        "Hand||||||8",
        "Cadet|8|||||",
        "Diver||8||||",
    ];
    assert_eq!(read(&[rows(&[72, 140, 190, 240, 290, 340, 390], 100, &rota)]), markdown(&rota));
}

#[test]
fn minus_at_the_edge_of_its_cell_joins_its_figure_and_a_dash_for_nil_does_not() {
    let signed = ["Account|Jan||Feb", "Sales||120.00||130.00", "Refunds|-|150.00|-|170.00", "Other||130.00|-|140.00"];
    assert_eq!(
        read(&[rows(&[72, 160, 210, 270, 320], 100, &signed)]),
        markdown(&["Account|Jan|Feb", "Sales|120.00|130.00", "Refunds|-150.00|-170.00", "Other|130.00|-140.00"])
    );
    let nil = ["Account|Jan|Feb", "Sales|-|130.00", "Refunds|-|170.00", "Other|-|140.00"];
    assert_eq!(read(&[rows(&[72, 160, 240], 100, &nil)]), markdown(&nil));
}

#[test]
fn figure_and_text_in_neighbouring_cells_of_a_spreadsheet_stay_apart() {
    let body = ["Bolt|12|10 Quay St", "Nut|17|221 Mill Lane", "Pin|30|4 Dock Rd"];
    let page = rows(&[72, 150, 184], 100, &["Item|Qty|Address"]) + &rows(&[72, 170, 184], 114, &body);
    assert_eq!(read(&[page]), markdown(&[&["Item|Qty|Address"], &body[..]].concat()));
}

#[test]
fn words_in_a_broad_font_stay_one_title() {
    let table = ["Goods|Unit price|Sum", "Rope|4.00|8.00", "Paint|9.00|9.00", "Lamp|2.50|5.00"];
    let mut objects = pdf_objects(&[rows(&[72, 200, 320], 100, &table)]);
    objects[2] = objects[2].replace("<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>", " 5 0 R");
    let width = |letter| match letter {
        ' ' | '.' | 'i' | 'r' | 't' => "350 ",
        'm' => "1080 ",
        _ => "750 ",
    };
    let widths: String = (' '..='~').map(width).collect();
    objects.push(format!("<</Type/Font/Subtype/Type1/BaseFont/Broad/FirstChar 32/LastChar 126/Widths[{widths}]>>"));
    assert_eq!(extract("a.pdf", pdf_of(&objects, "")), markdown(&table));
}
