//! Collections at `/api`. The vector stores' real clients are in `e2e/clients/`.

use crate::{evidence::filler, harness::*, tools};

struct Collection {
    client: Client,
    path: String,
    part: Value,
}

impl Collection {
    async fn new(client: Client) -> Self {
        let mut made = client.post("/api/collections", json!({"name": "Ports"})).await.json(201);
        Self { client, path: format!("/api/collections/{}", str_of(&made["id"])), part: made["part"].take() }
    }

    /// Gives the file's item.
    async fn add(&self, name: &str, content: impl Into<Vec<u8>>) -> Value {
        let request = self.client.request("POST", &format!("{}/files", self.path));
        Answer::of(request.header("x-filename", name).body(content.into())).await.json(201)
    }

    /// Port 7 has landed 9007 tonnes, and so on.
    async fn of_ports(client: Client, count: usize) -> Self {
        let collection = Self::new(client).await;
        for port in 0..count {
            let report = format!("{}Harbour h{port}h landed {} tonnes.\n", filler(0..3), 9000 + port);
            collection.add(&format!("year/{port}.txt"), report).await;
        }
        collection.filled().await;
        collection
    }

    async fn filled(&self) {
        eventually("the filling", async || self.get("").await["counts"]["waiting"] == 0).await;
    }

    async fn get(&self, rest: &str) -> Value {
        self.client.get(&format!("{}{rest}", self.path)).await.json(200)
    }

    async fn share(&self, members: Value) {
        self.client.call("PUT", &format!("{}/sharing", self.path), json!({"members": members})).await.json(200);
    }
}

#[tokio::test]
async fn each_file_has_a_status_and_is_found_by_its_words_or_its_name() {
    let server = Server::start().await;
    let collection = Collection::of_ports(server.me(), 3).await;
    collection.add("Cafe%CC%81.pdf", fixtures::locked_pdf()).await;
    collection.filled().await;
    assert_eq!(
        collection.get("").await["counts"],
        json!({"waiting": 0, "ready": 3, "failed": 1, "cancelled": 0, "total": 4})
    );
    assert_has(str_of(&collection.get("/files?q=caf%C3%A9").await["files"][0]["error"]), "password");
    let first = collection.get("/files?limit=3").await;
    let rest = collection.get(&format!("/files?cursor={}", str_of(&first["cursor"]))).await;
    assert_eq!((rest["files"].as_array().unwrap().len(), &rest["cursor"]), (1, &Value::Null));
    let best = collection.get("/search?q=h2h").await["results"][0].take();
    assert_eq!(best["file"]["path"], "year/2.txt");
    assert_has(str_of(&best["text"]), "9002 tonnes");
}

#[tokio::test]
async fn a_model_without_tools_gets_the_right_file_of_many_and_the_figure_is_checked() {
    let server = Server::start().await;
    let collection = Collection::of_ports(server.me(), 40).await;
    let chat = server.me().chat().await;
    server.model.script([Step::Say("It landed 9037 tonnes.")]);
    let reply = chat.ask(&[&collection.part, &text("What did h37h land?")]).await;
    assert_has(server.model.prompt(), "9037 tonnes");
    assert_has(server.model.prompt(), "Files in the collection “Ports”: 40.");
    assert_eq!(reply.notice_codes(), ["collection_searched"]);
    let check = &reply.0.last().unwrap()["checks"][0];
    assert_eq!(check["status"], "found");
    assert_has(chat.blob(&format!("{}/reading?page=1", str_of(&check["cid"]))).await.text(), "9037");
}

#[tokio::test]
async fn a_name_deep_in_one_file_counts_for_more_than_plain_words_on_anothers_first_page() {
    let server = Server::start().await;
    let collection = Collection::new(server.me()).await;
    for (number, name) in ["Skerry", "Muckle", "Barra", "Fladda", "Rona", "Ushenish", "Sule", "Noup"].iter().enumerate()
    {
        let (before, line) = (30 * number.min(1), format!("The keeper of {name} counted {number} ships.\n\n"));
        collection.add(&format!("{number}.txt"), filler(0..before) + &line + &filler(before..60)).await;
    }
    collection.filled().await;
    let found = collection.get("/search?q=How many ships did the keeper of Fladda count?").await;
    assert_eq!(found["results"][0]["file"]["path"], "3.txt");
}

