#!/usr/bin/env bash
# Windows' Python under Wine: the generator's digest, then the kit. Arguments go to `conformance`.
. "$(dirname "$0")/common.sh"
sh .ci/install-packages wine wine64
cd "$WORK"

if [ ! -e python/python.exe ]; then
    command -v micromamba >/dev/null || fail "Install micromamba, which fetches Windows' Python."
    micromamba create --quiet --yes --prefix "$WORK/python" --platform win-64 \
        --channel conda-forge python=3.11
fi
rm -rf wheel
"${PIP[@]}" wheel --no-deps --wheel-dir wheel "$ROOT"
install=("${PIP[@]}" install --upgrade --target python/Lib/site-packages)
if ! cmp -s "$ROOT/pyproject.toml" pyproject.toml; then
    # pip judges markers by the system that it runs on. A later typer needs a DLL that Wine 8 lacks.
    "${install[@]}" --only-binary :all: --python-version 3.11 --platform win_amd64 \
        --no-warn-conflicts wheel/*.whl colorama 'typer==0.18.*'
    cp "$ROOT/pyproject.toml" .
fi
"${install[@]}" --no-deps wheel/*.whl

# Wine's own C library lacks some of what NumPy calls, so that of the Python is used.
hetero() {
    env -u PYTHONPATH -u HETERO_CACHE_DIR "WINEPREFIX=$WORK/wine" WINEDEBUG=-all \
        "WINEDLLOVERRIDES=ucrtbase=n,b;mscoree,mshtml=" wine python/python.exe -m hetero "$@" \
        </dev/null 2> >(cat >&2) | cat
}
rm -f run.json run.checkpoint
same_digest "Windows, under Wine" hetero "${GENERATOR[@]}" --device numba --output run.json \
    --checkpoint run.checkpoint
hetero conformance numba --keep-going "$@"
