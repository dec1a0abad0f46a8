//! The model sees what a document's text lacks, or both it and the user are told.

use base64::{Engine, engine::general_purpose::STANDARD};
use image::{ImageFormat, RgbImage};

use crate::{
    harness::{fixtures::*, *},
    images::sent_images,
};

const SUBJECTS: [&str; 6] = ["rainfall", "harvests", "exports", "shipwrecks", "weddings", "visitors"];

/// Each odd page is prose, and each even one has a chart.
fn atlas() -> Vec<u8> {
    let captions: Vec<String> =
        SUBJECTS.iter().zip(1..).map(|(subject, number)| format!("{CHART} {number}: Yearly {subject}")).collect();
    pdf(&captions.iter().flat_map(|caption| ["The island is small.", caption]).collect::<Vec<_>>())
}

fn sizes(server: &Server) -> Vec<(u32, u32)> {
    sent_images(server).iter().map(|bytes| image::load_from_memory(bytes).unwrap().to_rgb8().dimensions()).collect()
}

fn page_of_html(body: &str) -> String {
    format!("<!doctype html><html><body>{body}</body></html>")
}

fn img(bytes: &[u8]) -> String {
    format!(r#"<img src="data:image/png;base64,{}">"#, STANDARD.encode(bytes))
}

#[tokio::test]
async fn chart_pages_go_as_pictures_and_prose_costs_none() {
    let server = Server::with(on_disk()).await;
    let chat = server.me().chat().await;
    let file = server.me().attach("a.pdf", pdf(&["Plain prose.", "Figure 1: Rain", "More prose."])).await;
    assert_eq!(chat.ask(&[&file, &text("What fell?")]).await.notices(), "");
    assert_has(server.model.prompt(), "[a.pdf, page 2]");
    let [page] = &sent_images(&server)[..] else { panic!("not one picture") };
    let page = image::load_from_memory(page).unwrap().to_rgb8();
    let at = |x: u32, y: u32| page.get_pixel(x * page.width() / 612, (792 - y) * page.height() / 792).0;
    assert_eq!([at(125, 120), at(150, 120)], [[255, 0, 0], [255, 255, 255]]);
    assert_eq!(
        chat.given().await,
        json!([{"name": "a.pdf", "cid": cid_of(&file), "extent": "whole", "pagePictures": [2]}])
    );

    let (stored, first) = (server.files("blobs"), server.model.last()["messages"][1].take());
    chat.ask(&[&text("And then?")]).await;
    assert_eq!((server.files("blobs"), server.model.last()["messages"][1].take()), (stored, first));
}

#[tokio::test]
async fn mark_that_is_on_every_page_is_no_picture() {
    let server = Server::start().await;
    let logo = "0 0 1 rg 480 700 m 520 780 560 780 590 700 c 540 690 l f 72 60 m 540 60 l S 0 g";
    let pages: Vec<String> =
        (0..6).map(|page| format!("{logo} BT /F1 12 Tf 72 600 Td (Clause {page}) Tj ET")).collect();
    let file = server.me().attach("a.pdf", pdf_of(&pdf_objects(&pages), "")).await;
    assert_eq!((server.me().chat().await.ask(&[&file]).await.notices().as_str(), sizes(&server)), ("", vec![]));
}

#[tokio::test]
async fn pictures_that_bear_on_the_question_go_when_not_all_can() {
    let server = Server::with(json!({"mock": {"max_images": 1}})).await;
    let file = server.me().attach("a.pdf", atlas()).await;
    for (question, page, others) in [
        ("When were there most shipwrecks?", 8, "pages 2, 4, 6, 10, 12"),
        ("Does fig. 5 tell of rainfall?", 10, "pages 2, 4, 6, 8, 12"),
        ("Is page 12 about harvests?", 12, "pages 2, 4, 6, 8, 10"),
    ] {
        let chat = server.me().chat().await;
        assert_has(chat.ask(&[&file, &text(question)]).await.notices(), others);
        assert_eq!(chat.given().await[0]["pagePictures"], json!([page]), "{question}");
        assert_has(server.model.prompt(), others);
    }
}

#[tokio::test]
async fn pictures_keep_within_the_tokens_and_the_bytes() {
    for (mock, count) in [(json!({"context_tokens": 4000}), 2), (json!({"max_file_tokens": 2000}), 1)] {
        let server = Server::with(json!({"mock": mock})).await;
        let reply = server.me().chat().await.ask(&[&server.me().attach("a.pdf", atlas()).await]).await;
        assert_eq!((reply.notice_codes(), sizes(&server).len()), (vec![json!("pictures_left_out")], count));
    }
    let server = Server::with(json!({"mock": {"max_request_bytes": 40_000}})).await;
    let reply = server.me().chat().await.ask(&[&server.me().attach("a.pdf", atlas()).await]).await;
    assert_eq!(reply.notice_codes(), ["pictures_left_out"]);
    assert!(!sizes(&server).is_empty() && server.model.last().to_string().len() < 40_000);
}

#[tokio::test]
async fn long_file_keeps_its_pictures_when_a_newer_file_is_attached() {
    let server = Server::with(json!({"mock": {"context_tokens": 16_000}})).await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let prose = "The committee met and voted.\n".repeat(45);
    let mut pages = vec![prose.as_str(); 80];
    pages[30] = "Figure 1: Yearly shipwrecks";
    chat.keep(&[&me.attach("a.pdf", pdf(&pages)).await]).await;
    chat.ask(&[&me.attach("note.txt", "Hello").await, &text("When were there most shipwrecks?")]).await;
    assert_eq!(chat.given().await[0]["pagePictures"], json!([31]));
}

#[tokio::test]
async fn model_that_gets_no_pictures_is_told_their_pages_and_so_is_the_user() {
    let server = Server::with(json!({"mock": {"page_images": "off"}})).await;
    let file = server.me().attach("a.pdf", atlas()).await;
    for (model, why) in [("mock", "turned off"), ("blind", "cannot read images")] {
        let notices = server.me().chat().await.ask_of(model, &[&file]).await.completed().notices();
        for told in [notices, server.model.prompt()] {
            assert_has(&told, "pages 2, 4, 6, 8, 10, 12");
            assert_has(&told, why);
        }
        assert_eq!(sizes(&server), []);
    }
}

#[tokio::test]
async fn page_that_cannot_be_drawn_is_told_of_and_fails_nothing() {
    let server = Server::with(json!({"mock": {"max_image_bytes": 20}})).await;
    let file = server.me().attach("a.pdf", pdf(&["Prose.", "Figure 1: Rain"])).await;
    let notices = server.me().chat().await.ask(&[&file]).await.completed().notices();
    for told in [notices, server.model.prompt()] {
        assert_has(&told, "page 2");
        assert_has(&told, "Drawing failed");
    }
}

#[tokio::test]
async fn every_page_of_a_scan_is_tried_and_fewer_if_the_provider_refuses() {
    let server = Server::start().await;
    let file = json!({"filename": "scan.pdf", "file_data": STANDARD.encode(pdf(&[SCAN; 22]))});
    let body = json!({"model": "mock", "messages": [{"role": "user", "content": [{"type": "file", "file": file}]}]});
    server.model.script([Step::Fail(400, "At most 20 image(s) may be provided in one request.")]);
    let completion = server.me().post("/v1/chat/completions", body).await.json(200);
    let images = |request: &Value| request.to_string().matches("data:image/").count();
    assert_eq!(server.model.requests().iter().map(images).collect::<Vec<_>>(), [22, 20]);
    assert_has(completion["attachd"]["notices"].to_string(), "pages 21-22");
}

#[tokio::test]
async fn omissions_reach_the_model_and_the_user() {
    let server = Server::start().await;
    let file = server.me().attach("a.pdf", pdf(&["Prose.", SCAN, SCAN])).await;
    assert_has(server.me().chat().await.ask(&[&file]).await.notices(), "Parts of a.pdf were not read: pages 2-3");
    assert_has(server.model.prompt(), "These parts of a.pdf were not read");
}

#[tokio::test]
async fn pictures_within_a_file_go_once_and_decorations_and_links_do_not() {
    let server = Server::start().await;
    let (wide, tall) = (img(&photo(400, 200)), img(&photo(200, 300)));
    let linked = format!(r#"<img src="{}/linked.png" width="500" height="500">"#, server.model.url);
    let html = page_of_html(&format!("<p>Before</p>{wide}<p>Between</p>{}{tall}{linked}{wide}", img(&png(16, 16))));
    let chat = server.me().chat().await;
    chat.ask(&[&server.me().attach("a.html", html).await]).await;
    assert_eq!((sizes(&server), server.model.requests().len()), (vec![(400, 200), (200, 300)], 1));
    assert_has(server.model.prompt(), "Before\n\n[Picture 1]\n\nBetween");
    assert_has(server.model.prompt(), "[a.html, Picture 2]");
    assert_eq!(chat.given().await[0]["pictures"], json!([1, 2]));
}

#[tokio::test]
async fn long_screenshot_goes_as_tiles_of_its_own_width() {
    let lines = RgbImage::from_fn(600, 4000, |x, y| [if y % 20 < 8 && x % 9 < 5 { 0 } else { 255 }; 3].into());
    for (max_images, notices) in [(20, vec![]), (2, vec!["image_left_out"])] {
        let server = Server::with(json!({"mock": {"max_images": max_images}})).await;
        let file = server.me().attach("long.png", encode(&lines, ImageFormat::Png)).await;
        assert_eq!(server.me().chat().await.ask(&[&file]).await.notice_codes(), notices);
        let tiles = sizes(&server);
        assert!(tiles.iter().all(|&(width, _)| width == 600));
        assert_eq!(tiles.iter().map(|&(_, height)| height).sum::<u32>() >= 4000, notices.is_empty());
        assert_has(server.model.prompt(), "[long.png, tile 2 of");
    }
}

#[tokio::test]
async fn view_page_shows_any_page_or_picture_within_the_limit_on_images() {
    let mock = json!({"tools": true, "max_images": 2, "page_images": "off"});
    let server = Server::with(json!({"mock": mock, "sandbox": {"enabled": false}})).await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let view = |name: &str, page: usize| Step::Call("view_page", json!({"name": name, "page": page}));
    server.model.script([view("a.pdf", 13), view("a.pdf", 1), view("a.pdf", 2), view("a.html", 1), Step::Say("Seen.")]);
    let html = me.attach("a.html", page_of_html(&format!("<p>Map</p>{}", img(&photo(400, 200))))).await;
    assert_has(chat.ask(&[&me.attach("a.pdf", atlas()).await, &html]).await.notices(), "taken out");
    assert_has(server.model.prompt(), "There is no such page. The file has 12.");
    assert_eq!(sizes(&server), [(857, 1109), (400, 200)]);
    let given = chat.given().await;
    assert_eq!((&given[0]["pagePictures"], &given[1]["pictures"]), (&json!([1, 2]), &json!([1])));
}

#[tokio::test]
async fn page_is_served_to_its_owner_alone() {
    let server = Server::start().await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let (file, loose) = (me.attach("a.pdf", atlas()).await, me.attach("b.pdf", pdf(&["loose"])).await);
    chat.keep(&[&file]).await;
    let page = chat.blob(&format!("{}/pages/3", cid_of(&file))).await;
    assert_eq!((page.header("content-type"), page.header("x-tiles")), ("image/png", "1"));
    assert_eq!(image::load_from_memory(&page.body).unwrap().width(), 857);
    for path in ["pages/13", "pages/0", "pages/3?tile=2", "pictures/1"] {
        chat.blob(&format!("{}/{path}", cid_of(&file))).await.json(404);
    }
    chat.blob(&format!("{}/pages/1", cid_of(&loose))).await.json(404);
    server.user("other").await.get(&format!("{}/blobs/{}/pages/3", chat.path, cid_of(&file))).await.json(404);
}

#[tokio::test]
async fn extract_writes_the_pictures() {
    let server = Server::prepare(json!({})).await;
    let (file, out) = (server.dir.path().join("a.pdf"), server.dir.path().join("out"));
    std::fs::write(&file, pdf(&["Prose.", "Figure 1: Rain"])).unwrap();
    assert_has(server.run(&["extract", file.to_str().unwrap(), "--pictures", out.to_str().unwrap()]).await, "Prose.");
    let names: Vec<_> = out.read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(names, ["a.page-2.png"]);
}

#[tokio::test]
async fn image_as_text_names_the_cause_where_there_is_no_ocr() {
    let server = Server::with(on_disk()).await;
    let upload =
        |how: &str| Answer::of(server.me().request("POST", &format!("/api/attachments?as={how}")).body(png(9, 9)));
    upload("text").await.refused(422, "OCR turned off or not installed");
    upload("sound").await.refused(400, "as must be");
}
