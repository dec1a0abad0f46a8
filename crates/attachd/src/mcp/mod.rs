//! The model's tools for documents, offered to any agent by the Model Context Protocol.

mod collection;
mod folders;
mod handler;
mod stored;

use async_trait::async_trait;
use attachd_agent::{NamedFile, Shown, Tool};
use attachd_core::{Error, ErrorKind, Part, Result};
use attachd_documents::ConversationDocuments;
use attachd_store::{Item, ItemState};
use serde_json::{Value, json};

use self::collection::CollectionShelf;
pub(crate) use self::{folders::FolderShelf, stored::Stored};
use crate::account::Account;

const LIST_FILES: &str = "list_files";
const LIST_COLLECTIONS: &str = "list_collections";
const FIND_TEXT: &str = "find_text";
/// They go through many files.
const SEARCHES: [&str; 2] = ["search_files", FIND_TEXT];
/// What a listing gives at a time, and a call may name.
const MAX_LINES: usize = 200;
const MAX_LISTING_BYTES: usize = 24_000;
/// How deep within a file a name may lead.
const MAX_STEPS: usize = 32;

/// A file that is there to be read.
pub(crate) struct Entry {
    name: String,
    size: u64,
    remark: Option<String>,
}

/// What a search is for.
pub(crate) struct Sought<'a> {
    words: &'a str,
    is_phrase: bool,
    /// In lower case. Only the files whose names have it are searched.
    within: String,
}

/// The files that a search goes through, and what the agent must be told of the others.
#[derive(Default)]
pub(crate) struct Searched {
    files: Vec<NamedFile>,
    note: String,
}

/// Where the files are.
#[async_trait]
pub(crate) trait Shelf: Send + Sync + 'static {
    /// Whether the user's collections can be asked for in its place.
    fn has_collections(&self) -> bool {
        false
    }

    async fn list(&self) -> Result<Vec<Entry>>;

    /// The file of this name, as it is now. `NotFound` if there is none, or it is out of reach.
    async fn open(&self, documents: &ConversationDocuments, name: &str) -> Result<Part>;

    async fn searched(&self, documents: &ConversationDocuments, sought: &Sought<'_>) -> Result<Searched>;
}

impl Entry {
    fn of_item(name: String, item: &Item) -> Self {
        let remark = match &item.state {
            ItemState::Ready(text) if text.pages == 1 => "1 page".to_owned(),
            ItemState::Ready(text) => format!("{} pages", text.pages),
            ItemState::Waiting => "not read yet".to_owned(),
            ItemState::Failed { .. } | ItemState::Cancelled => "no text".to_owned(),
        };
        Self { name, size: item.blob.size, remark: Some(remark) }
    }

    fn line(&self) -> String {
        let remark = self.remark.as_ref().map(|remark| format!(", {remark}")).unwrap_or_default();
        format!("{} ({} bytes{remark})\n", self.name.replace(char::is_control, " "), self.size)
    }
}

impl<'a> Sought<'a> {
    fn of(tool: &str, arguments: &'a Value) -> Self {
        let is_phrase = tool == FIND_TEXT;
        let words = arguments[if is_phrase { "text" } else { "query" }].as_str().unwrap_or_default();
        Self { words, is_phrase, within: arguments["within"].as_str().unwrap_or_default().to_lowercase() }
    }

    fn admits(&self, name: &str) -> bool {
        name.to_lowercase().contains(&self.within)
    }
}

pub(crate) struct Server {
    account: Account,
    shelf: Box<dyn Shelf>,
}

/// Some of a listing's lines, from the one that the agent asks for, and how to get the rest.
fn listing(tool: &str, what: &str, lines: &[String], arguments: &Value) -> String {
    let mut next = arguments["from"].as_u64().unwrap_or(1).clamp(1, u32::MAX.into()) as usize;
    let mut listing = format!("{what}: {}.\n", lines.len());
    for line in lines.iter().skip(next - 1).take(MAX_LINES) {
        if listing.len() > MAX_LISTING_BYTES {
            break;
        }
        listing += line;
        next += 1;
    }
    listing.extend((next <= lines.len()).then(|| format!("[Call {tool} with from {next} for more.]")));
    listing
}

impl Server {
    pub(crate) fn new(account: Account, shelf: impl Shelf) -> Self {
        Self { account, shelf: Box::new(shelf) }
    }

