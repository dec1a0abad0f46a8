//! The tool loop, `read_file` and `search_files`. The sandbox needs bubblewrap, and is in `e2e/`.

use crate::harness::{fixtures::*, *};

pub(crate) async fn server() -> Server {
    let mock = json!({"tools": true, "context_tokens": 8000});
    Server::with(json!({"mock": mock, "sandbox": {"enabled": false}, "turns": {"max_steps": 3}})).await
}

/// What the model is told when it makes this call.
pub(crate) async fn call(server: &Server, chat: &Chat, tool: &'static str, arguments: Value) -> String {
    server.model.script([Step::Call(tool, arguments)]);
    chat.ask(&[&text("Go on")]).await;
    text_of(server.model.last()["messages"].as_array().unwrap().last().unwrap())
}

#[tokio::test]
async fn tools_reach_the_last_row_of_a_large_csv_in_bounded_output() {
    let server = server().await;
    let chat = server.me().chat().await;
    chat.keep(&[&server
        .me()
        .attach("big.csv", format!("city,sales\n{}Tromsø,42\n", "Oslo,1000\n".repeat(100_000)))
        .await])
        .await;
    assert_has(call(&server, &chat, "search_files", json!({"query": "tromsø"})).await, "| Tromsø | 42 |");
    assert_has(
        call(&server, &chat, "read_file", json!({"name": "big.csv", "line": 100_003})).await,
        ">\n| Tromsø | 42 |\n</",
    );
    let start = call(&server, &chat, "read_file", json!({"name": "attachments/big.csv"})).await;
    assert_has(&start, "The file goes on");
    assert!(start.len() < 8000);
}

#[tokio::test]
async fn tools_see_only_this_conversation_and_tell_files_of_one_name_apart() {
    let server = server().await;
    let (me, chat) = (server.me(), server.me().chat().await);
    me.chat().await.keep(&[&me.attach("other.txt", "elsewhere").await]).await;
    chat.keep(&[&me.attach("a.pdf", pdf(&["first"])).await, &me.attach("a.pdf", pdf(&["cover", "second"])).await])
        .await;
    assert_has(call(&server, &chat, "read_file", json!({"name": "a_1.pdf", "page": 2})).await, ">\n[page 2]\nsecond");
    assert_has(
        call(&server, &chat, "read_file", json!({"name": "other.txt"})).await,
        "no such file. This conversation has: a.pdf, a_1.pdf",
    );
    assert_has(call(&server, &chat, "search_files", json!({"query": "elsewhere"})).await, "Nothing");
}

#[tokio::test]
async fn compare_files_gives_each_difference_between_two_formats_with_its_place() {
    let server = server().await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let old = "# Fees\n\nThe fee is 40\na day.\n\n| Port | Rate |\n| --- | --- |\n| Oban | 4% |\n\nTerms may change.\n";
    let new = "<h1>Fees</h1><p>The <b>fee</b> is 45 a day.<table><tr><th>Port<th>Rate<tr><td>Oban<td>5%</table>";
    chat.keep(&[&me.attach("a.md", old).await, &me.attach("b.html", new).await]).await;
    let output = call(&server, &chat, "compare_files", json!({"old": "a.md", "new": "b.html"})).await;
    assert_has(&output, "differences: 3.");
    assert_has(
        &output,
        "Changed (old page 1 line 3, new page 1 line 3, under “Fees”): The fee is [-40-] {+45+} a day.",
    );
    assert_has(&output, "| Oban | Rate: [-4%-] {+5%+} |");
    assert_has(&output, "Removed (old page 1 line 10, under “Fees”): Terms may change.");
    assert_has(call(&server, &chat, "compare_files", json!({"old": "a.md", "new": "a.md"})).await, "the same words");
    assert_has(call(&server, &chat, "compare_files", json!({"old": "a.md", "new": "c.md"})).await, "no such file");
}

#[tokio::test]
async fn compare_files_is_bounded_and_goes_on_where_it_stopped() {
    let server = server().await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let list = |fee: u32| (1..=3000).map(|row| format!("Berth {row} costs {fee} a day.\n")).collect::<String>();
    chat.keep(&[&me.attach("a.txt", list(7)).await, &me.attach("b.txt", list(8)).await]).await;
    let start = call(&server, &chat, "compare_files", json!({"old": "a.txt", "new": "b.txt"})).await;
    assert_has(&start, "Call compare_files with from ");
    assert!(start.len() < 8000);
    let end = call(&server, &chat, "compare_files", json!({"old": "a.txt", "new": "b.txt", "from": 3000})).await;
    assert_has(&end, "Berth 3000 costs [-7-] {+8+} a day.");
    assert_has(&end, "That is all.");
}

#[tokio::test]
async fn tool_errors_go_back_to_the_model_and_no_code_runs_without_a_sandbox() {
    let server = server().await;
    let chat = server.me().chat().await;
    assert_has(call(&server, &chat, "read_file", json!({})).await, "`name`");
    assert_has(call(&server, &chat, "run_python", json!({"code": "print(1)"})).await, "no such tool");
    assert_eq!(server.model.last()["tools"].as_array().unwrap().len(), 6);
    chat.ask_of("blind", &[&text("A model without tools goes on")]).await.completed();
    assert_lacks(server.model.last().to_string(), "tool_calls");
}

#[tokio::test]
async fn loop_has_a_step_limit() {
    let server = server().await;
    server.model.script(vec![Step::Call("search_files", json!({"query": "x"})); 9]);
    let reply = server.me().chat().await.ask(&[&text("Loop")]).await;
    assert_has(reply.notices(), "limit of 3 steps");
    assert_eq!((server.model.requests().len(), reply.parts().len()), (3, 4));
}
