//! `attachd doctor`

use std::sync::Arc;

use attachd_agent::{Model, ProviderKind, Standing};
use attachd_core::{Error, Ingester, Result};
use attachd_read::{
    FFMPEG_ADVICE, HEIF_ADVICE, LIBREOFFICE_ADVICE, OCR_ADVICE, heif_program, libreoffice_program, tesseract_languages,
    weights,
};
use attachd_store::Store;
use attachd_worker::{Settings, Switch, Workers};

use super::print;
use crate::Config;

/// What one check found.
enum Finding {
    Fine(String),
    /// attachd runs, and does less than it could.
    Lacking(String),
    Broken(String),
}

impl Finding {
    fn of(outcome: Result<()>, fine: impl Into<String>) -> Self {
        outcome.map_or_else(|error| Self::Broken(error.to_string()), |()| Self::Fine(fine.into()))
    }

    /// Prints it, and says whether attachd can run.
    fn report(self, subject: &str) -> Result<bool> {
        let (mark, text) = match &self {
            Self::Fine(text) => ("ok", text),
            Self::Lacking(text) => ("warn", text),
            Self::Broken(text) => ("FAIL", text),
        };
        print(format!("{mark:<5} {subject}: {text}\n"))?;
        Ok(!matches!(self, Self::Broken(_)))
    }
}

pub(super) async fn run(config: Config, ingesters: Vec<Arc<dyn Ingester>>) -> Result<bool> {
    let mut healthy = storage(&config).await.report("storage")?;
    let ingest = Workers::new(config.ingest.clone(), ingesters)?;
    let gaps = ingest.warm().await;
    healthy &= Finding::of(gaps.clone().map(drop), format!("workers start, and read {} types", ingest.types().len()))
        .report("ingest")?;
    healthy &= confinement(&gaps.unwrap_or_default()).report("confinement")?;
    healthy &= ocr(&config.ingest).report("ocr")?;
    healthy &= office(&config.ingest).report("office")?;
    healthy &= photos().report("photos")?;
    healthy &= speech(&config.ingest).await.report("speech")?;
    for program in config.ingest.programs.iter().filter_map(|program| program.command.first()) {
        let found = which::which(program)
            .map(drop)
            .map_err(|_| Error::invalid("Not found. Install it, or correct ingest.programs."));
        healthy &= Finding::of(found, "installed").report(&format!("program {program}"))?;
    }
    let rankers = config.search.rankers()?;
    if let Some(reranker) = rankers.reranker {
        let lacking = |error| Finding::Lacking(format!("passages will not be reranked. {error}"));
        let finding = reranker.check().await.map_or_else(lacking, |()| Finding::Fine("the service answers".to_owned()));
        healthy &= finding.report("reranker")?;
    }
    if let Some(embedder) = rankers.embedder {
        let finding = match embedder.check().await {
            Ok(length) => Finding::Fine(format!("the service answers with vectors of {length}")),
            Err(error) => Finding::Lacking(format!("files will be searched by words alone. {error}")),
        };
        healthy &= finding.report("embeddings")?;
    }
    let agent = config.agent(&std::env::temp_dir()).await?;
    let sandbox = match agent.sandbox_libraries().await {
        Ok(libraries) => libraries_of_sandbox(libraries),
        Err(error) => Finding::Lacking(format!("no code will run. {error}")),
    };
    healthy &= sandbox.report("sandbox")?;
    agent.end_all_sandboxes().await;
    agent.settle().await;
    let models = agent.models();
    let findings = futures::future::join_all(models.iter().map(|each| model(each))).await;
    for (model, finding) in models.iter().zip(findings) {
        healthy &= finding.report(&format!("model {}", model.id))?;
    }
    Ok(healthy)
}

async fn model(model: &Model) -> Finding {
    if model.kind == ProviderKind::Preview {
        let advice = "this is no language model. Set OPENAI_API_KEY, ANTHROPIC_API_KEY, GEMINI_API_KEY, \
                      OPENAI_BASE_URL or OLLAMA_HOST, or list `models` in the configuration.";
        return Finding::Lacking(advice.to_owned());
    }
    let Model { context_tokens, vision, tools, .. } = model;
    let facts = format!("{} answers; {context_tokens} tokens, vision {vision}, tools {tools}", model.kind.as_str());
    match model.standing().await {
        Ok(Standing::Current) => Finding::Fine(facts),
        Ok(Standing::Ending(day) | Standing::Retired(day)) => {
            let when = day.map(|day| format!(" on {day}")).unwrap_or_default();
            Finding::Lacking(format!("{facts}. The model will be retired{when}: change {}.", model.chosen_by))
        }
        Ok(Standing::Unknown(reason)) => Finding::Lacking(format!("{facts}. The model is not confirmed: {reason}.")),
        Err(error) => Finding::Broken(error.to_string()),
    }
}

