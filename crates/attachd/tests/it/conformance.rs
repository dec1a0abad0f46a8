//! What every home must do with one user's blobs, records and documents, whatever another user does.

use std::sync::Arc;

use attachd_atproto::Atproto;
use attachd_core::{BlobRef, BlobStore, Cid, Error, ErrorKind, MediaType, Message, Part, Role};
use attachd_documents::{Derivation, Documents, Extractor, Incoming, Library, Sizes};
use attachd_limits::{MemoryBudget, collect, once};
use attachd_read::{Fit, View};
use attachd_store::{Door, Options, Record, RecordStore, Store, Users, clock};
use attachd_worker::Workers;
use futures::{StreamExt, stream};

use crate::harness::{Pds, Server, fixtures, json, on_disk, storage};

type Stores<'a> = (&'a dyn BlobStore, &'a dyn RecordStore);

pub(crate) fn library(store: &Store, atproto: Option<Arc<Atproto>>) -> Library {
    let settings = serde_json::from_value(json!({"ocr": "off"})).unwrap();
    let ingest = Workers::with_program(settings, Vec::new(), env!("CARGO_BIN_EXE_attachd").into());
    let extractor = Extractor::new(ingest, Arc::new(()), MemoryBudget::new(256));
    Library::new(store.clone(), atproto, extractor, Default::default(), Default::default(), 10)
}

pub(crate) async fn attach(documents: &Documents, name: &str, bytes: Vec<u8>) -> Result<Part, Error> {
    let incoming = Incoming { name: name.parse().unwrap(), label: None, body: once(bytes) };
    Ok(documents.attach(documents.admit(incoming, &Sizes::LARGEST).await?).await?.part)
}

fn record(rkey: &str, part: Part) -> Record {
    Record { rkey: rkey.to_owned(), value: Message::new(Role::User, vec![part]) }
}

