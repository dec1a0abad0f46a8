//! What the storage loses or damages is made again, or mended by an upload.

use std::path::PathBuf;

use crate::harness::{fixtures::*, *};

fn blobs(server: &Server) -> Vec<PathBuf> {
    server.files("blobs").into_iter().filter(|path| path.extension().is_none()).collect()
}

fn zero(path: &PathBuf) {
    std::fs::write(path, vec![0; std::fs::metadata(path).unwrap().len() as usize]).unwrap();
}

#[tokio::test]
async fn lost_or_damaged_text_and_indexes_are_made_again() {
    let server = Server::with(merged(on_disk(), json!({"mock": {"context_tokens": 4096, "tools": false}}))).await;
    let chat = server.me().chat().await;
    let mut pages = vec!["The tide comes in and the tide goes out, and nothing else is to be said of that day."; 400];
    pages[300] = "The lighthouse keeper is called Ingrid.";
    let part = server.me().attach("a.pdf", pdf(&pages)).await;
    chat.ask(&[&part, &text("Who is the lighthouse keeper?")]).await;
    for damage in [zero, |path: &PathBuf| std::fs::remove_file(path).unwrap()] {
        blobs(&server).iter().filter(|path| !path.ends_with(cid_of(&part))).for_each(damage);
        chat.ask(&[&text("Who is the lighthouse keeper?")]).await;
        assert_has(server.model.prompt(), "called Ingrid");
        assert_has(server.run(&["verify"]).await, "all sound");
    }
}

#[tokio::test]
async fn a_damaged_original_is_not_served_and_an_upload_mends_it() {
    let server = Server::with(on_disk()).await;
    let (chat, part) = (server.me().chat().await, server.me().attach("a.png", png(9, 9)).await);
    chat.keep(&[&part]).await;
    blobs(&server).iter().for_each(zero);
    chat.blob(cid_of(&part)).await.refused(503, "damaged. Upload the file again.");
    server.me().attach("a.png", png(9, 9)).await;
    assert_eq!(chat.blob(cid_of(&part)).await.body, png(9, 9));
    assert_has(server.run(&["verify"]).await, "all sound");
}
