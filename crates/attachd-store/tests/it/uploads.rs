use attachd_core::Cid;
use attachd_store::{Checksum, Door, Plan, Spool};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use crate::Place;

/// Sends each `(start, length, reopen)`, then whatever is missing, and gives the CID.
async fn send(file: &[u8], chunks: Vec<(usize, usize, bool)>) -> Cid {
    let mut place = Place::new().await;
    let did = place.store.add_user("a").await.unwrap().did;
    let plan = Plan { size: file.len() as u64, ..Plan::default() };
    let mut upload = place.store.owned_by(&did).begin_upload(Door::Gateway, plan, 1).await.unwrap();
    let chunk = |range: std::ops::Range<usize>| {
        (attachd_store::Place::At(range.start as u64), Spool::in_memory(file[range].to_vec().into()))
    };
    let mut seen = vec![false; file.len()];
    for (start, length, reopen) in chunks {
        let range = start.min(file.len())..(start + length).min(file.len());
        seen[range.clone()].fill(true);
        let (at, piece) = chunk(range);
        upload.add(at, piece).await.unwrap();
        if reopen {
            place = Place::open(place.dir).await;
            upload = place.store.owned_by(&did).upload(Door::Gateway, upload.id).await.unwrap();
        }
    }
    let gaps = upload.missing().await.unwrap();
    assert!((0..file.len()).all(|at| seen[at] != gaps.iter().any(|gap| gap.contains(&(at as u64)))));
    assert_eq!(upload.assemble(None, &Checksum::None).await.is_ok(), gaps.is_empty());
    for gap in gaps {
        let (at, piece) = chunk(gap.start as usize..gap.end as usize);
        upload.add(at, piece).await.unwrap();
    }
    upload.assemble(None, &Checksum::None).await.unwrap().cid
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 32, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_order_repetition_and_interruption_gives_the_same_cid(
        file in vec(any::<u8>(), 0..200),
        chunks in vec((0..200usize, 0..80usize, prop::bool::weighted(0.1)), 0..16),
    ) {
        prop_assert_eq!(tokio::runtime::Runtime::new().unwrap().block_on(send(&file, chunks)), Cid::of(&file));
    }
}
