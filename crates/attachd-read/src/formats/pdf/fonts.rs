//! The parser does not read the encoding inside an embedded CFF font, which is where TeX's
//! mathematics fonts keep theirs. This hands it those fonts with the encoding spelled out.

use pdfboss_core::{Dict, Document, Name, ObjRef, Object, ObjectSource, Result, Stream};
use pdfboss_encoding::{glyph_to_text, win_ansi_glyph_name};

/// TeX's names for glyphs that Adobe's list lacks, after any size is dropped from their end.
const TEX_NAMES: &[(&str, &str)] = &[
    ("angbracketleft", "uni27E8"),
    ("angbracketright", "uni27E9"),
    ("bardbl", "uni2016"),
    ("epsilon1", "epsilon"),
    ("greatermuch", "uni226B"),
    ("hat", "circumflex"),
    ("lessmuch", "uni226A"),
    ("lscript", "uni2113"),
    ("mapsto", "uni21A6"),
    ("negationslash", "uni0338"),
    ("owner", "uni220B"),
    ("prime", "minute"),
    ("similarequal", "uni2243"),
    ("square", "uni25A1"),
    ("squaresolid", "uni25A0"),
    ("subsetnoteql", "uni228A"),
    ("vextenddouble", "uni2016"),
    ("vextendsingle", "bar"),
];
const TEX_SIZES: &[&str] = &["bigg", "Bigg", "big", "Big", "display", "text", "widest", "wider", "wide"];

pub(super) struct WithEncodings<'a>(pub(super) &'a Document);

impl ObjectSource for WithEncodings<'_> {
    fn get(&self, reference: ObjRef) -> Result<Object> {
        let mut object = self.0.get(reference)?;
        if let Object::Dict(font) = &mut object
            && font.get_name("Subtype").is_some_and(|subtype| subtype.0 == "Type1")
            && let Some(encoding) = self.encoding(font)
        {
            font.insert(Name("Encoding".to_owned()), Object::Dict(encoding));
        }
        Ok(object)
    }

    fn stream_data(&self, stream: &Stream) -> Result<Vec<u8>> {
        self.0.stream_data(stream)
    }
}

impl WithEncodings<'_> {
    fn entry(&self, dict: &Dict, key: &str) -> Option<Object> {
        self.0.resolve(dict.get(key)?).ok()
    }

    fn encoding(&self, font: &Dict) -> Option<Dict> {
        let mut encoding = match self.entry(font, "Encoding") {
            Some(named) => named.as_dict()?.clone(),
            None => Dict::new(),
        };
        let mut differences =
            if encoding.get("BaseEncoding").is_none() { self.built_in(font).unwrap_or_default() } else { Vec::new() };
        let stated = self.entry(&encoding, "Differences");
        if let Some(stated) = stated.as_ref().and_then(Object::as_array) {
            differences.extend_from_slice(stated);
        }
        if differences.is_empty() {
            return None;
        }
        for entry in &mut differences {
            if let Object::Name(Name(name)) = entry {
                *name = standard_name(name).to_owned();
            }
        }
        encoding.insert(Name("Differences".to_owned()), Object::Array(differences));
        Some(encoding)
    }

    fn built_in(&self, font: &Dict) -> Option<Vec<Object>> {
        let descriptor = self.entry(font, "FontDescriptor")?;
        let file = self.entry(descriptor.as_dict()?, "FontFile3")?;
        let program = self.0.stream_data(file.as_stream()?).ok()?;
        let table = ttf_parser::cff::Table::parse(&program)?;
        let names = (0..=255).filter_map(|code| Some((code, table.glyph_name(table.glyph_index(code)?)?)));
        let known = names.filter(|(_, name)| glyph_to_text(standard_name(name)).is_some());
        Some(known.flat_map(|(code, name)| [Object::Int(code.into()), Object::Name(Name(name.to_owned()))]).collect())
    }
}

fn standard_name(name: &str) -> &str {
    if glyph_to_text(name).is_some() {
        return name;
    }
    // Windows' PostScript driver names a glyph for its code, in hexadecimal.
    let code = name.strip_prefix('G').filter(|code| code.len() == 2).and_then(|it| u8::from_str_radix(it, 16).ok());
    if let Some(standard) = code.and_then(win_ansi_glyph_name) {
        return standard;
    }
    let plain = TEX_SIZES.iter().find_map(|size| name.strip_suffix(size)).unwrap_or(name);
    TEX_NAMES.iter().find(|(tex, _)| *tex == plain).map_or(plain, |(_, standard)| standard)
}
