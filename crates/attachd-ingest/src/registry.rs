//! The ingesters, in the order in which they are tried. Server and workers build the same list.

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use attachd_core::{Ingester, MediaType, Method};

use crate::{Settings, formats};

pub(crate) struct Registry {
    ordered: Vec<Arc<dyn Ingester>>,
    outside: Vec<Arc<dyn Ingester>>,
}

impl Registry {
    pub(crate) fn new(settings: &Settings, mut outside: Vec<Arc<dyn Ingester>>) -> Self {
        outside.extend(settings.programs.iter().map(|program| Arc::new(program.clone()) as Arc<dyn Ingester>));
        let mut ordered = [outside.clone(), formats::built_in(settings)].concat();
        ordered.sort_by_key(|ingester| Reverse(ingester.priority()));
        Self { ordered, outside }
    }

    pub(crate) fn get(&self, index: usize) -> Option<&dyn Ingester> {
        self.ordered.get(index).map(Arc::as_ref)
    }

    pub(crate) fn matching(&self, mime_type: &MediaType) -> impl Iterator<Item = (usize, &Arc<dyn Ingester>)> {
        self.ordered
            .iter()
            .enumerate()
            .filter(|(_, ingester)| ingester.accepts().iter().any(|pattern| mime_type.matches(pattern)))
    }

    /// Whether an operator's ingester names this very type.
    pub(crate) fn claimed_from_outside(&self, mime_type: &MediaType) -> bool {
        self.outside
            .iter()
            .flat_map(|ingester| ingester.accepts())
            .any(|name| name.eq_ignore_ascii_case(mime_type.as_str()))
    }

    pub(crate) fn has_ocr(&self) -> bool {
        self.matching(&MediaType::PDF).any(|(_, ingester)| ingester.method() == Method::Ocr)
    }

    pub(crate) fn types(&self) -> Vec<String> {
        self.ordered.iter().flat_map(|ingester| ingester.accepts()).collect::<BTreeSet<_>>().into_iter().collect()
    }
}
