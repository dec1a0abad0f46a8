//! Multipart upload: numbered parts, each put to a signed URL and then added with its MD5.

use std::ops::Range;

use attachd_core::{ByteStream, Did, Error, ErrorKind, Result};
use attachd_documents::{Sizes, Uploads};
use attachd_store::{Checksum, Plan, Slot, Upload, UploadState};
use serde::{Deserialize, Serialize};

use super::{Caller, DOOR};
use crate::{App, account::Account, audit::Action, sign_in::SignIn};

const MAX_PARTS: u64 = 10_000;

pub(crate) struct Multipart<'a> {
    pub(super) caller: &'a Caller,
    pub(super) uploads: Uploads,
}

pub(crate) struct Progress {
    pub(crate) upload: Upload,
    /// For each part, whether it has been added.
    pub(crate) added: Vec<bool>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PartClaims {
    user: Did,
    upload: String,
    part: u64,
}

impl Multipart<'_> {
    /// The same plan again resumes, or finds the file made.
    pub(crate) async fn start(&self, plan: Plan) -> Result<Progress> {
        match self.earlier(&plan).await? {
            Some(earlier) => Progress::of(earlier).await,
            None => self.begin(plan).await,
        }
    }

    /// As [`Self::start`], but from the beginning.
    pub(crate) async fn restart(&self, plan: Plan) -> Result<Progress> {
        if let Some(mut earlier) = self.earlier(&plan).await?
            && earlier.state == UploadState::Open
        {
            earlier.end(UploadState::Cancelled).await?;
        }
        self.begin(plan).await
    }

    pub(crate) async fn find(&self, id: &str) -> Result<Upload> {
        self.uploads.find(id).await
    }

    pub(crate) async fn part_url(&self, upload: &Upload, part: u64) -> Result<String> {
        part_range(&upload.plan, part)?;
        let claims = PartClaims { user: self.caller.account.user.did.clone(), upload: upload.id.to_string(), part };
        self.caller.signed_url("part", &claims).await
    }

    /// Makes a part that has been put count. Gives the reason if it is not there, or is not as `md5` says.
    pub(crate) async fn add(&self, upload: &Upload, part: u64, md5: &str) -> Result<Option<String>> {
        match upload.confirm(part, part_range(&upload.plan, part)?, md5).await {
            Ok(()) => Ok(None),
            Err(error) if error.kind() == ErrorKind::InvalidRequest => Ok(Some(error.to_string())),
            Err(error) => Err(error),
        }
    }

    pub(crate) async fn complete(&self, mut upload: Upload) -> Result<Progress> {
        let md5 = upload.plan.keep.as_ref().and_then(|keep| keep.md5.clone());
        self.uploads.complete(&mut upload, None, &md5.map_or(Checksum::None, Checksum::Md5), &Sizes::LARGEST).await?;
        Progress::of(upload).await
    }

    async fn earlier(&self, plan: &Plan) -> Result<Option<Upload>> {
        if plan.part_size == Some(0) || part_count(plan) > MAX_PARTS {
            return Err(Error::invalid(format!("partSizeBytes must make at most {MAX_PARTS} parts.")));
        }
        self.uploads.resume(plan).await
    }

    async fn begin(&self, plan: Plan) -> Result<Progress> {
        let upload = self.uploads.begin(plan).await;
        Progress::of(self.caller.account.audit().refusal(Action::Upload, None, upload).await?).await
    }
}

impl Progress {
    async fn of(upload: Upload) -> Result<Self> {
        let gaps = upload.missing().await?;
        let mut added = Vec::new();
        for number in 1..=part_count(&upload.plan) {
            let part = part_range(&upload.plan, number)?;
            let next_gap = gaps.get(gaps.partition_point(|gap| gap.end <= part.start));
            added.push(next_gap.is_none_or(|gap| gap.start >= part.end));
        }
        Ok(Self { upload, added })
    }
}

/// Where a signed part URL leads.
pub(crate) struct PartSlot {
    pub(crate) account: Account,
    upload: Upload,
    part: u64,
    /// How many bytes belong in it.
    pub(crate) size: u64,
}

impl PartSlot {
    pub(crate) async fn granted_by(app: &App, signature: &str) -> Result<Self> {
        let PartClaims { user, upload, part } = app.store.signer.claims(signature).await?;
        let account = SignIn::to(app).on_behalf_of(&user, DOOR).await?;
        let upload = account.uploads()?.find(&upload).await?;
        upload.check_open()?;
        let range = part_range(&upload.plan, part)?;
        Ok(Self { account, upload, part, size: range.end - range.start })
    }

    pub(crate) async fn fill(self, body: ByteStream) -> Result<()> {
        let spool = self.account.documents.spool(body, "part", self.size).await?;
        self.upload.add(Slot::Slot(self.part), spool).await.map(drop)
    }
}

fn part_count(plan: &Plan) -> u64 {
    plan.size.div_ceil(plan.part_size.unwrap_or(1)).max(1)
}

fn part_range(plan: &Plan, number: u64) -> Result<Range<u64>> {
    let count = part_count(plan);
    if !(1..=count).contains(&number) {
        return Err(Error::invalid(format!("This upload's parts are numbered from 1 to {count}.")));
    }
    let size = plan.part_size.unwrap_or(1);
    Ok((number - 1) * size..plan.size.min(number * size))
}
