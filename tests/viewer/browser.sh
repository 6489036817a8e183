#!/bin/sh
# browser.sh BIN TEST_BIN: runs the page's tests in Chromium. Screenshots are left in ./screenshots.
set -eu
here=$(dirname "$0")
PATH=$1:$2:$PATH
for program in node chromium tandem-demo; do
    if ! command -v "$program" >/dev/null; then
        echo "skipped: $program is not on PATH"
        exit 77
    fi
done
if [ ! -d "$here/../../node_modules/playwright-core" ]; then
    echo "skipped: run npm ci first"
    exit 77
fi
CHROMIUM=$(command -v chromium) exec node "$here/browser.js"
