//! What every blob store and record store must do. Each pair is of one user.

use attachd_core::{BlobRef, BlobStore, Cid, Error, ErrorKind, MediaType, Message, Part, Role};
use attachd_store::{Door, Options, Record, RecordStore, Store, clock, collect, once, pds::Atproto};
use futures::{StreamExt, stream};

use crate::harness::{Pds, Server, json, on_disk, storage};

type Stores<'a> = (&'a dyn BlobStore, &'a dyn RecordStore);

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
    records.set_title(&keys[1], "Title").await.unwrap();
    let page = records.list(Some(&keys[2]), 1).await.unwrap();
    assert_eq!(page.iter().map(|it| (&it.skey, it.title.as_deref())).collect::<Vec<_>>(), [(&keys[1], Some("Title"))]);
    assert_eq!(records.list(None, 10).await.unwrap().len(), 3);

    let [first, reply, second] =
        [("a", "one"), ("a.r1", "two\0"), ("b", "three")].map(|(rkey, text)| record(rkey, Part::text(text)));
    records.put(&keys[0], &[second.clone(), first.clone(), record("a.r1", Part::text("draft"))]).await.unwrap();
    records.put(&keys[0], std::slice::from_ref(&reply)).await.unwrap();
    assert_eq!(records.message(&keys[0], "a.r1").await.unwrap(), reply.value);
    assert_eq!(records.messages(&keys[0]).await.unwrap(), [first.clone(), reply, second]);
    assert_eq!(records.extent(&keys[0]).await.unwrap(), (3, Some("b".to_owned())));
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

/// On SQLite and disk, or on `ATTACHD_TEST_DATABASE` and `ATTACHD_TEST_BLOBS` where those are set.
#[tokio::test]
async fn servers_own_store_conforms() {
    let (dir, storage) = (tempfile::tempdir().unwrap(), storage());
    let [database, blobs] = ["database", "blobs"].map(|key| storage[key].as_str().map(str::to_owned));
    let store =
        Store::open(&Options { data_dir: dir.path().to_owned(), database, blobs, quota_bytes: None }).await.unwrap();
    let user = async |name| store.owned_by(&store.add_user(name).await.unwrap().did);
    let (a, b) = (user("a").await, user("b").await);
    let stores: [Stores<'_>; 2] = [(&a, &a.records(Door::Chat)), (&b, &b.records(Door::Chat))];
    blob_store(stores[0], stores[1]).await;
    record_store(stores[0], stores[1]).await;
}

#[tokio::test]
async fn pds_store_conforms() {
    let pds = Pds::start().await;
    let server = Server::with(crate::harness::merged(on_disk(), json!({"atproto": pds.settings()}))).await;
    for name in ["a", "b"] {
        pds.sign_in(&server, &format!("did:plc:{name}")).await;
    }
    let store = Store::open(&Options { data_dir: server.dir.path().join("data"), ..Options::default() }).await.unwrap();
    let atproto = Atproto::new(&store, &serde_json::from_value(pds.settings()).unwrap()).unwrap();
    let [a, b] = ["did:plc:a", "did:plc:b"].map(|did| atproto.repo(&did.parse().unwrap()));
    blob_store((&a, &a), (&b, &b)).await;
    record_store((&a, &a), (&b, &b)).await;
}
