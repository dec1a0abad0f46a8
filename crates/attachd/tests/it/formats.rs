//! What the server does with a format. How each is read is tested in `attachd-read`.

use image::{ImageFormat, RgbImage};

use crate::harness::{fixtures::*, office::*, *};

pub(crate) async fn extract(name: &str, bytes: impl AsRef<[u8]>) -> String {
    let place = Server::prepare(json!({})).await;
    keep_as_seed(name, bytes.as_ref());
    std::fs::write(place.dir.path().join(name), bytes).unwrap();
    place.run(&["extract", name]).await
}

#[tokio::test]
async fn a_bitmap_goes_into_a_message_as_a_copy_that_models_take() {
    let server = Server::start().await;
    let part = server.me().attach("a.bmp", encode(&RgbImage::new(40, 30), ImageFormat::Bmp)).await;
    assert_eq!(part["image"]["mimeType"], "image/png");
    server.me().chat().await.ask(&[&part]).await.completed();
    assert_has(server.model.last().to_string(), "data:image/png");
}

#[tokio::test]
async fn a_picture_that_is_cut_off_is_refused_at_upload() {
    let server = Server::start().await;
    let pixels = image::load_from_memory(&photo(300, 200)).unwrap().into_rgb8();
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP] {
        let whole = encode(&pixels, format);
        server.me().upload("a", "", &whole[..whole.len() * 2 / 3]).await.refused(422, "cut off");
        server.me().upload("a", "", [&whole[..], b"a trailer"].concat()).await.json(201);
    }
}

#[tokio::test]
async fn any_type_can_be_kept_as_a_file() {
    let server = Server::start().await;
    let bytes = vec![0, 1, 2, 3, 0, 0, 9, 7];
    server.me().upload("a.npy", "", bytes.clone()).await.refused(415, "not supported");
    let request = server.me().request("POST", "/api/attachments?as=file").header("x-filename", "a.npy").body(bytes);
    let part = Answer::of(request).await.json(201)["part"].clone();
    assert_eq!((&part["name"], part.get("extracted")), (&json!("a.npy"), None));
    assert_has(server.me().chat().await.ask(&[&part]).await.completed().notices(), "could not be read");
}

#[tokio::test]
async fn a_light_bitmap_is_not_taken_for_text() {
    let light = encode(&RgbImage::from_pixel(200, 100, image::Rgb([240; 3])), ImageFormat::Bmp);
    assert_eq!(Server::start().await.me().attach("a.bmp", light).await["image"]["mimeType"], "image/png");
}

#[tokio::test]
async fn damaged_and_expanding_documents_are_422() {
    let server = Server::start().await;
    server.me().upload("a.docx", "", &docx("<w:p/>", &[])[..200]).await.refused(422, "damaged");
    let mut bomb = docx("<w:p/>", &[]);
    let entry = bomb.windows(4).rposition(|window| window == b"PK\x01\x02").unwrap();
    bomb[entry + 24..entry + 28].copy_from_slice(&(1u32 << 30).to_le_bytes());
    server.me().upload("a.docx", "", bomb).await.refused(422, "limit of 512 MiB");
    server.me().upload("a.pdf", "", [0, 1, 7, 9, 0, 0, 3, 3]).await.refused(422, "not a PDF");
}
