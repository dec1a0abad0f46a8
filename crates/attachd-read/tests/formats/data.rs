//! Notebooks, cards, and base64 within a text.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;

#[test]
fn a_notebook_is_cells_and_outputs_with_its_plots_as_pictures() {
    let outputs = json!([
        {"output_type": "stream", "text": ["10%\r", "done\n"]},
        {"output_type": "display_data", "data": {"image/png": BASE64_STANDARD.encode(photo(300, 200)),
        "text/plain": "<Figure>"}},
        {"output_type": "error", "traceback": ["\u{1b}[31mKeyError\u{1b}[0m: 'fee'"]},
    ]);
    let cells = json!([{"cell_type": "markdown", "source": ["# Fit"]}, {"cell_type": "code", "execution_count": 7,
    "source": "fit()", "outputs": outputs}]);
    let notebook = json!({"nbformat": 4, "metadata": {"language_info": {"name": "python"}}, "cells": cells});
    let expected = "[Cell 1]\n\n# Fit\n\n[Cell 2, In [7]]\n\n```python\nfit()\n```\n\nOutput:\n\n```\ndone\n```\n\n\
                    Output:\n\n[Picture 1]\n\nOutput:\n\n```\nKeyError: 'fee'\n```\n";
    assert_eq!(extract("a.ipynb", notebook.to_string()), expected);
}

#[test]
fn base64_is_left_out_of_any_text_and_other_long_words_are_not() {
    let data = BASE64_STANDARD.encode((0..900_u32).map(|it| (it * it / 7) as u8).collect::<Vec<_>>());
    let wrapped = data.as_bytes().chunks(76).map(|line| str::from_utf8(line).unwrap()).collect::<Vec<_>>().join("\n");
    for (name, before, run) in
        [("a.json", "{\"key\": \"", &data), ("a.log", "Body:\n", &wrapped), ("a.html", "<p>", &data)]
    {
        assert_has(extract(name, format!("{before}{run}\n")), "[1200 characters of base64, left out]");
    }
    let picture = format!("![](data:image/png;base64,{})", BASE64_STANDARD.encode(photo(300, 200)));
    assert_eq!(extract("a.md", picture), "![](data:image/png;base64,[Picture 1])\n");
    for kept in ["GATTACA".repeat(50), "0f3a".repeat(80), "-".repeat(300), format!("{}\n", "9C".repeat(32)).repeat(9)] {
        assert_has(extract("a.txt", &kept), &kept);
    }
}

#[test]
fn an_invitation_and_a_card_read_as_a_person_sees_them() {
    let invitation = "BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nUID:1\r\nSUMMARY:Site\r\n  visit\r\n\
        DTSTART;TZID=Europe/Oslo:20260212T090000\r\n\
        DTEND;VALUE=DATE:20260214\r\nLOCATION:Gate 2\\, north\r\nATTENDEE;CN=\"Desk: \
        A\";PARTSTAT=DECLINED:mailto:a@example.com\r\n\
        END:VEVENT\r\nEND:VCALENDAR\r\n";
    let expected = "## Event: Site visit\n\n- Starts: Thursday 2026-02-12 09:00 (Europe/Oslo)\n- Ends: Friday \
        2026-02-13, all day\n\
                    - Where: Gate 2, north\n- Invited: Desk: A <a@example.com> (declined)\n";
    assert_eq!(extract("a.ics", invitation), expected);
    assert_eq!(extract("a.ics", format!("{invitation}   \r\n")), expected);
    let card = "BEGIN:VCARD\nVERSION:2.1\nFN;ENCODING=QUOTED-PRINTABLE:Caf=C3=A9\nTEL;CELL:555 0100\nADR:;;1 \
        Quay;Oban\nEND:VCARD\n";
    assert_eq!(extract("a.vcf", card), "## Contact: Café\n\n- Phone: 555 0100 (cell)\n- Address: 1 Quay, Oban\n");
}

#[test]
fn a_zone_that_a_calendar_defines_gives_its_offset_on_the_day() {
    let season = |kind: &str, offset: &str, month: u8| {
        format!(
            "BEGIN:{kind}\nDTSTART:16010101T020000\nTZOFFSETTO:{offset}\nRRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH={month}\n\
             END:{kind}\n"
        )
    };
    let calendar = format!(
        "BEGIN:VCALENDAR\nBEGIN:VTIMEZONE\nTZID:GMT Standard Time\n{}{}END:VTIMEZONE\nBEGIN:VEVENT\n\
         DTSTART;TZID=GMT Standard Time:20260715T100000\nDTEND;TZID=GMT Standard Time:20261215T100000\nEND:VEVENT\n\
         BEGIN:VEVENT\nDTSTART;VALUE=DATE:20260311\nDTEND;VALUE=DATE:20260311\nEND:VEVENT\nEND:VCALENDAR\n",
        season("STANDARD", "+0000", 10),
        season("DAYLIGHT", "+0100", 3),
    );
    let text = extract("a.ics", calendar);
    assert_has(&text, "2026-07-15 10:00 (GMT Standard Time, then UTC+01)");
    assert_has(&text, "2026-12-15 10:00 (GMT Standard Time, then UTC+00)");
    assert!(text.ends_with("- Starts: Wednesday 2026-03-11, all day\n"), "{text}");
}

#[test]
fn apples_labels_stand_with_their_values() {
    let card = "BEGIN:VCARD\nFN:Chandlery\nitem1.TEL:555 0100\nitem2.TEL:555 0101\nitem2.X-ABLabel:_$!<Pager>!$_\n\
                item1.X-ABLabel:Old\nBDAY;X-APPLE-OMIT-YEAR=1604:1604-05-09\nEND:VCARD\n";
    let expected = "## Contact: Chandlery\n\n- Phone (Old): 555 0100\n- Phone (Pager): 555 0101\n- Birthday: --05-09\n";
    assert_eq!(extract("a.vcf", card), expected);
}

#[test]
fn a_notebooks_output_is_given_in_the_form_that_says_most() {
    let forms = [
        json!({"application/json": {"acc": 0.93}, "text/plain": "<JSON object>"}),
        json!({"image/png": BASE64_STANDARD.encode(png(20, 20)), "text/latex": "$\\frac{1}{3}$"}),
        json!({"application/vnd.jupyter.widget-view+json": {}, "text/plain": "0%"}),
        json!({"text/html": "<div></div><script>draw()</script>"}),
    ];
    let outputs = forms.map(|data| json!({"output_type": "display_data", "data": data}));
    let notebook = json!({"nbformat": 4, "cells": [{"cell_type": "code", "source": "", "outputs": outputs}]});
    let text = extract("a.ipynb", notebook.to_string());
    for wanted in [r#"{"acc":0.93}"#, r"\frac{1}{3}", "[A widget, not shown]", "[An interactive chart, not shown]"] {
        assert_has(&text, wanted);
    }
}