#[tokio::test]
async fn tools_reach_the_files_that_the_prompt_lacks() {
    let server = tools::server().await;
    let (collection, chat) = (Collection::of_ports(server.me(), 40).await, server.me().chat().await);
    chat.keep(&[&collection.part]).await;
    assert_has(tools::call(&server, &chat, "search_files", json!({"query": "h29h"})).await, "9029 tonnes");
    assert_has(tools::call(&server, &chat, "find_text", json!({"text": "tonnes"})).await, "Places that have it: 40");
    assert_has(tools::call(&server, &chat, "read_file", json!({"name": "31.txt"})).await, "9031 tonnes");
}

#[tokio::test]
async fn a_reader_only_reads_and_loses_it_at_once_with_what_tools_quoted() {
    let server = tools::server().await;
    let (collection, reader) = (Collection::of_ports(server.me(), 2).await, server.user("reader").await);
    let file = collection.get("/files").await["files"][1]["fileId"].take();
    let reads = ["", "/files", "/search?q=h1h"].map(|rest| format!("{}{rest}", collection.path));
    let reads = [&reads[..], &[format!("/api/attachments/{}/content", str_of(&file))]].concat();
    let all_answer = async |status| {
        for path in &reads {
            assert_eq!(reader.get(path).await.status, status, "{path}");
        }
    };
    all_answer(404).await;
    collection.share(json!(["Reader"])).await;
    all_answer(200).await;
    for (method, rest) in
        [("DELETE", String::new()), ("DELETE", format!("/files/{}", str_of(&file))), ("POST", "/files".into())]
    {
        assert_eq!(reader.call(method, &format!("{}{rest}", collection.path), json!({})).await.status, 403, "{rest}");
    }
    let chat = reader.chat().await;
    chat.keep(&[&collection.part]).await;
    assert_has(tools::call(&server, &chat, "search_files", json!({"query": "h1h"})).await, "9001 tonnes");

    collection.share(json!([])).await;
    all_answer(404).await;
    assert_eq!(chat.ask(&[&text("And now?")]).await.notice_codes(), ["collection_gone"]);
    assert_lacks(server.model.last().to_string(), "9001");
}

#[tokio::test]
async fn a_deleted_file_leaves_the_collection_its_index_and_the_disk() {
    let server = Server::with(on_disk()).await;
    let collection = Collection::of_ports(server.me(), 40).await;
    let secret = collection.add("secret.txt", "The word is zqxjkvword.").await;
    collection.filled().await;
    assert_eq!(collection.get("/search?q=zqxjkvword").await["results"][0]["file"]["path"], "secret.txt");
    assert_eq!(
        server.me().call("DELETE", &format!("/api/files/{}", str_of(&secret["cid"])), json!({})).await.status,
        204
    );
    assert_eq!(collection.get("/search?q=zqxjkvword").await["results"], json!([]));
    // A merge that was under way drops its work as it ends.
    eventually("the word's end", async || !server.has_written("zqxjkv")).await;
    assert_has(collection.get("/search?q=h5h").await.to_string(), "9005");

    assert_eq!(server.me().call("DELETE", &collection.path, json!({})).await.status, 204);
    eventually("an empty disk", async || server.files("blobs").is_empty()).await;
}

#[tokio::test]
async fn filling_goes_on_after_a_kill() {
    let mut server = Server::start().await;
    let mut collection = Collection::new(server.me()).await;
    for number in 0..12 {
        collection.add(&format!("{number}.txt"), format!("{}Code c{number}c.", filler(0..300))).await;
    }
    server.restart();
    collection.client = server.me();
    collection.filled().await;
    assert_eq!(collection.get("").await["counts"]["ready"], 12);
    assert_eq!(collection.get("/search?q=c11c").await["results"][0]["file"]["path"], "11.txt");
}

#[tokio::test]
async fn earlier_files_are_found_by_name_newest_first() {
    let server = Server::start().await;
    for (name, size) in [("Tide_1.txt", 30), ("tides.txt", 10), ("other.txt", 20)] {
        server.me().attach(name, "a".repeat(size)).await;
    }
    let names = async |query: &str| -> Vec<Value> {
        let files = server.me().get(&format!("/api/files?{query}")).await.json(200)["files"].take();
        files.as_array().unwrap().iter().map(|file| file["name"].clone()).collect()
    };
    assert_eq!(names("q=TIDE&order=newest").await, ["tides.txt", "Tide_1.txt"]);
    assert_eq!(names("q=e_").await, ["Tide_1.txt"]);
    assert_eq!(names("").await, ["Tide_1.txt", "other.txt", "tides.txt"]);
}
