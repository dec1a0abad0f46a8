//! Shared conversations: one suite for local users, and for spaces users on two PDSes.

use crate::harness::{fixtures::*, *};

async fn conforms(server: &Server, [owner, member, stranger]: [Client; 3], members_name: &str) {
    let chat = owner.chat().await;
    let (report, unsent) = (owner.attach("a.pdf", pdf(&["Tides"])).await, owner.attach("b.txt", "Unsent").await);
    let elsewhere = owner.attach("c.txt", "Elsewhere").await;
    owner.chat().await.keep(&[&elsewhere]).await;
    chat.ask(&[&text("Look"), &report]).await;
    let did = owner.get("/api/me").await.json(200)["did"].take();
    let shared = chat.path.replace("conversations", &format!("shared/{}", str_of(&did)));
    let sharing = format!("{}/sharing", chat.path);
    let share = async |body| owner.call("PUT", &sharing, body).await;
    let blob = |part: &Value| format!("{shared}/blobs/{}", cid_of(part));
    let paths = [shared.clone(), blob(&report), blob(&report) + "/pages/1", blob(&report) + "/reading?page=1"];
    let absent = stranger.get(&format!("/api/shared/{}/2222222222222", str_of(&did))).await.json(404);
    let sees = async |viewer: &Client, may: bool| {
        for path in &paths {
            let answer = viewer.get(path).await;
            match may {
                true => assert_eq!((answer.status, answer.header("cache-control")), (200, "no-store"), "{path}"),
                false => assert_eq!(answer.json(404), absent, "{path}"),
            }
        }
    };

    assert_eq!(owner.get(&sharing).await.json(200), json!({"mode": "private", "members": []}));
    sees(&member, false).await;
    share(json!({"mode": "people", "members": ["nobody.example"]})).await.refused(400, "nobody.example");
    let audience = share(json!({"mode": "people", "members": [members_name]})).await.json(200);
    assert_eq!((&audience["mode"], &audience["members"][0]["handle"]), (&json!("people"), &json!(members_name)));
    sees(&member, true).await;
    sees(&stranger, false).await;
    assert_eq!(member.get(&shared).await.json(200)["messages"], chat.messages().await);
    assert_eq!(member.get(&blob(&report)).await.body, pdf(&["Tides"]));
    for path in [blob(&unsent), blob(&elsewhere), blob(&elsewhere) + "/pages/1", blob(&elsewhere) + "/reading"] {
        assert_eq!(member.get(&path).await.json(404), absent);
    }
    member.post(&format!("{}/messages", chat.path), json!({"parts": [text("Mine")]})).await.json(404);
    member.call("PUT", &sharing, json!({"mode": "public"})).await.json(404);

    assert_eq!(share(json!({"mode": "public"})).await.json(200)["members"], audience["members"]);
    sees(&stranger, true).await;
    Client::new(&server.url, "").get(&shared).await.json(401);
    assert_eq!(share(json!({"mode": "people"})).await.json(200), audience);
    sees(&stranger, false).await;
    share(json!({"mode": "private"})).await.json(200);
    sees(&member, false).await;
    share(json!({"mode": "public"})).await.json(200);
    owner.call("DELETE", &chat.path, json!({})).await.json(200);
    sees(&member, false).await;

    let audit = server.run(&["audit"]).await;
    let is_view = |line: &str| line.contains(r#""action":"view""#) && line.contains(r#""outcome":"ok""#);
    assert!(audit.lines().any(|line| is_view(line) && line.contains(&shared["/api/shared/".len()..])), "{audit}");
}

#[tokio::test]
async fn local_users_share() {
    let server = Server::start().await;
    conforms(&server, [server.me(), server.user("bob").await, server.user("carol").await], "bob").await;
}

#[tokio::test]
async fn spaces_users_share_across_two_pdses_and_nothing_is_kept_here() {
    let (pds, other) = (Pds::start().await, Pds::start().await);
    pds.move_account("did:plc:bob", &other);
    let server = Server::with(merged(on_disk(), json!({"atproto": pds.settings()}))).await;
    let sign_in = async |handle| pds.sign_in(&server, handle).await;
    let users = [sign_in("alice.test").await, sign_in("bob.test").await, sign_in("carol.test").await];
    conforms(&server, users, "bob.test").await;
    assert!(other.world().calls.iter().any(|path| path.ends_with("getDelegationToken")));
    assert!(["Tides", "bafkrei", "-secret-"].iter().all(|marker| !server.has_written(marker)));
}
