//! Workbooks.

use super::*;

fn sheet(content: &str) -> String {
    extract("a.xlsx", xlsx(content, &[])).strip_prefix("## Q1\n\n").unwrap().to_owned()
}

#[test]
fn a_number_is_as_its_format_shows_it_and_loses_no_digit() {
    let cases = [
        ("0.00%", "0.0425", "4.25%"),
        ("0.0%", "0.0425", "4.3% (=0.0425)"),
        ("00000", "2134", "02134"),
        ("#,##0.00;(#,##0.00)", "-1250.5", "(1,250.50)"),
        ("0;[Red]0", "-7", "7 (=-7)"),
        ("#,##0,", "5000", "5 (=5000)"),
        ("General", "0.30000000000000004", "0.3"),
        ("yyyy-mm-dd", "45000", "2023-03-15"),
        ("dd/mm/yy", "45000.5", "15/03/23 (=2023-03-15 12:00)"),
        ("[h]:mm", "1.5", "36:00"),
        ("0.00", "1.005", "1.01 (=1.005)"),
        ("#,##0,", "1234567", "1,235 (=1234567)"),
        ("[Blue]General", "5.5", "5.5"),
        ("[h]:mm", "-0.25", "-6:00"),
        ("[h]", "1.52", "36 (=36:28:48)"),
        ("h AM/PM", "0.5", "12 PM"),
        (";;;", "9", "[Hidden: 9]"),
    ];
    let row = |((_, value, _), style): (&(&str, &str, &str), u32)| {
        format!(r#"<row><c><v>1</v></c><c s="{style}"><v>{value}</v></c></row>"#)
    };
    let content = format!("<sheetData>{}</sheetData>", cases.iter().zip(1..).map(row).collect::<String>());
    let text = extract("a.xlsx", xlsx(&content, &cases.map(|(format, ..)| format)));
    for (_, _, shown) in cases {
        assert_has(&text, &format!("| 1 | {shown} |\n"));
    }
}

#[test]
fn hidden_lines_are_marked_and_a_formula_without_a_value_is_given() {
    let content = r#"<cols><col min="2" max="2" hidden="1"/></cols><sheetData><row><c><v>1</v></c><c><v>2</v></c></row>
                     <row hidden="1"><c><v>7</v></c><c><f>A2*2</f></c></row></sheetData>"#;
    assert_has(sheet(content), "A1:B2\n\n| 1 | 2 [hidden column] |\n| --- | --- |\n| [hidden row] 7 | =A2*2 |\n");
}

#[test]
fn a_merged_cell_stands_in_each_place_but_is_not_to_be_counted_twice() {
    let merged = r#"<mergeCells><mergeCell ref="A2:A3"/><mergeCell ref="C2:C3"/></mergeCells>"#;
    let text = sheet(&(rows("Area,Job,Fee\nYard,Rake,30\n,Prune\n,Sweep,5") + merged));
    assert_has(text, "| Yard | Rake | 30 |\n| Yard | Prune | 30 (merged) |\n|  | Sweep | 5 |");
}

#[test]
fn tables_stay_apart_and_one_with_gaps_stays_whole() {
    let ranges = |lines: &str| {
        let text = sheet(&rows(lines));
        text.lines().filter(|line| !line.is_empty() && !line.starts_with('|')).collect::<Vec<_>>().join("; ")
    };
    assert_eq!(
        ranges("Fees\nPort,Fee,,Crew,Pay\nOban,4,,Cook,9\n\nShip,Tons\nTern,70"),
        "A1: Fees; A2:B3; D2:E3; A5:B6"
    );
    assert_eq!(ranges("Item,,2024,2025\nCash,,4,5\n\nDebts\nLoan,,1,2\n\nTotal,,3,3"), "A1:D7, without its empty rows");
}

#[test]
fn a_header_of_years_stays_with_the_labels_that_begin_to_its_left() {
    assert_has(
        sheet(&rows(",FY2024,FY2025\n\nSales,40,45\nCosts,30,31")),
        "|  | FY2024 | FY2025 |\n| --- | --- | --- |\n| Sales |",
    );
}

#[test]
fn an_xls_that_is_the_xml_of_excel_2003_is_read_as_a_workbook() {
    let file = r#"<?xml version="1.0"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet">
        <Worksheet ss:Name="Q1">
        <Table><Row><Cell><Data ss:Type="Number">1</Data></Cell><Cell ss:Index="3"><Data ss:Type="Number">2</Data>
            </Cell></Row>
        </Table></Worksheet></Workbook>"#;
    assert_eq!(extract("a.xls", file), "## Q1\n\nA1:C1\n\n| 1 |  | 2 |\n| --- | --- | --- |\n");
}

#[test]
fn a_far_cell_costs_nothing() {
    let content = r#"<sheetData><row><c><v>1</v></c><c><v>2</v></c></row><row r="1048576"><c r="XFD1048576"><v>3</v>
        </c></row>
                     </sheetData>"#;
    assert_eq!(sheet(content), "A1:B1\n\n| 1 | 2 |\n| --- | --- |\n\nXFD1048576: 3\n");
}

#[test]
fn an_open_document_sheet_may_repeat_its_empty_rows_without_end() {
    let content = r#"<document-content><body><spreadsheet><table name="Q1"><table-row>
        <table-cell value-type="percentage" value="0.0425"><p>4%</p></table-cell>
            <table-cell number-columns-repeated="16000"/>
        </table-row><table-row number-rows-repeated="1048570"><table-cell number-columns-repeated="16384"/></table-row>
        </table></spreadsheet></body></document-content>"#;
    assert_eq!(extract("a.ods", zip(&[("content.xml", content)])), "## Q1\n\nA1: 4% (=0.0425)\n");
}

#[test]
fn entries_beyond_a_spacer_stay_beside_their_rows() {
    let text = sheet(&rows("Boat,Pier,,Agent,State\nTern,A\nSkua,B,,Office,Refused\nGull,A\nAuk,C,,Office,Allowed"));
    assert_has(text, "| Skua | B |  | Office | Refused |\n");
}

#[test]
fn a_zero_that_only_stands_in_for_a_result_gives_way_to_the_formula() {
    let book = r#"<workbook><sheets><sheet name="Q1" r:id="r1"/></sheets><calcPr fullCalcOnLoad="1"/></workbook>"#;
    let cells = "<worksheet><sheetData><row><c><v>0</v></c><c><f>A1+2</f><v>0</v></c></row></sheetData></worksheet>";
    let file =
        package("xl", linked("officeDocument", "workbook.xml", book), &[linked("worksheet", "s.xml", cells)], &[]);
    assert_has(extract("a.xlsx", file), "| 0 | =A1+2 |");
}

#[test]
fn the_xml_of_excel_2003_has_inherited_formats_durations_and_struck_cells() {
    let book = r#"<?xml version="1.0"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Styles>
        <Style ID="a"><NumberFormat Format="0.0%"/></Style><Style ID="b" Parent="a"><Font StrikeThrough="1"/></Style>
        <Style ID="c"><NumberFormat Format="[h]:mm"/></Style></Styles><Worksheet Name="Q1"><Table><Row>
        <Cell StyleID="b"><Data Type="Number">0.125</Data></Cell>
        <Cell StyleID="c"><Data Type="DateTime">1900-01-01T13:30:00.000</Data></Cell>
        </Row></Table></Worksheet></Workbook>"#;
    assert_has(extract("a.xls", book), "| ~~12.5%~~ | 37:30 |");
}
