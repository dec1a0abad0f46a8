//! HTML and EPUB.

use super::*;

#[test]
fn a_table_without_header_cells_keeps_its_columns() {
    let page = "<script>x()</script><table><tr><td rowspan=2>a<td>b|c<tr><td>d</table>";
    assert_eq!(extract("a.html", page), "| a | b\\|c |\n| --- | --- |\n| a | d |\n");
}

#[test]
fn what_a_page_hides_or_strikes_never_reads_as_plain() {
    let page = "<style>.gone{display:none} p>.was{text-decoration:line-through}</style>\
                <p>Now 8, <span class=was>was 9</span>.<p hidden>One<p class=gone>Two\
                <p style='visibility: hidden'>Three";
    let text = extract("a.html", page);
    assert_has(&text, "Now 8, ~~was 9~~.");
    assert!(text.lines().skip(1).all(|line| line.is_empty() || line.starts_with("[Hidden: ")), "{text}");
}

#[test]
fn styles_are_those_of_a_wide_screen_and_a_bad_one_costs_only_itself() {
    let page = "<style>.wide,a::before{display:none} @media (min-width:768px){.wide{display:block}} @media \
        print{p{display:none}}\
                </style><p class=wide>One<p style='font:12px/1.5 Arial;--x:;display:none'>Two\
                <div style=display:flex><i>12</i><span>34</span></div>";
    assert_eq!(extract("a.html", page).replace("  ", " "), "One\n\n[Hidden: Two]\n\n*12* 34\n");
}

#[test]
fn mathml_is_latex() {
    let page = "<p>So <math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math></p>";
    assert_has(extract("a.html", page).replace("{2}", "2"), r"So $\frac{1}{x^2}$");
}

#[test]
fn a_book_is_read_in_the_order_of_its_spine() {
    let container = r#"<container><rootfiles><rootfile full-path="book/all.opf"/></rootfiles></container>"#;
    let contents = r#"<package><manifest><item id="b" href="a%20b.xhtml" media-type="application/xhtml+xml"/>
        <item id="a" href="z.xhtml" media-type="application/xhtml+xml"/></manifest>
        <spine><itemref idref="a"/><itemref idref="b"/></spine></package>"#;
    let book = zip(&[
        ("mimetype", "application/epub+zip"),
        ("META-INF/container.xml", container),
        ("book/all.opf", contents),
        ("book/a b.xhtml", "<html><body><p>The end.</p></body></html>"),
        ("book/z.xhtml", "<html><head><title/></head><body><h1>Start&nbsp;</h1></body></html>"),
    ]);
    assert_eq!(extract("a.epub", book), "# Start\n\nThe end.\n");
}

#[test]
fn styles_part_figures_and_write_signs() {
    let page = "<style>.down::before{content:'\\2212'} .ok:after{content:'✓'} a::after{content:'›'}</style>\
                <p>4,512<span style='position:relative;top:-3pt;font-size:7pt'>1</span>\
                <p>Order 1042<span style=float:right>350.00</span><p>Seats 10<span style=margin-left:8px>25</span>\
                <p><span class=down>4.2%</span> <span class=ok></span> <a>More</a>";
    assert_eq!(extract("a.html", page), "4,512^1\n\nOrder 1042 350.00\n\nSeats 10 25\n\n−4.2% ✓ More\n");
}

#[test]
fn an_amount_that_spans_rows_is_not_added_up_twice() {
    let page = "<table><tr><td>Work<td>Fee<tr><td>Survey<td rowspan=2>$5,000<tr><td>Report</table>";
    assert_has(extract("a.html", page), "| Survey | $5,000 |\n| Report | $5,000 (merged) |\n");
}
