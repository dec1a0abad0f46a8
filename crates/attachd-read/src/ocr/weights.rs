//! The files of PP-OCRv6 small, by PaddlePaddle under the Apache License 2.0, as RapidAI has converted them to ONNX.

use std::path::PathBuf;

/// One file of the model.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct File {
    /// Its name in [`folder`].
    pub name: &'static str,
    /// Where it is on the hub.
    pub path: &'static str,
    /// In hexadecimal.
    pub sha256: &'static str,
    /// In bytes.
    pub size: u64,
}

/// The model hub that has the files.
pub const HUB: &str = "https://www.modelscope.cn";
/// It finds the lines of text.
pub const DETECTOR: File = File {
    name: "PP-OCRv6_det_small.onnx",
    path: "models/RapidAI/RapidOCR/resolve/v3.10.0/onnx/PP-OCRv6/det/PP-OCRv6_det_small.onnx",
    sha256: "090f04abcd9d9a7498bc4ebf677e4cb9bdce1fe4197ddb7e529f1ef44e1ff94f",
    size: 9_929_594,
};
/// It reads a line.
pub const RECOGNISER: File = File {
    name: "PP-OCRv6_rec_small.onnx",
    path: "models/RapidAI/RapidOCR/resolve/v3.10.0/onnx/PP-OCRv6/rec/PP-OCRv6_rec_small.onnx",
    sha256: "6f327246b50388f3c176ae304bd95767ea6dc0c9ae92153ef8cbe210b3c14884",
    size: 21_234_383,
};

/// Where `attachd setup ocr` puts them.
pub fn folder() -> PathBuf {
    crate::cache_folder().join("ocr")
}

/// Whether both files are there.
pub fn are_installed() -> bool {
    let is_there = |file: &File| folder().join(file.name).metadata().is_ok_and(|it| it.len() == file.size);
    [DETECTOR, RECOGNISER].iter().all(is_there)
}
