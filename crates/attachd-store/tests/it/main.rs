//! The upload engine through its own interface. The stores' conformance suites are among the program's tests.

mod uploads;

use attachd_store::{Options, Store};

struct Place {
    store: Store,
    dir: tempfile::TempDir,
}

impl Place {
    async fn new() -> Self {
        Self::open(tempfile::tempdir().unwrap()).await
    }

    async fn open(dir: tempfile::TempDir) -> Self {
        Self {
            store: Store::open(&Options { data_dir: dir.path().to_owned(), ..Options::default() }).await.unwrap(),
            dir,
        }
    }
}