    fn tools(&self) -> Vec<Tool> {
        let lister = |name: &str, description: &str| Tool {
            name: name.to_owned(),
            description: Some(description.to_owned()),
            parameters: Some(json!({"type": "object", "properties": {"from": {"type": "integer"}}})),
            strict: None,
        };
        let mut tools = vec![lister(LIST_FILES, "List the files that can be read, with their sizes.")];
        tools.extend(attachd_agent::lent_tools());
        for Tool { name, parameters, .. } in &mut tools {
            let properties = &mut parameters.get_or_insert_default()["properties"];
            if name == LIST_FILES || SEARCHES.contains(&name.as_str()) {
                let about = "Only the files whose names have this in them";
                properties["within"] = json!({"type": "string", "description": about});
            }
            if self.shelf.has_collections() {
                let about = "The id or name of the collection whose files are meant";
                properties["collection"] = json!({"type": "string", "description": about});
            }
        }
        if self.shelf.has_collections() {
            tools.push(lister(LIST_COLLECTIONS, "List the collections of files, which can be searched whole."));
        }
        tools
    }

    async fn call(&self, tool: &str, arguments: &Value) -> Result<Vec<Shown>> {
        if tool == LIST_COLLECTIONS {
            return Ok(vec![Shown::Text(listing(tool, "Collections", &self.collections().await?, arguments))]);
        }
        match arguments["collection"].as_str().filter(|name| !name.is_empty() && self.shelf.has_collections()) {
            Some(name) => {
                let shelf = CollectionShelf(self.account.documents.collections()?.find(name).await?);
                self.call_on(&shelf, tool, arguments).await
            }
            None => self.call_on(&*self.shelf, tool, arguments).await,
        }
    }

    async fn collections(&self) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for collection in self.account.documents.collections()?.list().await? {
            let (counts, name, id) = (collection.items.counts(None).await?, collection.name(), &collection.record.id);
            lines.push(format!("{name} ({id}, {} of {} files read)\n", counts.ready, counts.total()));
        }
        Ok(lines)
    }

    async fn call_on(&self, shelf: &dyn Shelf, tool: &str, arguments: &Value) -> Result<Vec<Shown>> {
        let (sought, documents) = (Sought::of(tool, arguments), self.account.documents.of_conversation(None));
        if tool == LIST_FILES {
            let lines: Vec<String> =
                shelf.list().await?.iter().filter(|entry| sought.admits(&entry.name)).map(Entry::line).collect();
            return Ok(vec![Shown::Text(listing(tool, "Files", &lines, arguments))]);
        }
        let listed = arguments["files"].as_array().into_iter().flatten().take(MAX_LINES);
        let names = ["name", "old", "new"].iter().map(|key| &arguments[key]).chain(listed);
        let names: Vec<&str> = names.filter_map(Value::as_str).collect();
        let Searched { mut files, note } = match SEARCHES.contains(&tool) && names.is_empty() {
            true => shelf.searched(&documents, &sought).await?,
            false => Searched::default(),
        };
        for name in names {
            let file = named(shelf, &documents, name).await?;
            files.push(if tool == "view_page" { file } else { self.with_text(file).await? });
        }
        self.account.audit().staging(&files.iter().map(|file| file.part.clone()).collect::<Vec<_>>(), None, None).await;
        let mut shown = attachd_agent::use_tool(&documents, files, tool, arguments).await?;
        shown.extend((!note.is_empty()).then(|| Shown::Text(note.trim_end().to_owned())));
        Ok(shown)
    }

    /// A photo's text is what OCR reads in it.
    async fn with_text(&self, file: NamedFile) -> Result<NamedFile> {
        let (Part::Image(_), Some((blob, name))) = (&file.part, file.part.original()) else { return Ok(file) };
        let part = self.account.documents.readings()?.text_part(blob, &name.cloned().unwrap_or_default()).await?;
        Ok(NamedFile { part, ..file })
    }
}

/// The file that a name is of, or that the member it names is in.
async fn named(shelf: &dyn Shelf, documents: &ConversationDocuments, name: &str) -> Result<NamedFile> {
    let outer_names = name.rmatch_indices('/').map(|(end, _)| &name[..end]).take(MAX_STEPS);
    for candidate in [name].into_iter().chain(outer_names) {
        match shelf.open(documents, candidate).await {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            part => return Ok(NamedFile { name: candidate.to_owned(), part: part? }),
        }
    }
    Err(Error::invalid(format!("There is no such file. {LIST_FILES} gives the names.")))
}
