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

#[tokio::test]
async fn columns_are_read_in_turn_whatever_order_they_were_drawn_in() {
    let lines = |x: i32, texts: [&str; 4]| -> Vec<String> {
        texts.iter().zip(0..).map(|(text, line)| at(x, 100 + 12 * line, text)).collect()
    };
    let (left, right) = (lines(72, LEFT), lines(260, RIGHT));
    let title = sized(18, 72, 60, "A short history of the mill at Otterbourne");
    let by_rows: String = left.iter().zip(&right).flat_map(|(a, b)| [a.as_str(), b]).collect();
    let backwards: String = left.iter().chain(&right).rev().map(String::as_str).collect();
    let expected =
        format!("# A short history of the mill at Otterbourne\n\n{}\n\n{}\n", LEFT.join("\n"), RIGHT.join("\n"));
    for body in [by_rows, backwards] {
        assert_eq!(read(&[body + &title]).await, expected);
    }
}

#[tokio::test]
async fn large_figure_is_not_mixed_with_its_caption() {
    let page = [
        sized(40, 100, 200, "3.1"),
        sized(40, 300, 200, "48%"),
        at(90, 214, "million visits"),
        at(295, 214, "came again"),
    ];
    assert_eq!(read(&[page.concat()]).await, "3.1\n\nmillion visits\n\n48%\n\ncame again\n");
}

#[tokio::test]
async fn label_stays_with_its_value_and_a_list_is_no_table() {
    let labels = rows(&[72, 200], 100, &["Name:|Ada Byron", "Town:|Ockham"]);
    let list = rows(&[72, 90], 200, &["1.|Open the valve", "2.|Wait a minute", "3.|Close it"]);
    assert_eq!(
        read(&[labels + &list]).await,
        "Name: Ada Byron\nTown: Ockham\n\n1. Open the valve\n2. Wait a minute\n3. Close it\n"
    );
}

#[tokio::test]
async fn wide_letter_spacing_that_is_taken_back_parts_no_word() {
    let page =
        "BT /F1 10 Tf 30 Tc 72 700 Td [(T)3000(o)3000(n)3000(s)3000( 1)3000(8)]TJ ET".replace("( 1)", "( )3000(1)");
    assert_eq!(read(&[page]).await, "Tons 18\n");
}
