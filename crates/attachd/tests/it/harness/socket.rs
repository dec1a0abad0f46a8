//! A user of the gateway.

use futures::{SinkExt, StreamExt};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream,
    tungstenite::{Message, client::IntoClientRequest},
};

use super::{base64, *};

pub(crate) struct Socket(WebSocketStream<MaybeTlsStream<tokio::net::TcpStream>>);

impl Client {
    pub(crate) async fn connect(&self) -> Socket {
        Socket::open(format!("{}/ws?token={}", self.url.replace("http", "ws"), self.token)).await
    }

    /// A socket that has said hello with these fields, and the answer.
    pub(crate) async fn hello(&self, fields: Value) -> (Socket, Value) {
        let mut socket = self.connect().await;
        let answer = socket.ask(merged(json!({"type": "hello", "agent_id": "assistant"}), fields)).await;
        (socket, answer)
    }

    pub(crate) async fn socket(&self) -> Socket {
        self.hello(json!({})).await.0
    }
}

impl Socket {
    pub(crate) async fn open(request: impl IntoClientRequest + Unpin) -> Self {
        Self(tokio_tungstenite::connect_async(request).await.unwrap().0)
    }

    pub(crate) async fn send(&mut self, frame: Value) {
        self.0.send(Message::text(frame.to_string())).await.unwrap();
    }

    /// The next frame. A close is `{"closed": CODE}`.
    pub(crate) async fn next(&mut self) -> Value {
        match tokio::time::timeout(Duration::from_secs(60), self.0.next())
            .await
            .expect("no frame came")
            .unwrap()
            .unwrap()
        {
            Message::Close(frame) => json!({"closed": u16::from(frame.unwrap().code)}),
            message => serde_json::from_str(message.to_text().unwrap()).unwrap(),
        }
    }

    pub(crate) async fn ask(&mut self, frame: Value) -> Value {
        self.send(frame).await;
        self.next().await
    }

    /// The next frame whose `field` is `value`.
    pub(crate) async fn until(&mut self, field: &str, value: &str) -> Value {
        loop {
            let frame = self.next().await;
            assert_ne!(frame["type"], "hello_error", "{frame}");
            if frame[field] == value {
                return frame;
            }
        }
    }

    /// The final frame of a message with these attachments.
    pub(crate) async fn turn(&mut self, attachments: Value) -> Value {
        self.send(json!({"type": "message", "content": "Look.", "attachments": attachments})).await;
        self.until("status", "final").await
    }

    pub(crate) async fn refuses(&mut self, frame: Value, words: &str) {
        let refusal = self.ask(frame).await;
        assert_eq!(
            [&refusal["type"], &refusal["code"], &refusal["next_step"]],
            ["hello_error", "configuration_error", "do_not_retry"],
            "{refusal}"
        );
        assert_has(str_of(&refusal["message"]), words);
    }

    pub(crate) async fn reserve(&mut self, name: &str, size: usize) -> Value {
        self.ask(json!({"type": "attachment_reserve", "filename": name, "mime": "application/pdf", "size": size})).await
            ["ref_id"]
            .take()
    }

    /// The answer to closing an upload of these bytes, which are pipelined.
    pub(crate) async fn store(&mut self, name: &str, bytes: &[u8]) -> Value {
        let ref_id = self.reserve(name, bytes.len()).await;
        for (data, index) in bytes.chunks(100).zip(0..) {
            self.send(chunk(&ref_id, index * 100, data)).await;
        }
        for _ in bytes.chunks(100) {
            assert_eq!(self.next().await["type"], "attachment_ack");
        }
        self.ask(json!({"type": "attachment_close", "ref_id": ref_id})).await
    }
}

pub(crate) fn chunk(ref_id: &Value, offset: usize, data: impl AsRef<[u8]>) -> Value {
    json!({"type": "attachment_chunk", "ref_id": ref_id, "offset": offset, "data": base64(data)})
}