async fn storage(config: &Config) -> Finding {
    let catalog = if config.storage.database.is_some() { "PostgreSQL" } else { "SQLite" };
    let blobs = config.storage.blobs.clone().unwrap_or_else(|| config.data_dir.display().to_string());
    Finding::of(
        async { Store::open(&config.store_options()).await?.try_writing().await }.await,
        format!("{catalog}, with blobs in {blobs}"),
    )
}

fn confinement(gaps: &[String]) -> Finding {
    match gaps {
        [] => Finding::Fine("parsers are confined by Landlock and seccomp".to_owned()),
        _ => Finding::Lacking(format!("parsers are not fully confined: {}", gaps.join("; "))),
    }
}

fn libraries_of_sandbox(libraries: &[String]) -> Finding {
    const NEEDED: [&str; 5] = ["pandas", "matplotlib", "openpyxl", "docx", "pptx"];
    let missing: Vec<&str> = NEEDED.into_iter().filter(|&name| libraries.iter().all(|has| has != name)).collect();
    let has = if libraries.is_empty() { "no data libraries".to_owned() } else { libraries.join(", ") };
    match missing[..] {
        [] => Finding::Fine(format!("code runs, with {has}")),
        _ => Finding::Lacking(format!(
            "code runs, with {has}, but lacks {}. Install them: attachd setup sandbox",
            missing.join(", ")
        )),
    }
}

fn office(settings: &Settings) -> Finding {
    let loss = "so slides are not drawn, and Visio, Pages and the like are refused";
    match libreoffice_program() {
        _ if settings.libreoffice == Switch::Off => Finding::Fine(format!("LibreOffice is turned off, {loss}")),
        None => Finding::Lacking(format!("LibreOffice is not installed, {loss}. {LIBREOFFICE_ADVICE}")),
        Some(_) if settings.uses_libreoffice() => Finding::Fine("LibreOffice draws slides and sheets".to_owned()),
        Some(_) => Finding::Lacking(format!("LibreOffice is not run while ingest.network is set, {loss}")),
    }
}

fn photos() -> Finding {
    match heif_program() {
        Some(_) => Finding::Fine("heif-convert reads HEIC and AVIF".to_owned()),
        None => Finding::Lacking(format!("heif-convert is not installed, so HEIC and AVIF are refused. {HEIF_ADVICE}")),
    }
}

async fn speech(settings: &Settings) -> Finding {
    let Some(service) = &settings.transcription else {
        return Finding::Fine("ingest.transcription is not set, so recordings are refused".to_owned());
    };
    let refusal = attachd_documents::check_transcription(service).await.err();
    let refusal = refusal.map(|error| format!("recordings will be refused. {error}"));
    let without_ffmpeg = which::which("ffmpeg").err().map(|_| {
        format!("ffmpeg is not installed, so videos are refused, and only wav and mp3 are split. {FFMPEG_ADVICE}")
    });
    match refusal.into_iter().chain(without_ffmpeg).collect::<Vec<_>>().join(" Also, ") {
        lacks if lacks.is_empty() => {
            Finding::Fine(format!("the service answers, and recordings go to {}", service.model))
        }
        lacks => Finding::Lacking(lacks),
    }
}

fn ocr(settings: &Settings) -> Finding {
    if settings.ocr == Switch::Off {
        return Finding::Fine("turned off, so scans are refused".to_owned());
    }
    let paddle = weights::are_installed().then_some("PP-OCR reads Latin, Chinese and Japanese");
    let Some(installed) = tesseract_languages() else {
        return match paddle {
            Some(paddle) => Finding::Fine(format!("{paddle}. Other scripts need tesseract")),
            None => Finding::Lacking(format!("no engine is installed, so scans are refused. {OCR_ADVICE}")),
        };
    };
    // `osd` tells a page's script.
    let mut wanted = settings.ocr_languages.iter().flat_map(|names| names.split('+')).chain(["osd"]);
    if let Some(name) = wanted.find(|name| !installed.iter().any(|has| has == name)) {
        let package = name.replace('_', "-");
        return Finding::Broken(format!("tesseract lacks {name}. Install it: apt install tesseract-ocr-{package}"));
    }
    let languages: Vec<String> = installed.into_iter().filter(|name| name != "osd").collect();
    let tesseract = format!("tesseract reads {}", languages.join(", "));
    Finding::Fine(match paddle {
        Some(paddle) => format!("{paddle}, and {tesseract}"),
        None => format!("{tesseract}. PP-OCR makes far fewer mistakes. {OCR_ADVICE}"),
    })
}
