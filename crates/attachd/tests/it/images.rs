use base64::{Engine, engine::general_purpose::STANDARD};
use image::{ImageFormat, RgbImage};

use crate::harness::{fixtures::*, *};

/// The images of the model's last request.
pub(crate) fn sent_images(server: &Server) -> Vec<Vec<u8>> {
    let request = server.model.last();
    let parts =
        request["messages"].as_array().unwrap().iter().filter_map(|message| message["content"].as_array()).flatten();
    parts
        .filter_map(|part| part["image_url"]["url"].as_str())
        .map(|url| STANDARD.decode(url.split_once(',').unwrap().1).unwrap())
        .collect()
}

#[tokio::test]
async fn photos_reach_the_model_upright_and_without_exif() {
    let server = Server::start().await;
    // For each orientation, the corner of the stored picture that is shown at the top left.
    for (orientation, corner) in (1..).zip([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0), (0, 1), (1, 1), (1, 0)]) {
        let jpeg = encode(
            &RgbImage::from_fn(64, 32, |x, y| [if (x / 32, y / 16) == corner { 255 } else { 0 }; 3].into()),
            ImageFormat::Jpeg,
        );
        let exif = [
            b"\xff\xe1\0\x25Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0",
            &[orientation][..],
            b"\0\0\0\0\0\0GPS",
        ]
        .concat();
        let photo = [&jpeg[..2], &exif, &jpeg[2..]].concat();
        let (chat, part) = (
            server.me().chat().await,
            server.me().upload("a.png", "image/png", photo.clone()).await.json(201)["part"].take(),
        );
        chat.ask(&[&part]).await;
        let sent = sent_images(&server).remove(0);
        assert_lacks(String::from_utf8_lossy(&sent), "Exif");
        let shown = image::load_from_memory_with_format(&sent, ImageFormat::Jpeg).unwrap().into_luma8();
        assert_eq!(shown.dimensions(), if orientation < 5 { (64, 32) } else { (32, 64) });
        assert!(shown.get_pixel(4, 4)[0] > 200, "orientation {orientation}");
        assert_eq!(chat.blob(cid_of(&part)).await.body, photo);
    }
}

#[tokio::test]
async fn wide_and_heavy_images_are_fitted_to_the_provider() {
    let server = Server::with(json!({"mock": {"max_image_bytes": 100_000}})).await;
    let noise = encode(&RgbImage::from_fn(400, 400, |_, _| rand::random::<[u8; 3]>().into()), ImageFormat::Png);
    server
        .me()
        .chat()
        .await
        .ask(&[&server.me().attach("wide.png", png(9000, 100)).await, &server.me().attach("noise.png", noise).await])
        .await;
    let sent = sent_images(&server);
    assert_eq!(
        image::load_from_memory_with_format(&sent[0], ImageFormat::Png).unwrap().into_rgb8().dimensions(),
        (2000, 22)
    );
    assert!(sent[1].len() <= 100_000);
}

#[tokio::test]
async fn image_that_cannot_be_decoded_breaks_no_turn() {
    let server = Server::start().await;
    let chat = server.me().chat().await;
    let mut damaged = png(99, 99);
    damaged[45..60].fill(0xff);
    assert_has(chat.ask(&[&server.me().attach("bad.png", damaged).await]).await.notices(), "bad.png");
    chat.ask(&[&text("And now?")]).await;
    assert_has(server.model.prompt(), "cannot be decoded");
}

#[tokio::test]
async fn image_over_the_pixel_limit_is_422() {
    let server = Server::with(json!({"ingest": {"max_pixels": 100}})).await;
    server.me().upload("a.png", "image/png", png(11, 10)).await.refused(422, "limit of 100 pixels");
}

#[tokio::test]
async fn an_animation_is_told_as_one() {
    let mut gif = Vec::new();
    let frames =
        [0, 255].map(|red| image::Frame::new(image::RgbaImage::from_pixel(8, 8, image::Rgba([red, 0, 0, 255]))));
    image::codecs::gif::GifEncoder::new(&mut gif).encode_frames(frames).unwrap();
    let server = Server::start().await;
    let chat = server.me().chat().await;
    let reply = chat.ask(&[&server.me().attach("a.gif", gif).await, &text("What happens?")]).await;
    assert_has(reply.notices(), "only its first frame is shown");
    assert_has(server.model.prompt(), "only its first frame is shown");
    assert_eq!(chat.given().await[0]["extent"], "part");
}
