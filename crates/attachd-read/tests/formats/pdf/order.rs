use super::*;

const LEFT: [&str; 4] = [
    "The mill was built beside the river",
    "and ground the corn of six farms",
    "until the great flood carried away",
    "its wheel and most of the weir.",
];
const RIGHT: [&str; 4] = [
    "A bakery now stands on the site",
    "and sells its bread to walkers who",
    "follow the old towpath down from",
    "the bridge on summer mornings.",
];

#[test]
fn columns_are_read_in_turn_whatever_order_they_were_drawn_in() {
    let lines = |x: i32, texts: [&str; 4]| -> Vec<String> {
        texts.iter().zip(0..).map(|(text, line)| at(x, 100 + 12 * line, text)).collect()
    };
    let (left, right) = (lines(72, LEFT), lines(260, RIGHT));
    let title = sized(18, 72, 60, "A short history of the mill at Otterbourne");
    let by_rows: String = left.iter().zip(&right).flat_map(|(a, b)| [a.as_str(), b]).collect();
    let backwards: String = left.iter().chain(&right).rev().map(String::as_str).collect();
    let expected =
        format!("# A short history of the mill at Otterbourne\n\n{}\n\n{}\n", LEFT.join(" "), RIGHT.join(" "));
    for body in [by_rows, backwards] {
        assert_eq!(read(&[body + &title]), expected);
    }
}

#[test]
fn large_figure_is_not_mixed_with_its_caption() {
    let page = [
        sized(40, 100, 200, "3.1"),
        sized(40, 300, 200, "48%"),
        at(90, 214, "million visits"),
        at(295, 214, "came again"),
    ];
    assert_eq!(read(&[page.concat()]), "3.1\n\nmillion visits\n\n48%\n\ncame again\n");
}

#[test]
fn label_stays_with_its_value_and_a_list_is_no_table() {
    let labels = rows(&[72, 200], 100, &["Name:|Ada Byron", "Town:|Ockham"]);
    let list = rows(&[72, 90], 200, &["1.|Open the valve", "2.|Wait a minute", "3.|Close it"]);
    assert_eq!(
        read(&[labels + &list]),
        "Name: Ada Byron\nTown: Ockham\n\n1. Open the valve\n2. Wait a minute\n3. Close it\n"
    );
}

#[test]
fn wide_letter_spacing_that_is_taken_back_parts_no_word() {
    let page =
        "BT /F1 10 Tf 30 Tc 72 700 Td [(T)3000(o)3000(n)3000(s)3000( 1)3000(8)]TJ ET".replace("( 1)", "( )3000(1)");
    assert_eq!(read(&[page]), "Tons 18\n");
}

#[test]
fn justified_lines_that_are_stretched_wide_are_no_table() {
    // Each word is drawn by itself, and in Helvetica these are all 22.24 points wide.
    let spread = |y: i32, step: i32, words: &str| -> String {
        words.split(' ').zip((72..).step_by(step as usize)).map(|(word, x)| at(x, y, word)).collect()
    };
    let lines = ["done good deed upon", "open bend hope dune", "pond node gone undo"];
    let page: String = lines.iter().zip([100, 112, 124]).map(|(words, y)| spread(y, 45, words)).collect();
    assert_eq!(read(&[page]), lines.join(" ") + "\n");
}

#[test]
fn footnotes_under_two_columns_are_no_table() {
    let column = |x: i32, prose: [&str; 4], notes: [&str; 3]| {
        rows(&[x], 100, &[prose, prose].concat()) + &rows(&[x, x + 60], 240, &notes)
    };
    let left = column(72, LEFT, ["Tithe map|1841", "Parish book|1852", "Deeds|1860"]);
    let right = column(260, RIGHT, ["Census|1911", "Guide|1935", "Survey|1974"]);
    let text = read(&[left + &right]);
    assert!(text.find("1860").unwrap() < text.find("A bakery").unwrap(), "{text}");
}

#[test]
fn heading_between_two_lines_of_the_next_column_does_not_join_them() {
    let page = sized(16, 72, 106, "Weirs") + &at(300, 100, "north") + &at(322, 113, "south");
    assert_lacks(read(&[page]), "northsouth");
}

#[test]
fn index_is_read_column_by_column() {
    let (left, right) =
        (["barley, 12", "boats, 7", "corn, 3", "eels, 40"], ["floods, 9", "locks, 2", "oats, 5", "weirs, 8"]);
    let text = read(&[rows(&[72], 100, &left) + &rows(&[300], 100, &right)]);
    assert_eq!(text.split('\n').filter(|line| !line.is_empty()).collect::<Vec<_>>(), [left, right].concat());
}

#[test]
fn fraction_stays_in_its_place_in_a_formula() {
    let page = [at(72, 100, "v ="), at(95, 93, "2 s"), at(99, 107, "t"), at(115, 100, "- u")];
    assert_eq!(read(&[page.concat()]), "v = 2 s t - u\n");
}
