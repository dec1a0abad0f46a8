#!/usr/bin/env bash
# Fuzzes each family of formats, and the doors' decoders of bodies and frames. Needs `cargo install cargo-fuzz`.
# Usage: fuzz/run.sh [SECONDS [FAMILY]...]. Findings are left in fuzz/artifacts.
set -euo pipefail
cd "$(dirname "$0")"

declare -A EXTENSIONS=(
  [packages]="docx xlsx xlsb pptx odt ods odp epub"
  [compound]="doc xls ppt msg"
  [markup]="html rtf eml mbox mht ics vcf ipynb csv tsv md txt"
  [pdf]="pdf"
  [data]="zip tar gz tgz tif tiff parquet sqlite db"
)
seconds=${1:-300}
families=("${@:2}")
((${#families[@]})) || families=("${!EXTENSIONS[@]}" bodies frames)

# The seeds are the files that the tests upload.
if [[ ! -d seeds ]]; then
  mkdir seeds
  ATTACHD_TEST_SEEDS=$PWD/seeds cargo test --manifest-path ../Cargo.toml --test it --test formats
fi

for family in "${families[@]}"; do
  mkdir -p "corpus/$family"
  target=files
  for extension in ${EXTENSIONS[$family]:-}; do
    while IFS= read -r seed; do
      { echo "$extension"; cat "$seed"; } >"corpus/$family/${seed##*/}"
    done < <(find seeds -name "*.$extension" -size -60k)
  done
  if [[ $family == bodies ]]; then
    target=bodies
    printf '%s' '0{"a":[{"file_data":"data:a\/b;base64,QUJD\nRA\u003d="}],"source":{"data":"QUJD"}}' >corpus/bodies/seed
  elif [[ $family == frames ]]; then
    target=frames
    printf '%s' '{"type":"attachment_chunk","ref_id":"a","offset":0,"data":"QUJD","request_id":[1]}' >corpus/frames/seed
  fi
  # The readers have no unsafe code, so a sanitizer would only slow them. Overflows panic.
  cargo fuzz run --sanitizer none "$target" "corpus/$family" -- -max_total_time="$seconds" -max_len=65536 \
    -timeout=20 -rss_limit_mb=2048 -fork=1 -ignore_crashes=1 -ignore_timeouts=1 -ignore_ooms=1 || true
done
