use std::fs;

use crate::harness::{fixtures::*, *};

#[tokio::test]
async fn ask_answers_with_no_server_and_leaves_no_data() {
    let place = Server::prepare(json!({})).await;
    fs::write(place.dir.path().join("a.pdf"), pdf(&["Sales rose."])).unwrap();
    assert_eq!(place.run(&["ask", "Why?", "a.pdf"]).await, "Hello there.\n");
    assert_has(place.model.prompt(), "Sales rose.");
    assert!(place.files("").is_empty());
}

#[tokio::test]
async fn extract_goes_on_past_a_failure_and_replaces_nothing() {
    let place = Server::prepare(json!({})).await;
    let dir = place.dir.path();
    for (name, bytes) in [("scan.pdf", pdf(&[SCAN])), ("a.pdf", pdf(&["From the PDF."])), ("a.txt", b"Typed.".to_vec())]
    {
        fs::write(dir.join(name), bytes).unwrap();
    }
    assert_eq!(place.run(&["extract", "a.txt"]).await, "Typed.\n");
    let output = place.output(&["extract", "--out-dir", ".", "scan.pdf", "a.pdf", "a.txt"]).await;
    assert_eq!(output.status.code(), Some(1));
    assert_has(String::from_utf8_lossy(&output.stderr), "scan.pdf: This PDF has no text layer");
    assert_eq!(fs::read_to_string(dir.join("a.txt")).unwrap(), "Typed.");
    assert_has(fs::read_to_string(dir.join("a.pdf.txt")).unwrap(), "From the PDF.");
}

#[tokio::test]
async fn doctor_names_the_fix() {
    let place = Server::prepare(json!({"mock": {"api_key_env": "UNSET_KEY"}})).await;
    let output = place.output(&["doctor"]).await;
    assert_eq!(output.status.code(), Some(1));
    assert_has(
        String::from_utf8_lossy(&output.stdout),
        "FAIL  model mock: The model mock has no API key. Set UNSET_KEY.",
    );
    assert_has(String::from_utf8_lossy(&output.stdout), "ok    storage");
}

#[tokio::test]
async fn data_directory_of_a_newer_format_is_refused() {
    let place = Server::prepare(json!({})).await;
    place.run(&["user", "add", "ada"]).await;
    fs::write(place.dir.path().join("data/format"), "99\n").unwrap();
    assert_has(place.fail(&["user", "list"]).await, "from a newer attachd");
}

#[tokio::test]
async fn second_server_on_one_sqlite_directory_is_refused() {
    let server = Server::with(on_disk()).await;
    assert_has(server.fail(&["serve", "--listen", "127.0.0.1:0"]).await, "Another server");
}

#[tokio::test]
async fn starting_does_not_read_the_whole_catalog_into_memory() {
    let mut server = Server::prepare(on_disk()).await;
    server.run(&["user", "add", "ada"]).await;
    fs::File::options().write(true).open(server.dir.path().join("data/catalog.db")).unwrap().set_len(1 << 30).unwrap();
    server.restart();
    assert!(server.peak_kilobytes() < 500_000, "{} kB", server.peak_kilobytes());
}
