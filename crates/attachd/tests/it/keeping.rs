//! What is acknowledged stays, and what is deleted or refused goes.

use futures::future::join_all;

use crate::harness::{fixtures::*, *};

async fn delete(client: &Client, file: &Value) {
    client.call("DELETE", &format!("/v1/files/{}", str_of(&file["id"])), json!({})).await.json(200);
}

#[tokio::test]
async fn upload_outlives_the_deletion_of_an_older_file_with_its_bytes() {
    let server = Server::start().await;
    let me = server.me();
    for round in 0..20 {
        let bytes = pdf(&[&format!("Round {round}")]);
        let older = me.create_file("a.pdf", bytes.clone()).await.json(200);
        let (part, ()) = tokio::join!(me.attach("b.pdf", bytes.clone()), delete(&me, &older));
        let chat = me.chat().await;
        chat.keep(&[&part]).await;
        assert_eq!(chat.blob(cid_of(&part)).await.body, bytes);
    }
    assert_has(server.run(&["verify"]).await, "all sound");
}

#[tokio::test]
async fn bytes_go_with_the_last_of_their_files_in_either_order() {
    let server = Server::with(on_disk()).await;
    let me = server.me();
    for order in [[0, 1], [1, 0]] {
        let files =
            [me.create_file("a.png", png(1, 1)).await.json(200), me.create_file("b.png", png(1, 1)).await.json(200)];
        delete(&me, &files[order[0]]).await;
        assert_eq!(server.files("blobs").len(), 2);
        delete(&me, &files[order[1]]).await;
        assert_eq!(server.files("blobs").len(), 0);
    }
}

#[tokio::test]
async fn uploading_again_restores_bytes_that_the_disk_lost() {
    let server = Server::with(on_disk()).await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let part = me.attach("a.png", png(3, 3)).await;
    chat.keep(&[&part]).await;
    server.files("blobs").iter().try_for_each(std::fs::remove_file).unwrap();
    me.attach("a.png", png(3, 3)).await;
    assert_eq!(chat.blob(cid_of(&part)).await.body, png(3, 3));
}

#[tokio::test]
async fn refused_upload_takes_no_quota() {
    let server = Server::with(json!({"storage": {"quota_bytes": 15_000}})).await;
    server.me().upload("a.pdf", "application/pdf", padded(locked_pdf(), 10_000)).await.refused(422, "password");
    server.me().attach("a.png", padded(png(1, 1), 10_000)).await;
}

#[tokio::test]
async fn messages_sent_at_once_all_reach_the_model() {
    let server = Server::start().await;
    let chat = server.me().chat().await;
    join_all((0..8).map(async |number| chat.keep(&[&text(&format!("Note {number}."))]).await)).await;
    chat.ask(&[&text("Well?")]).await;
    (0..8).for_each(|number| assert_has(server.model.prompt(), &format!("Note {number}.")));
}

#[tokio::test]
async fn mistyped_data_directory_is_named_and_not_made() {
    let server = Server::prepare(on_disk()).await;
    for command in [&["sweep"][..], &["audit"], &["verify"], &["user", "list"]] {
        assert_has(server.fail(command).await, "no installation");
    }
    assert!(!server.dir.path().join("data").exists());
}
