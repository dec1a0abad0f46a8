//! Files within files.

use std::io::Write;

use crate::{
    formats::extract,
    harness::{fixtures::*, office::*, *},
    tools::{call, server},
};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

/// A member whose content begins with an arrow is a link.
fn tar(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in members {
        let mut header = tar::Header::new_ustar();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        let target = content.strip_prefix("-> ");
        if let Some(target) = target {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name(target).unwrap();
        }
        let content = if target.is_some() { "" } else { content };
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

/// What the user is told when they send this file.
async fn notices(server: &Server, name: &str, bytes: Vec<u8>) -> String {
    server.me().chat().await.ask(&[&server.me().attach(name, bytes).await]).await.completed().notices()
}

#[tokio::test]
async fn an_archive_is_a_listing_and_then_its_members_at_any_depth() {
    let inner = gzip(&tar(&[("../../up/a.csv", "x;y\n1;2\n")]));
    let file =
        zip(&[("logs/app.log", b"pool exhausted\n".to_vec()), ("old.tgz", inner.clone()), ("__MACOSX/._a", vec![0])]);
    let expected = format!(
        "# Files within this one: 3\n\n| Path | Type | Bytes | Text |\n| --- | --- | --- | --- |\n\
         | logs/app.log | text/plain | 15 | page 2 |\n| old.tgz | application/gzip | {} | none |\n\
         | old.tgz/up/a.csv | text/csv | 8 | page 3 |\n\
         \u{c}# File: logs/app.log\n\npool exhausted\n\u{c}# File: old.tgz/up/a.csv\n\n| x | y |\n| --- | --- \
         |\n| 1 | 2 |\n",
        inner.len()
    );
    assert_eq!(extract("a.zip", file).await, expected);
    assert_has(extract("app.log.gz", gzip(b"one line")).await, "# File: app.log\n\none line");
}

#[tokio::test]
async fn what_cannot_be_read_is_named_and_the_rest_is_read() {
    let server = Server::start().await;
    let members = [
        ("a.pdf", locked_pdf()),
        ("b.bin", vec![0, 1, 2, 3, 0, 0, 9]),
        ("c.txt", b"sound".to_vec()),
        ("d.tar", tar(&[("e", "-> c.txt")])),
    ];
    let told = notices(&server, "a.zip", zip(&members)).await;
    for words in ["a.pdf (", "password", "b.bin (files of this kind are not read", "e, in d.tar (it is a link"] {
        assert_has(&told, words);
    }
    assert_has(server.model.prompt(), "# File: c.txt\n\nsound");
    server.me().upload("a.zip", "", &zip(&members)[..40]).await.refused(422, "damaged");
}

#[tokio::test]
async fn bombs_and_deep_nesting_meet_their_limits_within_a_small_worker() {
    let server = Server::with(json!({"ingest": {"memory_mb": 900}})).await;
    let zeros = gzip(&vec![0; 1 << 20]).repeat(2000);
    server.me().upload("a.gz", "", zeros).await.refused(422, "256 MiB");

    let mut liar = zip(&[("fine.txt", "sound"), ("huge.txt", "x")]);
    let entry = liar.windows(4).rposition(|window| window == b"PK\x01\x02").unwrap();
    liar[entry + 24..entry + 28].copy_from_slice(&(1u32 << 30).to_le_bytes());
    assert_has(notices(&server, "a.zip", liar).await, "huge.txt (it is past the limit of 256 MiB");

    let nested = (0..30).fold(b"core".to_vec(), |inner, _| zip(&[("in.zip", inner)]));
    assert_has(notices(&server, "a.zip", nested).await, "within more than 4 other files");

    let names: Vec<String> = (0..20_010).map(|number| format!("{number}.txt")).collect();
    let crowd = zip(&names.iter().map(|name| (name.as_str(), "")).collect::<Vec<_>>());
    assert_has(notices(&server, "a.zip", crowd).await, "only the first 20000 files");
}

#[tokio::test]
async fn tools_and_citations_name_a_member_by_its_path() {
    let server = server().await;
    let chat = server.me().chat().await;
    let members = [
        ("v1/fee.txt", b"Fee: 40\nTerm: 1\n".to_vec()),
        ("v2/fee.txt", b"Fee: 45\nTerm: 1\n".to_vec()),
        ("r.pdf", pdf(&["Cover", "Figure 1"])),
    ];
    chat.keep(&[&server.me().attach("a.zip", zip(&members)).await]).await;

    let read = call(&server, &chat, "read_file", json!({"name": "a.zip/v1/fee.txt"})).await;
    assert_has(&read, "Fee: 40");
    assert_lacks(&read, "Fee: 45");
    assert_has(call(&server, &chat, "read_file", json!({"name": "r.pdf", "page": 2})).await, "Figure 1");
    assert_has(call(&server, &chat, "read_file", json!({"name": "fee.txt"})).await, "no such file");
    assert_has(call(&server, &chat, "search_files", json!({"query": "45"})).await, "# File: v2/fee.txt");
    let compared = call(&server, &chat, "compare_files", json!({"old": "v1/fee.txt", "new": "v2/fee.txt"})).await;
    assert_has(&compared, "differences: 1.");
    assert_has(&compared, "[-40-] {+45+}");

    server.model.script([Step::Say("See [r.pdf, p. 2] and [r.pdf, p. 3].")]);
    let reply = chat.ask(&[&text("Where?")]).await.completed();
    let citations = &reply.0.last().unwrap()["citations"];
    let facts = |at: usize| ["name", "member", "status"].map(|key| str_of(&citations[at][key]).to_owned());
    assert_eq!(facts(0), ["a.zip", "r.pdf", "given"]);
    assert_eq!((&citations[0]["pages"]["first"], &*facts(1)[2]), (&json!(5), "no_such_page"));
}

#[tokio::test]
async fn a_members_pictures_and_drawn_pages_are_shown() {
    let server = Server::start().await;
    notices(&server, "a.zip", zip(&[("shot.png", photo(400, 300)), ("r.pdf", pdf(&["Figure 1"]))])).await;
    assert_eq!(server.model.last().to_string().matches("data:image/").count(), 2);
}

#[tokio::test]
async fn a_file_embedded_in_a_document_and_a_mailboxs_attachments_are_members() {
    let book = xlsx(&rows("Fee,40"), &[]);
    let body = r#"<w:p><w:r><w:object><o:OLEObject ProgID="Excel.Sheet.12" r:id="r1"/></w:object></w:r></w:p>"#;
    let parts = [
        ("word/document.xml", format!("<w:document><w:body>{body}</w:body></w:document>").into_bytes()),
        ("word/_rels/document.xml.rels", links(&[("package", "embeddings/fees.xlsx")]).into_bytes()),
        ("word/embeddings/fees.xlsx", book),
    ];
    let text = extract("a.docx", zip(&parts)).await;
    assert_has(&text, "[Embedded file: fees.xlsx]");
    assert_has(&text, "| Fee | 40 |");

    let message = |number: u32| {
        format!(
            "From a@example.com Mon Jan  5 10:00:00 2026\nFrom: a@example.com\nContent-Type: multipart/mixed; \
             boundary=x\n\n\
             --x\n\nMail {number}\n--x\nContent-Disposition: attachment; filename=n.txt\n\nNote {number}\n--x--\n\n"
        )
    };
    let text = extract("a.mbox", message(1) + &message(2)).await;
    assert_has(&text, "Mail 1\n\u{c}**From:**");
    assert_has(&text, "# File: n (2).txt\n\nNote 2");
}

#[tokio::test]
async fn a_doors_list_of_types_holds_for_members() {
    let server =
        Server::with(json!({"gateway": {"attachments": {"allowed_types": ["application/zip", "text/plain"]}}})).await;
    let file = zip(&[("a.txt", b"Allowed".to_vec()), ("b.pdf", pdf(&["Forbidden"]))]);
    notices(&server, "a.zip", file.clone()).await;
    assert_has(server.model.prompt(), "Forbidden");
    server.me().socket().await.turn(json!([crate::gateway::inline("a.zip", "application/zip", &file)])).await;
    assert_has(server.model.prompt(), "b.pdf (its type, application/pdf, is not allowed here)");
    assert_lacks(server.model.prompt(), "Forbidden");
}

#[tokio::test]
async fn a_folders_name_does_not_make_a_zip_a_document() {
    for path in ["word/notes.txt", "META-INF/MANIFEST.MF", "xl/notes.txt"] {
        assert_has(extract("a.zip", zip(&[(path, "Tides")])).await, &format!("# File: {path}\n\nTides"));
    }
}

#[tokio::test]
async fn names_are_read_as_windows_and_macos_write_them() {
    let cases: [(&[u8], &str); 4] = [
        (b"S\x9bknad.txt", "Søknad.txt"),
        (b"\x8c\xa9\x90\xcf\x8f\x91\x82\xcc\x8e\xca\x82\xb5.txt", "見積書の写し.txt"),
        (b"\x84\xae\xa3\xae\xa2\xae\xe0.txt", "Договор.txt"),
        ("Cafe\u{301}.txt".as_bytes(), "Café.txt"),
    ];
    for (raw, expected) in cases {
        let stand_in = "#".repeat(raw.len());
        let mut file = zip(&[(&stand_in, "Tides")]);
        while let Some(at) = file.windows(raw.len()).position(|window| window == stand_in.as_bytes()) {
            file[at..at + raw.len()].copy_from_slice(raw);
        }
        assert_has(extract("a.zip", file).await, &format!("# File: {expected}\n"));
    }
}

#[tokio::test]
async fn extract_says_what_it_did_not_read() {
    let place = Server::prepare(json!({})).await;
    std::fs::write(place.dir.path().join("a.tar"), tar(&[("a.txt", "Tides"), ("b.txt", "-> a.txt")])).unwrap();
    let output = place.output(&["extract", "a.tar"]).await;
    assert!(output.status.success());
    assert_has(String::from_utf8_lossy(&output.stderr), "a.tar: not read: b.txt (it is a link");
}
