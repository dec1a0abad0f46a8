#!/usr/bin/env bash
# Lints and type-checks the web UI. With --install, only installs the tools and axe; with --format, formats.

# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

tools=$CACHE/web-lint
web=$ROOT/crates/attachd/web

install_tools() {
  mkdir "$tools"
  cp .ci/web/package.json .ci/web/package-lock.json "$tools"
  npm ci --prefix "$tools" --silent --ignore-scripts --no-audit --no-fund
}

build_once "$tools" "$(cat .ci/web/package*.json)" install_tools
PATH=$tools/node_modules/.bin:$PATH
prettier=(prettier --config .ci/web/package.json --log-level warn "$web"/{*.html,css,js} .ci/web/oidc/*.js)
case ${1:-} in
  --install) exit ;;
  --format) exec "${prettier[@]}" --write ;;
esac

"${prettier[@]}" --check
cmp "$web/vendor/marked.esm.js" "$tools/node_modules/marked/lib/marked.esm.js"
cmp "$web/vendor/temml.js" "$tools/node_modules/temml/dist/temml.mjs"
# The page's policy allows no fonts.
sed '/^@font-face/,/^}/d' "$tools/node_modules/temml/dist/Temml-Local.css" | cmp "$web/vendor/temml.css"

# The tools resolve packages from the files they check, so they check a copy that lies beside them.
copy=$(mktemp -d -p "$tools")
trap 'rm -rf "$copy"' EXIT
mkdir -p "$copy/web/vendor"
cp -r "$web/js" "$copy/web"
cp "$tools/node_modules/marked/lib/marked.d.ts" "$copy/web/vendor/marked.esm.d.ts"
cp "$tools/node_modules/temml/dist/temml.d.ts" "$copy/web/vendor"
cp .ci/web/{eslint.config.js,tsconfig.json} "$copy"
cd "$copy"
eslint --max-warnings 0 web/js
tsc
