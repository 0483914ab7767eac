#!/usr/bin/env bash
# The lowest versions that pyproject.toml allows: the generator with plots, and the other extras.
. "$(dirname "$0")/common.sh"
cd "$WORK"

"$BIN/python" - "$ROOT/pyproject.toml" >pins.txt <<'END'
import re, sys, tomllib

with open(sys.argv[1], "rb") as file:
    project = tomllib.load(file)["project"]
extras = (project["optional-dependencies"][name] for name in ("plot", "gallery", "opencl"))
for requirement in sum(extras, project["dependencies"]):
    print(re.sub(">=", "==", requirement, count=1))
END
[ -d venv ] || "$BIN/python" -m venv venv
venv/bin/python -m pip install --quiet --disable-pip-version-check --constraint pins.txt \
    "$ROOT[plot,gallery,opencl]"

rm -rf out && mkdir out && cd out
hetero=(env -u PYTHONPATH "$WORK/venv/bin/hetero")
same_digest "lowest versions" "${hetero[@]}" "${GENERATOR[@]}" --device numba --plot plots.pdf \
    --histograms histograms.root --output run.json --checkpoint run.checkpoint
echo '&RUN nstepmax=4, noutput=2 /' >blast.nml
"${hetero[@]}" hydro blast.nml --device numba --plot blast.png >/dev/null
"${hetero[@]}" gallery julia --size 64 --device numba >/dev/null
"${hetero[@]}" gallery cholesky --size 64 --library --device numba >/dev/null
"${hetero[@]}" devices >/dev/null
"${hetero[@]}" threephoton --help >/dev/null
"${hetero[@]}" conformance numba --only memory --only launches --only atomics >/dev/null
for file in plots.pdf histograms.root blast.png julia.png; do
    [ -s $file ] || fail "$file was not written."
done