fn kind<T>(result: Result<T, Error>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

async fn blob_store((blobs, records): Stores<'_>, (others_blobs, _): Stores<'_>) {
    let (here, there) =
        (records.create(&clock::tid(None), "").await.unwrap(), records.create(&clock::tid(None), "").await.unwrap());
    let blob = blobs.put(once("hello ").chain(once("world\n")).boxed(), &MediaType::TEXT).await.unwrap();
    assert_eq!(blob, BlobRef::new(Cid::of(b"hello world\n"), MediaType::TEXT, 12));
    assert_eq!(kind(blobs.get(&here.uri, &blob.cid).await), Some(ErrorKind::NotFound), "not referenced yet");

    let attach = async |blob: BlobRef| records.put(&here.skey, &[record("a", Part::file(blob, None, None))]).await;
    assert_eq!(kind(attach(BlobRef::new(blob.cid, MediaType::TEXT, 13)).await), Some(ErrorKind::InvalidRequest));
    match kind(attach(BlobRef::new(blob.cid, MediaType::PDF, 12)).await) {
        None => {
            assert_eq!(records.message(&here.skey, "a").await.unwrap().parts, [Part::file(blob.clone(), None, None)])
        }
        refusal => assert_eq!(refusal, Some(ErrorKind::InvalidRequest)),
    }
    attach(blob.clone()).await.unwrap();
    let found = blobs.get(&here.uri, &blob.cid).await.unwrap();
    assert_eq!(
        (found.reference(), &collect(found.read(6..11).await.unwrap()).await.unwrap()[..]),
        (&blob, &b"world"[..])
    );
    assert_eq!(kind(blobs.get(&there.uri, &blob.cid).await), Some(ErrorKind::NotFound));
    assert_eq!(kind(others_blobs.get(&here.uri, &blob.cid).await), Some(ErrorKind::NotFound));

    assert!(
        blobs
            .put(once("half").chain(stream::iter([Err(Error::invalid("cut"))])).boxed(), &MediaType::TEXT)
            .await
            .is_err()
    );
    assert_eq!(kind(attach(BlobRef::new(Cid::of(b"half"), MediaType::TEXT, 4)).await), Some(ErrorKind::InvalidRequest));

    records.delete(&here.skey).await.unwrap();
    records.delete(&there.skey).await.unwrap();
    assert_eq!(kind(blobs.get(&here.uri, &blob.cid).await), Some(ErrorKind::NotFound));
}

async fn record_store((_, records): Stores<'_>, (_, others): Stores<'_>) {
    let keys = [(); 3].map(|()| clock::tid(None));
    for skey in keys.iter().chain(&keys) {
        records.create(skey, "2026-01-01T00:00:00.000Z").await.unwrap();
    }
    records.set_title(&keys[1], "Title", attachd_store::TitleSource::User).await.unwrap();
    let page = records.list(attachd_store::Recency::Created, Some(&keys[2]), 1).await.unwrap();
    assert_eq!(page.iter().map(|it| (&it.skey, it.title.as_deref())).collect::<Vec<_>>(), [(&keys[1], Some("Title"))]);
    assert_eq!(records.list(attachd_store::Recency::Created, None, 10).await.unwrap().len(), 3);

    let [first, reply, second] =
        [("a", "one"), ("a.r1", "two\0"), ("b", "three")].map(|(rkey, text)| record(rkey, Part::text(text)));
    records.put(&keys[0], &[second.clone(), first.clone(), record("a.r1", Part::text("draft"))]).await.unwrap();
    records.put(&keys[0], std::slice::from_ref(&reply)).await.unwrap();
    assert_eq!(records.message(&keys[0], "a.r1").await.unwrap(), reply.value);
    assert_eq!(records.messages(&keys[0]).await.unwrap(), [first.clone(), reply, second]);
    assert_eq!(records.extent(&keys[0]).await.unwrap(), (3, Some("b".to_owned())));
    let newest = records.list(attachd_store::Recency::Used, None, 1).await.unwrap();
    assert_eq!(newest[0].skey, keys[0]);
    assert_eq!(records.extent(&keys[2]).await.unwrap(), (0, None));
    assert_eq!(kind(records.message(&keys[0], "c").await), Some(ErrorKind::NotFound));

    records.delete(&keys[1]).await.unwrap();
    for (store, skey) in [(others, &keys[0]), (records, &keys[1])] {
        let kinds = [
            kind(store.messages(skey).await),
            kind(store.put(skey, std::slice::from_ref(&first)).await),
            kind(store.delete(skey).await),
        ];
        assert_eq!(kinds, [Some(ErrorKind::NotFound); 3]);
    }
}

async fn documents(mine: &Documents, others: &Documents) {
    let broken = attach(mine, "broken.pdf", b"%PDF-1.7 and no more".to_vec()).await;
    assert_eq!(kind(broken), Some(ErrorKind::Unreadable));
    let report = attach(mine, "report.pdf", fixtures::pdf(&["Tides", "Ferries"])).await.unwrap();
    let photo = attach(mine, "photo.png", fixtures::png(400, 200)).await.unwrap();
    let records = mine.home().records(&Door::CHAT);
    let skey = records.create(&clock::tid(None), "").await.unwrap().skey;
    records.put(&skey, &[record("a", report.clone()), record("b", photo.clone())]).await.unwrap();

    let here = mine.of_conversation(Some(&skey));
    let text = here.document(&report).unwrap().text().await.unwrap();
    let read = String::from_utf8(collect(here.read(&text).await.unwrap()).await.unwrap().into()).unwrap();
    assert_eq!(read.split('\u{c}').map(str::trim).collect::<Vec<_>>(), ["Tides", "Ferries"]);
    let fit = Fit { side: 100, bytes: 100_000 };
    let fitted = &here.document(&photo).unwrap().draw_one(View::Whole, fit).await.unwrap().tiles[0];
    assert_eq!((fitted.width, fitted.height), (100, 50));

    let derivation = Derivation { source: report.attachment().unwrap().0.cid, kind: "summary".to_owned() };
    assert!(!mine.home().has_derived(&derivation).await.unwrap());
    for made in ["first", "second"] {
        let kept = mine.home().derive(derivation.clone(), Box::pin(async move { Ok(once(made)) })).await.unwrap();
        assert_eq!(collect(kept.read(1..4).await.unwrap()).await.unwrap(), "irs");
    }
    assert!(mine.home().has_derived(&derivation).await.unwrap());
    assert!(!others.home().has_derived(&derivation).await.unwrap());

    let elsewhere = others.of_conversation(Some(&skey));
    assert_eq!(kind(elsewhere.read(&text).await), Some(ErrorKind::NotFound));
    assert_eq!(kind(elsewhere.document(&photo).unwrap().draw_one(View::Whole, fit).await), Some(ErrorKind::NotFound));
}

async fn conforms(library: &Library, store: &Store, users: [&str; 2]) {
    let of = async |user| library.documents(&Users::of(store).find(user).await.unwrap().unwrap()).unwrap();
    let (mine, others) = (of(users[0]).await, of(users[1]).await);
    let records = [&mine, &others].map(|documents| documents.home().records(&Door::CHAT));
    let stores: [Stores<'_>; 2] = [(mine.home().blobs(), &*records[0]), (others.home().blobs(), &*records[1])];
    blob_store(stores[0], stores[1]).await;
    record_store(stores[0], stores[1]).await;
    documents(&mine, &others).await;
}

/// On SQLite and disk, or on `ATTACHD_TEST_DATABASE` and `ATTACHD_TEST_BLOBS` where those are set.
pub(crate) fn store_options(dir: &tempfile::TempDir) -> Options {
    let storage = storage();
    let [database, blobs] = ["database", "blobs"].map(|key| storage[key].as_str().map(str::to_owned));
    Options { data_dir: dir.path().to_owned(), database, blobs, quota_bytes: None }
}

#[tokio::test]
async fn servers_own_store_conforms() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(&store_options(&dir)).await.unwrap();
    for name in ["a", "b"] {
        Users::of(&store).add(name).await.unwrap();
    }
    conforms(&library(&store, None), &store, ["a", "b"]).await;
}

#[tokio::test]
async fn pds_conforms() {
    let pds = Pds::start().await;
    let server = Server::with(crate::harness::merged(on_disk(), json!({"atproto": pds.settings()}))).await;
    let users = ["did:plc:a", "did:plc:b"];
    for did in users {
        pds.sign_in(&server, did).await;
    }
    let store = Store::open(&Options { data_dir: server.dir.path().join("data"), ..Options::default() }).await.unwrap();
    let atproto = Atproto::new(&store, &serde_json::from_value(pds.settings()).unwrap()).unwrap();
    conforms(&library(&store, Some(atproto)), &store, users).await;
}
