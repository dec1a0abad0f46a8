use attachd_core::Cid;
use attachd_store::{Checksum, Door, Plan, Spool, Users};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use crate::Place;

/// Sends each `(start, length, reopen)`, then whatever is missing, and gives the CID.
async fn send(file: &[u8], chunks: Vec<(usize, usize, bool)>) -> Cid {
    let mut place = Place::new().await;
    let did = Users::of(&place.store).add("a").await.unwrap().did;
    let plan = Plan { size: file.len() as u64, ..Plan::default() };
    let mut upload = place.store.owned_by(&did).uploads(Door::CHAT).begin(plan, 1).await.unwrap();
    let chunk = |range: std::ops::Range<usize>| {
        (attachd_store::Slot::At(range.start as u64), Spool::in_memory(file[range].to_vec().into()))
    };
    let mut seen = vec![false; file.len()];
    for (start, length, reopen) in chunks {
        let range = start.min(file.len())..(start + length).min(file.len());
        seen[range.clone()].fill(true);
        let (at, piece) = chunk(range);
        upload.add(at, piece).await.unwrap();
        if reopen {
            place = Place::open(place.dir).await;
            upload = place.store.owned_by(&did).uploads(Door::CHAT).get(upload.id).await.unwrap();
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

/// One sender's pieces come in order. Another's piece, if there is one, comes later and wins.
async fn send_in_order(file: &[u8], step: usize, others: Option<(usize, u8)>) -> Cid {
    let place = Place::new().await;
    let owned = place.store.owned_by(&Users::of(&place.store).add("a").await.unwrap().did);
    let plan = Plan { size: file.len() as u64, ..Plan::default() };
    let other = owned.uploads(Door::CHAT).begin(plan, 1).await.unwrap();
    let upload = other.clone();
    for (chunk, start) in file.chunks(step).zip((0..).step_by(step)) {
        upload.add(attachd_store::Slot::At(start), chunk.to_vec()).await.unwrap();
    }
    if let Some((at, byte)) = others {
        other.add(attachd_store::Slot::At(at as u64), vec![byte]).await.unwrap();
    }
    upload.assemble(None, &Checksum::None).await.unwrap().cid
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 32,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_order_repetition_and_interruption_gives_the_same_cid(
        file in vec(any::<u8>(), 0..200),
        chunks in vec((0..200usize, 0..80usize, prop::bool::weighted(0.1)), 0..16),
    ) {
        prop_assert_eq!(tokio::runtime::Runtime::new().unwrap().block_on(send(&file, chunks)), Cid::of(&file));
    }

    #[test]
    fn later_piece_counts_where_two_overlap(
        mut file in vec(any::<u8>(), 50..200),
        step in 20..80usize,
        others in prop::option::of((0..50usize, any::<u8>())),
    ) {
        let cid = tokio::runtime::Runtime::new().unwrap().block_on(send_in_order(&file, step, others));
        if let Some((at, byte)) = others {
            file[at] = byte;
        }
        prop_assert_eq!(cid, Cid::of(&file));
    }
}
